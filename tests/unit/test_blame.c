/* Blame and kinds of work, on code that is given as bytes. */
#include "unit.h"

#include "machine/blame.h"

struct sampled_code {
    struct routine routine;
    uint32_t hits[64];
};

static struct sampled_code code_of(struct span bytes) {
    struct sampled_code code = {0};
    routine_init(arch_by_id(ARCH_X86_64), bytes, 0x1000, &code.routine);
    return code;
}

/* Of samples that all landed on one instruction. */
static uint32_t culprit_of(struct span bytes, uint32_t index) {
    struct sampled_code code = code_of(bytes);
    code.hits[index] = 100;
    uint32_t culprit = find_culprit(&code.routine, code.hits, index);
    routine_deinit(&code.routine);
    return culprit;
}

static struct work work_of(struct span bytes) {
    struct sampled_code code = code_of(bytes);
    assert_int_equal(code.routine.loops.count, 1);
    struct work work = work_of_loop(&code.routine, code.routine.loops.items[0]);
    routine_deinit(&code.routine);
    return work;
}

TEST(a_sample_belongs_to_the_instruction_before) {
    /* movss xmm0, [rdi]; subss xmm0, xmm1; ret */
    assert_int_equal(culprit_of(BYTES("\xf3\x0f\x10\x07\xf3\x0f\x5c\xc1\xc3"), 1), 0);
}

TEST(at_the_top_of_a_loop_it_belongs_to_the_load_that_the_branch_waits_for) {
    /* xor eax, eax; again: inc eax; mov rdi, [rdi]; test rdi, rdi; jnz again; ret */
    assert_int_equal(culprit_of(BYTES("\x31\xc0\xff\xc0\x48\x8b\x3f\x48\x85\xff\x75\xf6\xc3"), 1), 2);
}

TEST(it_passes_quick_instructions_only_along_the_flow_of_data) {
    /* again: mov eax, [rdi]; add eax, ecx or else add edx, ecx; inc rsi; jmp again */
    assert_int_equal(culprit_of(BYTES("\x8b\x07\x01\xc8\x48\xff\xc6\xeb\xf7"), 2), 0);
    assert_int_equal(culprit_of(BYTES("\x8b\x07\x01\xca\x48\xff\xc6\xeb\xf7"), 2), 1);
}

TEST(a_repeated_instruction_keeps_its_samples) {
    /* mov ecx, edx; rep movsb; ret */
    assert_int_equal(culprit_of(BYTES("\x89\xd1\xf3\xa4\xc3"), 1), 1);
}

TEST(loops_are_told_by_their_instructions) {
    /* Each ends with dec ecx; jnz to its start. */
    struct work wide = work_of(BYTES("\xc5\xfc\x59\xc1\xff\xc9\x75\xf8")); /* vmulps ymm0, ymm0, ymm1 */
    assert_int_equal(wide.kind, WORK_VECTOR);
    assert_int_equal(wide.vector_bits, 256);
    assert_int_equal(work_of(BYTES("\xf3\x0f\x59\xc1\xff\xc9\x75\xf8")).kind, WORK_SCALAR); /* mulss */
    assert_int_equal(work_of(BYTES("\x0f\x10\x06\x0f\x11\x07\xff\xc9\x75\xf6")).kind,
                     WORK_COPY);                                                  /* two movups */
    assert_int_equal(work_of(BYTES("\xf3\x90\xff\xc9\x75\xfa")).kind, WORK_SPIN); /* pause */
}

TEST(any_bytes_give_a_culprit_within_them) {
    for (uint64_t seed = 1; seed <= 2000; seed++) {
        uint8_t bytes[64];
        uint64_t random_state = seed;
        for (size_t i = 0; i < sizeof bytes; i++)
            bytes[i] = (uint8_t)(random_below(&random_state, 8) ? random_next(&random_state) : 0x75);
        struct sampled_code code = code_of((struct span){bytes, sizeof bytes});
        for (uint32_t i = 0; i < code.routine.operations.count; i++)
            code.hits[i] = (uint32_t)random_below(&random_state, 100);
        for (uint32_t i = 0; i < code.routine.operations.count; i++)
            assert_true(find_culprit(&code.routine, code.hits, i) < code.routine.operations.count);
        routine_deinit(&code.routine);
    }
}

RUN_TESTS(CASE(a_sample_belongs_to_the_instruction_before),
          CASE(at_the_top_of_a_loop_it_belongs_to_the_load_that_the_branch_waits_for),
          CASE(it_passes_quick_instructions_only_along_the_flow_of_data),
          CASE(a_repeated_instruction_keeps_its_samples), CASE(loops_are_told_by_their_instructions),
          CASE(any_bytes_give_a_culprit_within_them))
