/* Code that is busy computing, with nothing in its way. */
#include "analysis/causes/causes.h"
#include "arch/arch.h"
#include "base/text.h"

#include <inttypes.h>

static void end_with_threads(struct wording *wording) {
    const struct profile_run *run = &wording->inquiry->profile->run;
    double threads = GREATER(wording->suspicion->cpu_s / wording->suspicion->wall_s, 1);
    add_evidence(wording, "threads", threads);
    if (threads >= 1.25)
        buffer_format(&wording->explanation, ". It runs on %.1f CPUs", threads);
    buffer_append(&wording->explanation, ".");
    mention_possible_bandwidth(wording);
    if (threads < 1.25 && run->cpu_count > 1 && run->cpu_s + run->runnable_s < 1.1 * run->wall_s &&
        !wording->is_in_library && wording->sample->thread == wording->inquiry->profile->focus)
        buffer_format(&wording->advice, " It uses one CPU of %" PRIu64 ", and might use more.",
                      run->cpu_count);
}

static void describe_lone_locking(struct wording *wording) {
    buffer_format(&wording->headline, "%s pays for locks or atomic operations", wording->subject);
    buffer_append(
        &wording->explanation,
        "No other thread was seen to contend for them, but each takes as long as some twenty additions.");
    buffer_append(&wording->advice, "lock or update once for many items; pass a shared_ptr by reference.");
}

static const char *vector_flags(const struct wording *wording) {
    ARRAY_EACH (module, wording->inquiry->capture->modules)
        if (module->record.arch == ARCH_ARM || module->record.arch == ARCH_AARCH64)
            return module->record.arch == ARCH_ARM ? " -mfpu=neon, if the board has NEON." : ".";
    return profile_is_of_windows(wording->inquiry->profile) ? " -march=native, or under MSVC /O2 /arch:AVX2."
                                                            : " -march=native.";
}

static bool takes_c_flags(const struct wording *wording) {
    const struct profile *profile = wording->inquiry->profile;
    const char *file = profile->lines.items[profile->nodes.items[wording->finding->node].line].file;
    return !ends_with(file, ".go") && !ends_with(file, ".rs");
}

static bool is_in_reference_blas(const struct wording *wording) {
    const struct profile *profile = wording->inquiry->profile;
    return strstr(module_at(profile, wording->sample->node)->path, "/blas/libblas.so");
}

void describe_scalar_compute(struct wording *wording) {
    if (wording->inquiry->errands[wording->sample->node].errand == ERRAND_MUTEX ||
        (wording->spot->studied && wording->spot->studied->work == WORK_ATOMIC)) {
        describe_lone_locking(wording);
        return;
    }
    buffer_format(&wording->headline, "%s computes one value at a time", wording->subject);
    buffer_append(&wording->explanation, wording->loop->replays
                                             ? "Its code is scalar, and no wait for memory was found in it"
                                             : "Its code is scalar; its use of memory was not seen");
    if (is_in_reference_blas(wording))
        buffer_append(&wording->advice, "install OpenBLAS (on Debian, libopenblas0). This is the reference "
                                        "BLAS, which is many times slower.");
    else if (wording->is_spread)
        buffer_append(&wording->advice, "give it less to do, since no one place would gain much.");
    else if (wording->is_in_library)
        buffer_append(&wording->advice, "call it less often or on less data, or look for a type, a mode or a "
                                        "build of the library that has vector code.");
    else if (!takes_c_flags(wording))
        buffer_append(&wording->advice, "find a way to do less.");
    else
        buffer_format(
            &wording->advice,
            "find a way to do less; or, if the loop's turns are independent, vectorize it with -O3%s",
            vector_flags(wording));
    end_with_threads(wording);
}

void describe_vector_compute(struct wording *wording) {
    uint64_t bits = wording->spot->studied ? wording->spot->studied->vector_bits : 0,
             widest = wording->inquiry->capture->machine.widest_vector_bits;
    buffer_format(&wording->headline, "%s is busy with vector arithmetic", wording->subject);
    buffer_format(&wording->explanation, "It works on %" PRIu64 " bits at a time", bits);
    add_evidence(wording, "vector_bits", (double)bits);
    if (widest > bits) {
        buffer_format(&wording->explanation, " (this CPU can do %" PRIu64 ")", widest);
        add_evidence(wording, "machine_vector_bits", (double)widest);
    }
    buffer_append(&wording->advice,
                  "give it less to do: a smaller input, a narrower type, or a cheaper method.");
    if (widest > bits && !wording->is_in_library && takes_c_flags(wording))
        buffer_format(&wording->advice, " For the wider vectors, build with -O3%s", vector_flags(wording));
    end_with_threads(wording);
}
