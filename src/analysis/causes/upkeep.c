/* Time that goes to getting memory and to moving data, and not to working on it. */
#include "analysis/causes/causes.h"
#include "base/text.h"

#include <math.h>

#define SLOWEST_FAULT_S 2e-3 /* of a huge page, in a virtual machine */
enum { FEWEST_MAJOR_FAULTS = 100, PAGE = 4096, MANY_PROCESSES = 50 };

static const double *gauges_of(const struct inquiry *inquiry) {
    return inquiry->profile->run.overall.gauges;
}

enum cause cause_of_faults(const struct inquiry *inquiry) {
    const double *gauges = gauges_of(inquiry);
    double seconds = 0, minor = gauges[COUNTER_MINOR_FAULTS], major = gauges[COUNTER_MAJOR_FAULTS];
    ARRAY_EACH (sample, inquiry->profile->samples)
        seconds +=
            sample->state == STATE_KERNEL && !inquiry->errands[sample->node].system_call ? sample->cpu_s : 0;
    if (gauges[COUNTER_SWAPPED_BYTES] > 0 && major >= FEWEST_MAJOR_FAULTS && major >= 0.03 * minor)
        return CAUSE_SWAPPING;
    /* Otherwise these are interrupts, which are not the program's doing. */
    return (minor + major) * SLOWEST_FAULT_S >= seconds ? CAUSE_PAGE_FAULTS : CAUSE_NONE;
}

void describe_copying(struct wording *wording) {
    const struct memory_evidence *memory = &wording->loop->memory;
    bool fills = strstr(wording->errand, "memset") || strstr(wording->errand, "bzero") ||
                 (wording->spot->studied && wording->spot->studied->work == WORK_FILL);
    buffer_format(&wording->headline, fills ? "%s fills memory" : "%s copies data", wording->subject);
    buffer_format(&wording->explanation, "%s of CPU time goes to %s",
                  duration_figure(wording->suspicion->cpu_s).text,
                  fills ? "writing one value over and over" : "moving bytes unchanged");
    if (memory->bytes_per_s > 0) {
        buffer_format(&wording->explanation, ", with %s a second passing through about %s",
                      bytes_figure(memory->bytes_per_s).text, bytes_figure(memory->footprint).text);
        add_evidence(wording, "bytes_per_s", memory->bytes_per_s);
        add_evidence(wording, "footprint_bytes", memory->footprint);
    }
    buffer_append(&wording->explanation, ".");
    buffer_append(&wording->advice,
                  fills
                      ? "do not clear what is about to be overwritten, or clear only the part that was used."
                      : "use the data where it is: pass a reference, a view or a region of interest, swap "
                        "buffers, or have the step before write to the final place.");
}

void describe_allocation(struct wording *wording) {
    bool is_large = wording->sample->state == STATE_KERNEL;
    buffer_format(&wording->headline, "%s allocates and frees memory", wording->subject);
    buffer_format(&wording->explanation, "%s of CPU time goes to the allocator%s.",
                  duration_figure(wording->suspicion->cpu_s).text,
                  is_large ? ", which takes these blocks from the kernel and gives them back" : "");
    buffer_append(&wording->advice,
                  is_large || wording->is_in_library
                      ? "create buffers and results once, outside the loop, and use them again."
                      : "move the container out of the loop and clear() it, reserve() its size, or take "
                        "small objects from the stack or from one pool.");
}

/* Only the kernel's own frames tell. The outermost says the most: files and page tables get new pages too. */
enum pages pages_of_fault(const struct capture *capture, uint32_t stack) {
    static const struct {
        const char *part;
        enum pages pages;
    } signs[] = {{"filemap", PAGES_OF_FILE},  {"anon", PAGES_FRESH},        {"alloc_pages", PAGES_FRESH},
                 {"clear_page", PAGES_FRESH}, {"pte_alloc", PAGES_UNKNOWN}, {"pmd_alloc", PAGES_UNKNOWN}};
    enum pages pages = PAGES_UNKNOWN;
    for (const struct frame *frame; (frame = capture_innermost_frame(capture, stack));
         stack = capture->stacks.items[stack].parent) {
        const struct capture_module *module = capture_module(capture, frame->module);
        if (!module || module->record.kind != MODULE_KERNEL)
            break;
        for (size_t i = 0; i < COUNT_OF(signs); i++)
            pages = strstr(names_function_at(&module->names, frame_running_address(frame)), signs[i].part)
                        ? signs[i].pages
                        : pages;
    }
    return pages;
}

void describe_page_faults(struct wording *wording) {
    const double *pages_s = wording->suspicion->pages_s;
    double known_s = pages_s[PAGES_OF_FILE] + pages_s[PAGES_FRESH],
           of_files = known_s > 0 ? pages_s[PAGES_OF_FILE] / known_s : NAN;
    bool is_of_file = wording->keeps_advice = of_files > 0.5;
    const double *gauges = gauges_of(wording->inquiry);
    double faults = gauges[COUNTER_MINOR_FAULTS], resident = gauges[COUNTER_RESIDENT_BYTES];
    bool repeats = faults * PAGE > 3 * resident || wording->suspicion->cpu_s > 4 * resident / 1e9;
    buffer_format(&wording->headline, is_of_file ? "%s faults in a mapped file" : "%s touches fresh memory",
                  wording->subject);
    const char *doubt = isnan(of_files)                  ? " (a mapped file would look the same)"
                        : of_files > 0.25 && !is_of_file ? " (many of these are a mapped file's)"
                                                         : "";
    buffer_format(&wording->explanation,
                  "The kernel maps %seach page at its first use%s: the run had %s page faults",
                  is_of_file ? "" : "and clears ", doubt, count_figure(faults).text);
    if (resident > 0)
        buffer_format(&wording->explanation, ", and at most %s resident", bytes_figure(resident).text);
    buffer_append(&wording->explanation, ".");
    add_evidence(wording, "page_faults", faults);
    add_evidence(wording, "resident_bytes", resident);
    buffer_append(
        &wording->advice,
        wording->inquiry->profile->run.process_count >= MANY_PROCESSES
            ? "start fewer processes, and give each more to do: every one has to touch its libraries and its "
              "heap afresh."
        : is_of_file ? "map the file once and keep it, with MAP_POPULATE if all of it is needed; or read it "
                       "into a buffer that is used again."
        : profile_is_of_windows(wording->inquiry->profile)
            ? "keep the buffer and use it again: large blocks go back to the system when they are freed."
        : repeats ? "keep the buffer and use it again: large blocks go back to the kernel when they are "
                    "freed. Without a rebuild, set MALLOC_TOP_PAD_=1000000000 and MALLOC_MMAP_MAX_=0."
                  : "use less memory, or the same again; or ask for huge pages, with "
                    "madvise(MADV_HUGEPAGE) or GLIBC_TUNABLES=glibc.malloc.hugetlb=1.");
}

void describe_swapping(struct wording *wording) {
    const double *gauges = gauges_of(wording->inquiry);
    buffer_format(&wording->headline, "%s waits for memory that was swapped out", wording->subject);
    buffer_format(
        &wording->explanation, "Up to %s was in swap, beside %s resident, and %s faults had to read it back.",
        bytes_figure(gauges[COUNTER_SWAPPED_BYTES]).text, bytes_figure(gauges[COUNTER_RESIDENT_BYTES]).text,
        count_figure(gauges[COUNTER_MAJOR_FAULTS]).text);
    add_evidence(wording, "swapped_bytes", gauges[COUNTER_SWAPPED_BYTES]);
    add_evidence(wording, "resident_bytes", gauges[COUNTER_RESIDENT_BYTES]);
    add_evidence(wording, "major_faults", gauges[COUNTER_MAJOR_FAULTS]);
    buffer_append(&wording->advice, "work on a part of the data at a time, keep fewer frames in flight, or "
                                    "give the program more memory.");
}
