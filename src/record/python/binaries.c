#include "record/python/binaries.h"

#include "base/file.h"
#include "base/text.h"

static uint64_t address_of(const void *image, const char *name) {
    return elf_export(image, name).address;
}

static uint32_t number_at(const void *image, uint64_t address) {
    struct cursor cursor = elf_cursor(image, elf_bytes_at(image, address), 0);
    return cursor_u32(&cursor);
}

static char *obstacle_of(const struct module_table *table, const struct python_binary *binary,
                         bool is_64_bit) {
    uint32_t version = binary->python.version;
    if (binary->build == PYTHON_PYPY)
        return copy_text("it is PyPy. Run the script with CPython to see them");
    if (binary->build == PYTHON_FREE_THREADED)
        return copy_text("it is a free-threaded build. Run the script with the usual build to see them");
    if (!is_64_bit)
        return copy_text("it is a 32-bit build. Run the script with a 64-bit one to see them");
    if (binary->build == PYTHON_READABLE)
        return table->reads_python
                   ? NULL
                   : copy_text("the perf engine sees them only through the agent. Use --engine pause");
    AUTO_FREE char *which = version ? format_text("version %u.%u%s", version >> 24, version >> 16 & 255,
                                                  (version & 0xf0) < 0xc0 ? ", before its release" : "")
                                    : copy_text("older than 3.10");
    return format_text("it is %s. whyslow reads CPython 3.%d to 3.%d", which, FIRST_PYTHON, LAST_PYTHON);
}

void python_examine_module(struct module_table *table, struct recorded_module *module) {
    const struct elf_image *image = &module->file.image;
    struct python_binary *binary = &module->python;
    binary->build = python_identify(&(struct python_exports){address_of, number_at, image}, &binary->python);
    if (!binary->build || table->is_imported)
        return;
    AUTO_FREE char *obstacle = obstacle_of(table, binary, image->word_size == sizeof(uint64_t));
    if (obstacle) {
        capture_write_note(table->writer, "python-unread",
                           "%s shows only its native frames, and no Python ones: %s.",
                           path_name(module->record.path), obstacle);
        return;
    }
    struct elf_export loop = elf_export(image, PYTHON_LOOP_SYMBOL);
    binary->loop_start = loop.address;
    binary->loop_size = loop.size;
    module->record.python_version = binary->python.version;
}

static bool is_readable_name(const char *path) {
    const char *name = path_name(path);
    name += starts_with(name, "lib") ? strlen("lib") : 0;
    char *rest;
    return starts_with(name, "python3.") &&
           python_layout_of((unsigned)strtoul(name + strlen("python3."), &rest, 10)) && *rest != 't';
}

static void note_name(void *is_found, const struct mapping *mapping) {
    *(bool *)is_found |= is_readable_name(mapping->path);
}

bool looks_like_readable_python(pid_t pid, const char *path) {
    AUTO_FREE char *text = pid ? procfs_mappings(pid) : realpath(path, NULL);
    bool is_found = text && !pid && is_readable_name(text);
    if (text && pid)
        procfs_each_code_mapping(text, note_name, &is_found);
    return is_found;
}
