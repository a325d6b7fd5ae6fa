#include "unit.h"

#include "base/file.h"
#include "unwind/cfi.h"

#include <dlfcn.h>
#include <dwarf.h>
#include <elfutils/libdw.h>
#include <link.h>

/* What libdw says of one register, in our terms. Expressions are compared by running both unwinders. */
static struct value_rule libdw_rule(Dwarf_Frame *frame, int number) {
    Dwarf_Op room[3], *ops;
    size_t count;
    assert_int_equal(dwarf_frame_register(frame, number, room, &ops, &count), 0);
    if (!count)
        return (struct value_rule){RULE_SAME};
    if (ops[0].atom == DW_OP_call_frame_cfa &&
        (count == 1 || (count == 2 && ops[1].atom == DW_OP_plus_uconst)))
        return (struct value_rule){RULE_AT_CFA, .offset = count == 2 ? (int64_t)ops[1].number : 0};
    return (struct value_rule){RULE_EXPRESSION};
}

static void compare_row(const struct arch *arch, const struct rule_row *row, Dwarf_Frame *frame) {
    Dwarf_Op *ops;
    size_t count;
    bool is_signal_frame;
    assert_int_equal(dwarf_frame_info(frame, NULL, NULL, &is_signal_frame), row->return_column);
    assert_int_equal(is_signal_frame, row->is_signal_frame);
    assert_int_equal(dwarf_frame_cfa(frame, &ops, &count), 0);
    assert_int_equal(row->cfa.kind,
                     count == 1 && ops[0].atom == DW_OP_bregx ? RULE_REGISTER : RULE_EXPRESSION);
    if (row->cfa.kind == RULE_REGISTER) {
        assert_int_equal(row->cfa.base, ops[0].number);
        assert_int_equal(row->cfa.offset, ops[0].number2);
    }
    for (int number = 0; number < arch->register_count; number++) {
        struct value_rule ours = row->registers[number], theirs = libdw_rule(frame, number);
        assert_int_equal(ours.kind == RULE_AT_CFA, theirs.kind == RULE_AT_CFA);
        if (ours.kind == RULE_AT_CFA)
            assert_int_equal(ours.offset, theirs.offset);
        if (number != arch->stack_pointer)
            assert_int_equal(ours.kind <= RULE_UNDEFINED, theirs.kind == RULE_SAME);
    }
}

static void compare_library(const char *path) {
    AUTO_CLOSE int fd = open_regular(path);
    struct span bytes = map_file(fd);
    struct elf_image image;
    assert_true(elf_image_init(bytes, &image));
    struct cfi cfi;
    cfi_init(&image, &cfi);
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
    Dwarf_CFI *theirs = dwarf_getcfi_elf(elf);

    const struct elf_section *code = elf_section_named(&image, ".text");
    size_t compared = 0;
    uint64_t seed = 3;
    for (uint64_t address = code->address; address < code->address + code->size;
         address += 1 + random_below(&seed, 90)) {
        struct fde fde;
        struct rule_row row;
        Dwarf_Frame *frame = NULL;
        bool is_covered = !dwarf_cfi_addrframe(theirs, address, &frame);
        assert_int_equal(cfi_find(&cfi, address, &fde) && cfi_row_at(&fde, address, &row), is_covered);
        if (is_covered)
            compare_row(image.arch, &row, frame);
        compared += is_covered;
        free(frame);
    }
    assert_true(compared > 1000);
    dwarf_cfi_end(theirs);
    elf_end(elf);
    cfi_deinit(&cfi);
    elf_image_deinit(&image);
    unmap_file(&bytes);
}

TEST(rules_match_libdw_in_system_libraries) {
    static const char *const names[] = {"libc.so.6", "libm.so.6", "ld-linux-x86-64.so.2", "libstdc++.so.6",
                                        "libcrypto.so.3"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        struct link_map *library = NULL;
        void *handle = dlopen(names[i], RTLD_LAZY | RTLD_NODELETE);
        if (!handle || dlinfo(handle, RTLD_DI_LINKMAP, &library))
            skip();
        else
            compare_library(library->l_name);
    }
}

static enum rule_outcome evaluate(struct span expression, uint64_t *result) {
    static const uint64_t words[] = {11, 0x1122334455667788};
    struct registers registers = {0};
    register_set(&registers, 7, 0x1000);
    struct stack_memory stack = {0x1000, {(const uint8_t *)words, sizeof words}};
    return expression_evaluate(expression, &(struct rule_input){arch_by_id(ARCH_X86_64), &registers, &stack},
                               NULL, result);
}

#define PROGRAM(...) ((struct span){(const uint8_t[]){__VA_ARGS__}, sizeof((const uint8_t[]){__VA_ARGS__})})

TEST(expressions_give_what_dwarf_specifies) {
    const struct {
        struct span program;
        int64_t result;
    } cases[] = {
        {PROGRAM(DW_OP_breg7, 0, DW_OP_deref, DW_OP_plus_uconst, 8), 19},
        {PROGRAM(DW_OP_bregx, 7, 8, DW_OP_deref_size, 2), 0x7788},
        {PROGRAM(DW_OP_const1s, 0xf9, DW_OP_lit2, DW_OP_div), -3},
        {PROGRAM(DW_OP_const2s, 0, 0xff, DW_OP_lit4, DW_OP_shra), -16},
        {PROGRAM(DW_OP_lit1, DW_OP_lit2, DW_OP_lit3, DW_OP_rot, DW_OP_minus, DW_OP_mul), -3},
        {PROGRAM(DW_OP_lit9, DW_OP_lit4, DW_OP_over, DW_OP_swap, DW_OP_mod, DW_OP_pick, 1, DW_OP_xor), 8},
        {PROGRAM(DW_OP_lit1, DW_OP_neg, DW_OP_lit0, DW_OP_lt, DW_OP_lit3, DW_OP_shl), 8},
        {PROGRAM(DW_OP_lit5, DW_OP_lit1, DW_OP_bra, 1, 0, DW_OP_not), 5},
        {PROGRAM(DW_OP_lit5, DW_OP_lit0, DW_OP_bra, 1, 0, DW_OP_not), -6},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        uint64_t result = 0;
        assert_int_equal(evaluate(cases[i].program, &result), RULE_HOLDS);
        assert_int_equal(result, cases[i].result);
    }
}

TEST(bad_expressions_fail) {
    uint64_t result;
    assert_int_equal(evaluate(PROGRAM(DW_OP_skip, 0xfd, 0xff), &result), RULE_FAILS);
    assert_int_equal(evaluate(PROGRAM(DW_OP_lit1, DW_OP_lit0, DW_OP_div), &result), RULE_FAILS);
    assert_int_equal(evaluate(PROGRAM(DW_OP_lit1, DW_OP_plus), &result), RULE_FAILS);
    assert_int_equal(evaluate(PROGRAM(DW_OP_breg3, 0), &result), RULE_FAILS);
    assert_int_equal(evaluate(PROGRAM(DW_OP_breg7, 16, DW_OP_deref), &result), RULE_NEEDS_MORE_STACK);
}

/* The sanitizers judge the reads. */
TEST(damaged_tables_give_rules_or_nothing) {
    AUTO_CLOSE int fd = open_regular("/bin/true");
    AUTO_BUFFER whole = {0};
    assert_true(read_all(fd, SIZE_MAX, &whole));
    struct elf_image intact;
    assert_true(elf_image_init(buffer_span(&whole), &intact));
    const struct elf_section *code = elf_section_named(&intact, ".text");
    const struct elf_section *targets[] = {elf_section_named(&intact, ".eh_frame"),
                                           elf_section_named(&intact, ".eh_frame_hdr"),
                                           &(struct elf_section){.size = 800}};
    uint64_t seed = 4, found = 0, missed = 0;
    for (size_t turn = 0; turn < 600; turn++) {
        AUTO_FREE uint8_t *bytes = copy_bytes(whole.items, whole.count);
        const struct elf_section *target = targets[turn % COUNT_OF(targets)];
        for (int i = 0; i < 12; i++)
            bytes[target->file_offset + random_below(&seed, target->size)] = (uint8_t)random_next(&seed);
        struct elf_image image;
        struct cfi cfi = {0};
        if (elf_image_init((struct span){bytes, whole.count}, &image))
            cfi_init(&image, &cfi);
        for (int i = 0; i < 100; i++) {
            uint64_t address = code->address + random_below(&seed, code->size);
            struct fde fde;
            struct rule_row row;
            bool has_rule = cfi_find(&cfi, address, &fde) && cfi_row_at(&fde, address, &row);
            assert_true(!has_rule || (fde.start <= address && address < fde.end));
            found += has_rule;
            missed += !has_rule;
        }
        cfi_deinit(&cfi);
        elf_image_deinit(&image);
    }
    assert_true(found && missed);
    elf_image_deinit(&intact);
}

RUN_TESTS(CASE(rules_match_libdw_in_system_libraries), CASE(expressions_give_what_dwarf_specifies),
          CASE(bad_expressions_fail), CASE(damaged_tables_give_rules_or_nothing))
