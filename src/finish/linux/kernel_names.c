#include "finish/linux/kernel_names.h"

#include "base/file.h"
#include "base/text.h"
#include "record/procfs.h"
#include "symbols/demangle.h"

/* Code that has no symbol, such as BPF, must not borrow the name of a distant one. */
enum { LONGEST_FUNCTION = 64 << 10 };

struct kernel_symbol {
    uint64_t address;
    const char *name;
};

void name_kernel_addresses(const struct module_record *module, struct module_names *names) {
    AUTO_FREE char *boot = procfs_boot_id();
    AUTO_CLOSE int fd = open_regular("/proc/kallsyms");
    AUTO_BUFFER text = {0};
    if (fd >= 0 && names->addresses.count &&
        span_equal(module->build_id, (struct span){(const uint8_t *)boot, strlen(boot)}))
        read_all(fd, 256 << 20, &text);
    ARRAY(struct kernel_symbol) symbols = {0};
    /* address type name [module] */
    for (char *rest = buffer_text(&text), *line; (line = strsep(&rest, "\n"));) {
        uint64_t address = strtoull(line, &line, 16);
        if (address && strlen(line) > 3 && strchr("tTwW", line[1]) && !starts_with(line + 3, "__pfx_")) {
            line[strcspn(line, "\t")] = 0;
            ARRAY_PUSH(symbols, (struct kernel_symbol){address & KERNEL_ADDRESS_MASK, line + 3});
        }
    }
    ARRAY_SORT(symbols, compare_leading_keys);
    size_t kept = 0;
    ARRAY_EACH (named, names->addresses) {
        size_t before = ARRAY_COUNT_AT_MOST(symbols, named->address);
        if (!before || !symbols.items ||
            named->address - symbols.items[before - 1].address > LONGEST_FUNCTION)
            continue;
        AUTO_FREE char *name = readable_name(symbols.items[before - 1].name);
        names->addresses.items[kept++] = (struct named_address){
            named->address, names_add_place(names, (struct place){names_add_function(names, name, NULL, 0)})};
    }
    names->addresses.count = kept;
    names->level = kept ? NAMES_SYMBOLS : NAMES_NONE;
    ARRAY_FREE(symbols);
}
