#include "machine/replay/emulator.h"

enum { MAX_DECODED = 8192 };

static void forget_code(struct emulator *emulator) {
    map_deinit(&emulator->decoded);
    arena_deinit(&emulator->storage);
}

bool emulator_start(struct emulator *emulator, const struct arch *arch, const struct registers *registers,
                    const struct program_memory *memory) {
    const struct instruction_set *instructions = arch->id == ARCH_AARCH64 ? &aarch64_instruction_set
                                                 : DECODES_X86 && !arch->link_register ? &x86_instruction_set
                                                                                       : NULL;
    if (!instructions || !register_is_known(registers, arch->program_counter))
        return false;
    if (emulator->decoded.count > MAX_DECODED || emulator->arch != arch)
        forget_code(emulator);
    emulator->arch = arch;
    emulator->instructions = instructions;
    emulator->run++;
    emulator->program_counter = registers->value[arch->program_counter];
    for (unsigned number = 0; number < EMULATED_REGISTERS; number++)
        emulator->registers[number] = register_is_known(registers, number) && number != arch->program_counter
                                          ? value_known(registers->value[number])
                                          : value_unknown(0);
    emulator->flags = (struct condition_flags){.unknown = UINT32_MAX};
    overlay_reset(&emulator->memory, memory);
    return true;
}

void emulator_deinit(struct emulator *emulator) {
    forget_code(emulator);
    overlay_deinit(&emulator->memory);
}

const struct emulated_operation *emulator_operation(struct emulator *emulator, uint64_t address) {
    struct emulated_operation *operation = map_pointer(&emulator->decoded, address);
    if (operation && operation->checked_in == emulator->run)
        return operation;
    size_t size = emulator->instructions->operation_size;
    if (!operation) {
        operation = arena_allocate(&emulator->storage, size);
        map_put_pointer(&emulator->decoded, address, operation);
    }
    /* The cache serves every process, and code can change. */
    const struct program_memory *memory = emulator->memory.below;
    struct span code = memory->code_at(memory->context, address);
    if (!operation->size || code.size < operation->size ||
        memcmp(code.bytes, operation->bytes, operation->size) != 0) {
        memset(operation, 0, size);
        operation->address = address;
        if (code.size) {
            emulator->instructions->decode(emulator->arch, code, operation);
            memcpy(operation->bytes, code.bytes, operation->size);
        }
    }
    operation->checked_in = emulator->run;
    return operation;
}

enum outcome emulator_execute(struct emulator *emulator, const struct emulated_operation *operation) {
    if (operation->flow == FLOW_STOP)
        return OUTCOME_ENDED;
    emulator->program_counter = operation->address + operation->size;
    return emulator->instructions->execute(emulator, operation);
}

struct value address_from(const struct address_form *form, const struct value *registers) {
    struct value base = {0}, index = {0};
    if (form->base != NO_REGISTER)
        base = value_part(registers[form->base], 0, form->size);
    if (form->index != NO_REGISTER)
        index = value_part(registers[form->index], 0, form->size);
    if (form->is_hidden)
        return value_unknown(base.sources | index.sources);
    return value_from((base.bits + index.bits * form->scale + form->offset) & bits_of_size(form->size), base,
                      index);
}
