#include "stepper.h"

#include "record/procfs.h"

#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

enum { PAUSE_US = 2000, MOST_REPEATS = 512, MOST_TOLD = 20 };

static const uint8_t *kept_page(struct stepper *stepper, uint64_t address) {
    uint8_t *page = map_pointer(&stepper->pages, address / PAGE);
    if (page)
        return page;
    page = arena_allocate(&stepper->page_storage, PAGE);
    if (process_read(stepper->pid, address - address % PAGE, page, PAGE) != PAGE)
        return NULL;
    map_put_pointer(&stepper->pages, address / PAGE, page);
    return page;
}

static bool read_data(void *context, uint64_t address, void *bytes, size_t size) {
    const uint8_t *page = kept_page(context, address);
    if (page)
        memcpy(bytes, page + address % PAGE, size);
    return page;
}

static struct span code_at(void *context, uint64_t address) {
    struct stepper *stepper = context;
    return (struct span){stepper->code,
                         process_read(stepper->pid, address, stepper->code, MAX_INSTRUCTION_SIZE)};
}

static uint64_t on_touch(void *context, const struct touch *touch) {
    struct stepper *stepper = context;
    stepper->touches[stepper->touch_count++] = *touch;
    if (value_is_certain(touch->address))
        kept_page(stepper, touch->address.bits);
    return 0;
}

const struct arch *stepper_arch(const struct stepper *stepper) {
    return arch_of_host(stepper->at.cs == USER_CODE_32 ? 4 : 8);
}

static struct registers registers_now(const struct stepper *stepper) {
    const struct user_regs_struct *at = &stepper->at;
    const uint64_t by_perf_number[] = {at->rax, at->rbx, at->rcx, at->rdx,       at->rsi, at->rdi,
                                       at->rbp, at->rsp, at->rip, [16] = at->r8, at->r9,  at->r10,
                                       at->r11, at->r12, at->r13, at->r14,       at->r15};
    const struct arch *arch = stepper_arch(stepper);
    struct registers registers = {0};
    for (unsigned number = 0; number < arch->register_count; number++)
        register_set(&registers, number, arch_word(arch, by_perf_number[arch->perf_number[number]]));
    return registers;
}

void stepper_start(struct stepper *stepper) {
    map_empty(&stepper->pages);
    arena_deinit(&stepper->page_storage);
    stepper->memory = (struct program_memory){read_data, code_at, .context = stepper};
    stepper->emulator.on_touch = on_touch;
    stepper->emulator.context = stepper;
    struct registers registers = registers_now(stepper);
    emulator_start(&stepper->emulator, stepper_arch(stepper), &registers, &stepper->memory);
}

static void expect(struct stepper *stepper, const char *what, struct value claim, uint64_t truth) {
    uint64_t certain = 0;
    for (unsigned i = 0; i < 8; i++)
        certain |= (claim.unknown | claim.guessed) >> i & 1 ? 0 : (uint64_t)0xff << 8 * i;
    if (!((claim.bits ^ truth) & certain) || stepper->wrong++ >= MOST_TOLD)
        return;
    const struct emulated_operation *operation = stepper->latest;
    fprintf(stderr, "%s: %" PRIx64 ", not %" PRIx64 ", after %s", what, truth, claim.bits,
            ZydisMnemonicGetString(((const struct x86_operation *)operation)->mnemonic));
    for (unsigned i = 0; i < operation->size; i++)
        fprintf(stderr, " %02x", operation->bytes[i]);
    fputc('\n', stderr);
}

static void count(struct share *share, bool is_known) {
    share->all++;
    share->known += is_known;
}

void stepper_keep_page(struct stepper *stepper, const uint8_t *page) {
    kept_page(stepper, (uintptr_t)page);
}

void stepper_check_page(struct stepper *stepper, const uint8_t *page) {
    for (const uint8_t *word = page; word < page + PAGE; word += 8) {
        uint64_t truth;
        memcpy(&truth, word, sizeof truth);
        expect(stepper, "the page", overlay_read(&stepper->emulator.memory, value_known((uintptr_t)word), 8),
               truth);
    }
}

/* By Zydis's own sum of the true registers: nothing else shows where a vector was loaded from. */
static uint64_t true_address(const struct arch *arch, const struct registers *registers,
                             const struct emulated_operation *operation, unsigned place) {
    static ZydisRegisterContext context;
    for (unsigned i = 0; i < 16; i++) {
        uint64_t value = registers->value[x86_register_number(arch, i)];
        context.values[ZYDIS_REGISTER_RAX + i] = value;
        context.values[ZYDIS_REGISTER_EAX + i] = (uint32_t)value;
        context.values[ZYDIS_REGISTER_AX + i] = (uint16_t)value;
    }
    ZydisDecodedInstruction raw;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
    ZyanU64 address = 0;
    if (x86_decode_fully(arch, (struct span){operation->bytes, operation->size}, &raw, operands))
        for (unsigned i = 0; i < raw.operand_count; i++)
            if (operands[i].type == ZYDIS_OPERAND_TYPE_MEMORY && !place--)
                ZydisCalcAbsoluteAddressEx(&raw, &operands[i], operation->address, &context, &address);
    return address & bits_of_size(raw.address_width / 8);
}

static void compare_touches(struct stepper *stepper, const struct registers *before) {
    for (const struct touch *touch = stepper->touches; touch < stepper->touches + stepper->touch_count;
         touch++) {
        count(&stepper->addresses, value_is_certain(touch->address));
        uint64_t address = true_address(stepper->emulator.arch, before, stepper->latest, touch->operand);
        expect(stepper, "an address", touch->address, address);
        if (touch->address.guessed && !touch->address.unknown)
            count(&stepper->guesses, touch->address.bits == address);
        uint64_t truth = 0;
        unsigned size = LESSER(touch->size, 8U);
        if ((touch->flags & ACCESS_WRITES) &&
            process_read(stepper->pid, touch->address.bits, &truth, size) == size)
            expect(stepper, "memory", overlay_read(&stepper->emulator.memory, touch->address, size), truth);
    }
}

static void compare_registers(struct stepper *stepper, enum outcome outcome) {
    struct emulator *emulator = &stepper->emulator;
    struct registers truth = registers_now(stepper);
    for (unsigned number = 0; number < emulator->arch->program_counter; number++) {
        if (stepper->latest->written & register_bit(number))
            count(&stepper->results, value_is_certain(emulator->registers[number]));
        expect(stepper, "a register", emulator->registers[number], truth.value[number]);
    }
    uint32_t flags = STATUS_FLAGS & ~(emulator->flags.unknown | emulator->flags.guessed);
    expect(stepper, "the flags", value_known(emulator->flags.bits & flags), stepper->at.eflags & flags);
    if (stepper->latest->flow == FLOW_BRANCH)
        count(&stepper->branches, outcome == OUTCOME_DONE);
    if (outcome == OUTCOME_DONE)
        expect(stepper, "the next address", value_known(emulator->program_counter), stepper->at.rip);
}

int stepper_resume(struct stepper *stepper, enum __ptrace_request how, long signal_number) {
    int status = 0;
    ptrace(how, stepper->pid, NULL, signal_number);
    if (how == PTRACE_CONT) {
        usleep(PAUSE_US);
        tgkill(stepper->pid, stepper->pid, SIGSTOP);
    }
    if (waitpid(stepper->pid, &status, 0) <= 0 || !WIFSTOPPED(status))
        return -1;
    ptrace(PTRACE_GETREGS, stepper->pid, NULL, &stepper->at);
    return WSTOPSIG(status);
}

int stepper_step(struct stepper *stepper) {
    const struct emulated_operation *operation = emulator_operation(&stepper->emulator, stepper->at.rip);
    const struct x86_operation *details = (const struct x86_operation *)operation;
    struct registers before = registers_now(stepper);
    stepper->latest = operation;
    stepper->touch_count = 0;
    enum outcome outcome = emulator_execute(&stepper->emulator, operation);
    bool repeats = details->repeats && operation->flow == FLOW_NEXT;
    if (outcome == OUTCOME_ENDED || (repeats && stepper->at.rcx > MOST_REPEATS))
        return 0;
    int stop;
    do
        stop = stepper_resume(stepper, PTRACE_SINGLESTEP, 0);
    while (stop == SIGTRAP && repeats && stepper->at.rip == operation->address);
    if (stop != SIGTRAP)
        return stop;
    stepper->steps++;
    if (!operation->is_opaque)
        map_put_id(&stepper->mnemonics, details->mnemonic, 1);
    size_t wrong = stepper->wrong;
    compare_registers(stepper, outcome);
    compare_touches(stepper, &before);
    return stepper->wrong == wrong ? SIGTRAP : 0;
}
