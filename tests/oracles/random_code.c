#include "random_code.h"

#include "base/random.h"

#include <signal.h>
#include <sys/mman.h>

enum { BURST = 8, RESET_FLAGS = 0x202, CACHE_LINE = 64 };

/* Low, so that 32-bit addresses reach it, and fixed, so that a seed always gives the same run. */
static uint8_t *shared_page(uintptr_t address, int rights) {
    void *page =
        mmap((void *)address, PAGE, PROT_READ | PROT_WRITE | rights, // NOLINT(performance-no-int-to-ptr)
             MAP_SHARED | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);
    if (page == MAP_FAILED)
        abort();
    return page;
}

struct playground playground_create(uint64_t seed) {
    return (struct playground){shared_page(0x51230000, PROT_EXEC), shared_page(0x12340000, 0), seed};
}

static uint64_t random_value(struct playground *ground) {
    uint64_t bits = random_next(&ground->random_state);
    switch (random_below(&ground->random_state, 8)) {
    case 0:
        return bits;
    case 1:
        return bits >> bits % 64;
    case 2:
        return bits % 70;
    case 3:
        return bits % 3 - 1;
    case 4:
        return ((uint64_t)1 << ((8 << (bits >> 8) % 4) - 1)) - bits % 2;
    default:
        return (uintptr_t)ground->data + PAGE / 4 + bits % (PAGE / 2);
    }
}

/* Prefixes and opcode maps are made far likelier than chance would have them. */
static void make_instruction(struct playground *ground, uint8_t *bytes) {
    static const char *const prefixes[] = {"", "", "", "", "\x66", "\xf3", "\xf0", "\x67"};
    static const char *const maps[] = {"", "", "", "\x0f", "\x0f", "\x0f\x38"};
    uint64_t *state = &ground->random_state;
    for (unsigned i = 0; i < MAX_INSTRUCTION_SIZE; i++)
        bytes[i] = (uint8_t)random_next(state);
    if (!random_below(state, 6)) { /* VEX, in the corner where BMI is */
        bytes[0] = 0xc4;
        bytes[1] = (uint8_t)((bytes[1] & 0xe0) | (random_below(state, 4) ? 2 : 3));
        bytes[2] = (uint8_t)((bytes[2] & 0xfb) | (bytes[1] & 1 ? 0x7b : 0));
        bytes[3] = (uint8_t)(0xf0 | (bytes[3] & 7));
        return;
    }
    for (const char *byte = prefixes[random_below(state, COUNT_OF(prefixes))]; *byte; byte++)
        *bytes++ = (uint8_t)*byte;
    if (random_below(state, 2))
        *bytes++ = (uint8_t)(0x40 | random_below(state, 16));
    for (const char *byte = maps[random_below(state, COUNT_OF(maps))]; *byte; byte++)
        *bytes++ = (uint8_t)*byte;
}

/* System calls and the like are FLOW_STOP. These others would outlast the burst, call on the hypervisor, or
 * span two steps, as do those that the kernel emulates. */
static bool is_fit_to_run(const struct x86_operation *operation) {
    static const char *const unfit[] = {
        "lss",     "lfs",    "lgs",    "lds",    "les",    "mov",  "wrfsbase", "wrgsbase", "wrpkru", "vmcall",
        "vmmcall", "vmfunc", "mwaitx", "umwait", "tpause", "sgdt", "sidt",     "sldt",     "smsw",   "str"};
    const char *name = ZydisMnemonicGetString(operation->mnemonic);
    for (size_t i = 0; i < COUNT_OF(unfit); i++)
        if (operation->common.is_opaque && !strcmp(name, unfit[i]))
            return false;
    return operation->common.flow != FLOW_STOP && !strstr(name, "rstor");
}

/* An atomic access to two cache lines would hold up the whole machine. */
static bool may_lock_bus(const struct stepper *stepper, const struct x86_operation *operation) {
    const struct x86_place *place = operation->places;
    if (!(place->flags & ACCESS_ATOMIC))
        return false;
    struct value address = address_from(&place->form, stepper->emulator.registers);
    return !value_is_certain(address) || address.bits % CACHE_LINE + place->size > CACHE_LINE;
}

/* Most random addresses would only fault. */
static bool is_wanted(struct playground *ground, const struct x86_operation *operation) {
    const struct x86_place *place = operation->places;
    bool is_wild = place->flags && (place->form.offset + PAGE / 4 > PAGE / 2 || place->form.scale > 1);
    unsigned one_in = (is_wild ? 8U : 1U) * (operation->common.is_opaque ? 3U : 1U);
    return !random_below(&ground->random_state, one_in);
}

static void make_burst(struct stepper *stepper, struct playground *ground) {
    for (unsigned count = 0, used = 0; count < BURST;) {
        struct x86_operation operation = {0};
        make_instruction(ground, ground->code + used);
        x86_decode_operation(stepper_arch(stepper), (struct span){ground->code + used, MAX_INSTRUCTION_SIZE},
                             &operation.common);
        if (is_wanted(ground, &operation) && is_fit_to_run(&operation)) {
            used += operation.common.size;
            count++;
        }
    }
    for (size_t i = 0; i < PAGE; i += 8) {
        uint64_t value = random_value(ground);
        memcpy(ground->data + i, &value, sizeof value);
    }
    struct user_regs_struct *at = &stepper->at;
    unsigned long long *all[] = {&at->rax, &at->rbx, &at->rcx, &at->rdx, &at->rsi, &at->rdi,
                                 &at->rbp, &at->rsp, &at->r8,  &at->r9,  &at->r10, &at->r11,
                                 &at->r12, &at->r13, &at->r14, &at->r15};
    for (size_t i = 0; i < COUNT_OF(all); i++)
        *all[i] = random_value(ground);
    at->rip = (uintptr_t)ground->code;
    at->orig_rax = UINT64_MAX;
    at->eflags = RESET_FLAGS | (random_next(&ground->random_state) & STATUS_FLAGS);
    ptrace(PTRACE_SETREGS, stepper->pid, NULL, at);
}

static int run_burst(struct playground *ground, struct stepper *stepper) {
    stepper_start(stepper);
    stepper_keep_page(stepper, ground->data);
    /* A replay starts without the flags, but soon has them. */
    if (random_below(&ground->random_state, 4))
        stepper->emulator.flags = (struct condition_flags){(uint32_t)stepper->at.eflags & STATUS_FLAGS};
    for (unsigned i = 0; i < BURST && stepper->at.rip - (uintptr_t)ground->code < PAGE; i++) {
        const struct x86_operation *next =
            (const struct x86_operation *)emulator_operation(&stepper->emulator, stepper->at.rip);
        int stop = is_fit_to_run(next) && !may_lock_bus(stepper, next) ? stepper_step(stepper) : 0;
        if (stop != SIGTRAP)
            return stop;
        if (next->common.written & register_bit(stepper->emulator.arch->stack_pointer) || next->place_count)
            stepper_check_page(stepper, ground->data);
    }
    return 0;
}

void playground_run(struct playground *ground, struct stepper *stepper, bool is_32_bit, size_t steps) {
    ptrace(PTRACE_GETREGS, stepper->pid, NULL, &stepper->at);
    if (is_32_bit) {
        stepper->at.cs = USER_CODE_32;
        stepper->at.ds = stepper->at.es = stepper->at.ss;
    }
    for (int stop = 0; stepper->steps < steps && stop >= 0;) {
        make_burst(stepper, ground);
        stop = run_burst(ground, stepper);
    }
}
