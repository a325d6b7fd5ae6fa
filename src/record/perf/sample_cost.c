#include "record/perf/sample_cost.h"

#include "base/clock.h"
#include "base/file.h"

enum { SAMPLES = 10, RING_SIZE = 32 << 10, COPY = 2048 };
#define PERIOD (200 * MICROSECOND)

uint64_t measure_sample_cost_ns(const struct perf_events *events) {
    struct perf_event_attr attributes = perf_event_attributes(events, EVENT_SMALL_SAMPLES);
    attributes.disabled = attributes.inherit = 0;
    attributes.sample_period = PERIOD;
    attributes.sample_stack_user = COPY;
    attributes.wakeup_watermark = RING_SIZE;
    AUTO_CLOSE int fd = perf_event_open(&attributes, 0, -1);
    struct ring ring;
    if (fd < 0 || !ring_map(fd, RING_SIZE, &ring))
        return 0;

    /* Each stretch of one period holds one sample, which is its longest gap. */
    uint64_t gaps[SAMPLES] = {0}, start = now_ns();
    for (uint64_t last = start, now; last < start + SAMPLES * PERIOD; last = now) {
        now = now_ns();
        uint64_t *longest = &gaps[(last - start) / PERIOD];
        *longest = GREATER(*longest, now - last);
    }
    bool was_sampled = ring_refresh(&ring);
    ring_unmap(&ring);
    qsort(gaps, SAMPLES, sizeof *gaps, compare_leading_keys);
    return was_sampled ? gaps[SAMPLES / 2] : 0;
}
