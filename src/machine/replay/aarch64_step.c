#include "machine/replay/aarch64.h"

enum { WORD_SIZE = 4 };

static void decode(const struct arch *arch, struct span bytes, struct emulated_operation *operation) {
    (void)arch;
    struct instruction instruction = aarch64_decode(bytes, operation->address);
    struct cursor cursor = cursor_over(bytes);
    uint32_t word = cursor_u32(&cursor), group = field(word, 25, 4);
    bool is_scalable = group < 4; /* SVE and SME, whose lengths are not known */
    operation->size = instruction.size;
    operation->flow = instruction.is_system_call || is_scalable ? FLOW_STOP : instruction.flow;
    operation->target = instruction.target;
    operation->written = (instruction.flow == FLOW_CALL ? register_bit(A64_LINK) : instruction.clobbered) |
                         (instruction.move == MOVE_ADD ? register_bit(instruction.to) : 0) |
                         (instruction.step ? register_bit(instruction.from) : 0);
    for (size_t i = 0; instruction.move == MOVE_LOAD_WORDS && i < COUNT_OF(instruction.pair); i++)
        operation->written |= instruction.pair[i] == NO_REGISTER ? 0 : register_bit(instruction.pair[i]);
    operation->is_pause =
        word == 0xd503203f || word == 0xd503205f || word == 0xd5033fdf; /* yield, wfe, isb */
    operation->is_opaque = (group & 7) == 7 || word >> 21 == 0x6a9;
}

static enum outcome go_to(struct emulator *emulator, struct value target, bool is_taken) {
    if (is_taken)
        emulator->program_counter = arch_code_address(emulator->arch, target.bits);
    return target.guessed ? OUTCOME_GUESSED : OUTCOME_DONE;
}

static enum outcome branch(struct emulator *emulator, uint32_t word, uint64_t target) {
    bool is_on_flags = field(word, 24, 8) == 0x54;
    unsigned bit = word >> 31 << 5 | field(word, 19, 5);
    struct value tested = is_on_flags ? a64_condition(emulator, field(word, 0, 4))
                          : field(word, 25, 1)
                              ? value_part(a64_get(emulator, field(word, 0, 5), 8), bit / 8, 1)
                              : a64_get(emulator, field(word, 0, 5), word >> 31 ? 8 : 4);
    if (is_on_flags ? emulator->flags.unknown : tested.unknown)
        return OUTCOME_UNDECIDED;
    bool is_set = !is_on_flags && field(word, 25, 1) ? tested.bits >> bit % 8 & 1 : tested.bits != 0;
    return go_to(emulator, (struct value){target, .guessed = tested.guessed},
                 is_set == (is_on_flags || field(word, 24, 1)));
}

static enum outcome control(struct emulator *emulator, const struct emulated_operation *operation,
                            uint32_t word) {
    if (operation->flow == FLOW_BRANCH)
        return branch(emulator, word, operation->target);
    if (operation->flow == FLOW_NEXT) {
        if (operation->written)
            a64_put(emulator, field(word, 0, 5), 8, value_unknown(0));
        return OUTCOME_DONE;
    }
    uint32_t through = field(word, 5, 5) == A64_SP ? A64_LINK : field(word, 5, 5);
    struct value target = operation->target ? value_known(operation->target) : emulator->registers[through];
    if (operation->flow == FLOW_CALL)
        emulator->registers[A64_LINK] = value_known(emulator->program_counter);
    return target.unknown ? OUTCOME_ENDED : go_to(emulator, target, true);
}

/* Only where its result comes from is worked out, and that roughly. */
static void with_vectors(struct emulator *emulator, const struct emulated_operation *operation,
                         uint32_t word) {
    bool converts = (word & 0x5f20fc00) == 0x1e200000,
         is_from_general = (converts && !operation->written) || (word & 0x9fe0ec00) == 0x0e000c00;
    bool has_one_input = converts || (word & 0x5f207c00) == 0x1e204000 || (word & 0x8f3e0c00) == 0x0e200800 ||
                         (word & 0x9fe08400) == 0x0e000400;
    uint64_t sources = is_from_general
                           ? a64_get(emulator, field(word, 5, 5), 8).sources
                           : a64_vector(emulator, field(word, 5, 5))->sources |
                                 (has_one_input ? 0 : a64_vector(emulator, field(word, 16, 5))->sources);
    if (operation->written)
        a64_put(emulator, field(word, 0, 5), 8, value_unknown(sources));
    else if ((word & 0x5f203c00) == 0x1e202000 || (word & 0x5f200c00) == 0x1e200400)
        emulator->flags = (struct condition_flags){.unknown = A64_FLAGS, .sources = sources};
    else if (!converts || is_from_general)
        *a64_vector(emulator, field(word, 0, 5)) =
            value_unknown((word & 0x9ff80400) == 0x0f000400 ? 0 : sources);
}

static enum outcome execute(struct emulator *emulator, const struct emulated_operation *operation) {
    struct cursor cursor = cursor_over((struct span){operation->bytes, WORD_SIZE});
    uint32_t word = cursor_u32(&cursor), group = field(word, 25, 4);
    if (group >> 1 == 5)
        return control(emulator, operation, word);
    if (group >> 1 == 4)
        a64_with_constant(emulator, word, operation->address);
    else if ((group & 5) == 4)
        a64_load_or_store(emulator, word, operation->address);
    else if ((group & 7) == 5)
        a64_with_registers(emulator, word);
    else
        with_vectors(emulator, operation, word);
    return OUTCOME_DONE;
}

const struct instruction_set aarch64_instruction_set = {sizeof(struct emulated_operation), WORD_SIZE, decode,
                                                        execute};
