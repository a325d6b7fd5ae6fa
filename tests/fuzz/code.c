/* Binaries with their unwind tables, and machine code. */
#include "binary/archive.h"
#include "binary/pdb_identity.h"
#include "binary/pe_image.h"
#include "machine/blame.h"
#include "machine/replay/replay.h"
#include "symbols/code_names.h"
#include "symbols/pe_symbols.h"
#include "targets.h"
#include "unwind/unwinder.h"

#include <elf.h>

enum { PLACES = 48, STACK_WORDS = 128, STACK_AT = 0x70000000, CODE_AT = 0x10000 };

/* With a stack full of addresses in the code, so that it gets somewhere. */
static void unwind_from(struct code_namer *namer, const struct elf_segment *code, uint64_t address) {
    const struct arch *arch = namer->image->arch;
    uint8_t bytes[STACK_WORDS * sizeof(uint64_t)];
    for (size_t at = 0; at < sizeof bytes; at += arch->word_size)
        memcpy(bytes + at, &(uint64_t){code->address + (address + 13 * at) % code->file_size},
               arch->word_size);
    struct code_region region = {code->address, code->address + code->file_size, 0, &namer->unwinder};
    struct unwind_start start = {arch, &(struct code_regions){&region, 1},
                                 &(struct stack_memory){STACK_AT, {bytes, sizeof bytes}}};
    for (unsigned number = 0; number < arch->register_count; number++)
        register_set(&start.registers, number, STACK_AT + 64);
    register_set(&start.registers, arch->program_counter, address);
    struct unwound_stack unwound = {0};
    unwind(&start, &unwound);
    ARRAY_FREE(unwound.frames);
}

static void explore(const struct elf_image *image) {
    struct symbol_table symbols = {0};
    struct arena texts = {0};
    struct module_names names = {0};
    struct code_namer namer;
    symbol_table_add(&symbols, image);
    if (image->is_pe)
        add_pe_symbols(&symbols, image, &texts);
    symbol_table_sort(&symbols);
    code_namer_init("fuzzed", &symbols, image, &namer);
    const struct elf_segment *code = NULL;
    ARRAY_EACH (segment, image->segments)
        code = !code && segment->flags & PF_X && segment->file_size ? segment : code;
    for (uint64_t place = 0; code && place < PLACES; place++) {
        uint64_t address = code->address + code->file_size / PLACES * place + place % 4;
        unwind_from(&namer, code, address);
        code_namer_function(&namer, address, &names);
    }
    code_namer_deinit(&namer);
    module_names_deinit(&names);
    symbol_table_deinit(&symbols);
    arena_deinit(&texts);
}

void fuzz_binary(struct span input) {
    struct elf_image image;
    struct archive_member member;
    pdb_compare(input, span_part(input, 0, PE_GUID_SIZE + 4));
    archive_member_named(input, "lib/x.so", &member);
    archive_member_at(input, 64, &member);
    if (!elf_image_init(input, &image) && !pe_image_init(input, &image))
        return;
    elf_build_id(&image);
    elf_code_fingerprint(&image);
    elf_export(&image, "leaf");
    if (image.arch)
        explore(&image);
    elf_image_deinit(&image);
}

static bool read_data(void *input, uint64_t address, void *bytes, size_t size) {
    const struct span *span = input;
    for (size_t i = 0; i < size; i++)
        ((uint8_t *)bytes)[i] = span->bytes[(address + i) % span->size];
    return address % 61;
}

static struct span code_at(void *input, uint64_t address) {
    return span_from(*(const struct span *)input, address - CODE_AT);
}

static bool is_so(void *input, uint64_t address) {
    (void)input;
    return address % 7;
}

/* The first byte chooses the processor. The rest is its code, its data and its registers. */
void fuzz_replay(struct span input) {
    if (input.size < 2)
        return;
    const struct arch *arch = arch_by_id(ARCH_X86_64 + input.bytes[0] % 4);
    struct span code = {input.bytes + 1, input.size - 1};
    struct registers registers = {0};
    for (unsigned number = 0; number < arch->register_count; number++) {
        uint64_t value = 0;
        read_data(&code, code.size / 2 + 3 * (uint64_t)number, &value, arch->word_size);
        register_set(&registers, number, value);
    }
    register_set(&registers, arch->program_counter, CODE_AT);
    struct replay replay = {0};
    replay_run(&replay,
               &(struct replay_start){arch, &registers,
                                      &(struct program_memory){read_data, code_at, is_so, is_so, NULL, &code},
                                      &(uint64_t){CODE_AT}, 1});
    replay_deinit(&replay);

    struct routine routine;
    routine_init(arch, code, CODE_AT, &routine);
    AUTO_FREE uint32_t *hits = NEW_ARRAY(uint32_t, routine.operations.count);
    for (uint32_t index = 0; index < LESSER(routine.operations.count, 64); index++)
        work_of_loop(&routine, routine_loop_at(&routine, find_culprit(&routine, hits, index)));
    routine_deinit(&routine);
}
