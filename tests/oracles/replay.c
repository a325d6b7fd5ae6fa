/* replay CAPTURE: unwinds again the samples of a capture made with --keep-stacks, and prints counts.
 *
 * Stacks that CFI alone completes are compared with libdw's. They are then the truth for the other methods,
 * which get the same samples with the CFI of the innermost module taken away. */
#include "base/file.h"
#include "libdw_unwinder.h"

#include <inttypes.h>
#include <stdio.h>

struct replayed_module {
    struct span bytes;
    struct elf_image image;
    struct unwind_module whole, without_cfi;
};

struct tally {
    const char *name;
    unsigned banned_repairs;
    size_t tried, whole, wrong;
};

struct replay {
    struct capture capture;
    struct replayed_module *modules;
    uint64_t layout;
    struct code_regions regions;
    struct libdw_unwinder *libdw;
    struct unwound_stack truth, other;
    struct addresses libdw_frames;
    struct tally ours, theirs, repairs[3];
};

static void load_modules(struct replay *replay) {
    replay->modules = NEW_ARRAY(struct replayed_module, replay->capture.modules.count);
    for (size_t i = 0; i < replay->capture.modules.count; i++) {
        struct replayed_module *module = &replay->modules[i];
        AUTO_CLOSE int fd = open_module(&replay->capture.modules.items[i]);
        module->bytes = fd >= 0 ? map_file(fd) : (struct span){0};
        if (elf_image_init(module->bytes, &module->image)) {
            unwind_module_init(&module->image, &module->whole);
            unwind_module_init(&module->image, &module->without_cfi);
            cfi_deinit(&module->without_cfi.cfi);
            module->without_cfi.cfi = (struct cfi){0};
        }
    }
}

static void use_layout(struct replay *replay, uint64_t layout) {
    replay->layout = layout;
    replay->regions.count = 0;
    ARRAY_EACH (region, replay->capture.regions) {
        const struct capture_module *source = capture_module(&replay->capture, region->module);
        if (region->layout != layout || !source || !replay->modules)
            continue;
        struct replayed_module *module = &replay->modules[source - replay->capture.modules.items];
        ARRAY_PUSH(replay->regions,
                   (struct code_region){region->start, region->end, region->bias,
                                        module->whole.image ? &module->whole : NULL, module});
    }
    libdw_unwinder_destroy(replay->libdw);
    replay->libdw = libdw_unwinder_create(&replay->capture, layout);
}

static void show_frame(const struct replay *replay, const char *lead, const struct unwound_stack *stack,
                       size_t depth) {
    if (depth >= stack->frames.count || !stack->frames.items[depth].region)
        return;
    const struct unwound_frame *frame = &stack->frames.items[depth];
    size_t module = (size_t)((struct replayed_module *)frame->region->owner - replay->modules);
    fprintf(stderr, " %s %s+0x%" PRIx64, lead, path_name(replay->capture.modules.items[module].record.path),
            frame->address - frame->region->bias);
}

static void show_difference(const struct replay *replay, const char *method,
                            const struct unwound_stack *other, size_t depth) {
    fputs(method, stderr);
    show_frame(replay, "differs: the caller of", &replay->truth, depth - 1);
    show_frame(replay, "is", &replay->truth, depth);
    show_frame(replay, "and not", other, depth);
    fputs("\n", stderr);
}

static void compare_with_libdw(struct replay *replay, const struct unwind_start *start) {
    libdw_unwind(replay->libdw, start, &replay->libdw_frames);
    const struct unwound_frame *ours = replay->truth.frames.items;
    size_t same = 0, common = LESSER(replay->truth.frames.count, replay->libdw_frames.count);
    while (same < common && ours[same].address == replay->libdw_frames.items[same])
        same++;
    replay->theirs.tried++;
    replay->theirs.whole += same == replay->truth.frames.count;
    replay->theirs.wrong += same < common;
    if (same && same < common)
        show_difference(replay, "libdw", &(struct unwound_stack){0}, same);
}

static void try_without_cfi(struct replay *replay, struct unwind_start start, struct tally *tally) {
    const struct unwound_frame *truth = replay->truth.frames.items;
    struct replayed_module *module = truth[0].region->owner;
    struct code_region *region = &replay->regions.items[truth[0].region - replay->regions.items];
    region->module = &module->without_cfi;
    start.banned_repairs = tally->banned_repairs;
    unwind(&start, &replay->other);
    region->module = &module->whole;

    size_t same = 0, count = replay->other.frames.count;
    while (same < LESSER(count, replay->truth.frames.count) &&
           truth[same].address == replay->other.frames.items[same].address)
        same++;
    bool claims_whole = replay->other.end == END_THREAD_ENTRY;
    bool is_wrong = same < count || (claims_whole && count < replay->truth.frames.count);
    tally->tried++;
    tally->whole += claims_whole && !is_wrong;
    tally->wrong += is_wrong;
    if (is_wrong && same)
        show_difference(replay, tally->name, &replay->other, same);
}

static void replay_sample(struct replay *replay, const struct raw_sample_record *sample) {
    if (sample->layout != replay->layout)
        use_layout(replay, sample->layout);
    struct unwind_start start = {arch_by_id(sample->arch), &replay->regions};
    struct cursor values = cursor_over(sample->registers);
    for (unsigned number = 0; number < MAX_REGISTERS; number++)
        if (sample->known_registers & register_bit(number))
            register_set(&start.registers, number, cursor_u64(&values));
    struct stack_memory stack = {start.registers.value[start.arch->stack_pointer], sample->stack};
    start.stack = &stack;
    unwind(&start, &replay->truth);
    replay->ours.tried++;
    replay->ours.whole += replay->truth.end == END_THREAD_ENTRY;
    if (replay->truth.end != END_THREAD_ENTRY || replay->truth.repairs)
        return;
    compare_with_libdw(replay, &start);
    for (size_t i = 0; i < COUNT_OF(replay->repairs); i++)
        try_without_cfi(replay, start, &replay->repairs[i]);
}

static void print_tally(const struct tally *tally) {
    printf("%s tried=%zu whole=%zu wrong=%zu\n", tally->name, tally->tried, tally->whole, tally->wrong);
}

int main(int count, char **words) {
    /* Static, so that what lives until the exit is no leak. */
    static struct replay replay = {
        .ours = {"whyslow"},
        .theirs = {"libdw"},
        .repairs = {{"without-cfi"},
                    {"without-following", REPAIR_FOLLOWED_CODE},
                    {"scan-alone", REPAIR_FOLLOWED_CODE | REPAIR_FRAME_POINTER}},
    };
    struct error error = {"usage: replay CAPTURE"};
    if (count != 2 || !capture_load(words[1], CAPTURE_WITH_RAW_SAMPLES, &replay.capture, &error)) {
        fprintf(stderr, "%s\n", error.message);
        return 2;
    }
    load_modules(&replay);
    ARRAY_EACH (sample, replay.capture.raw_samples)
        replay_sample(&replay, sample);
    print_tally(&replay.ours);
    print_tally(&replay.theirs);
    for (size_t i = 0; i < COUNT_OF(replay.repairs); i++)
        print_tally(&replay.repairs[i]);
    return 0;
}
