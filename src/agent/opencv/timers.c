/* Turns readings of cv::getTickCount into calls of stages: one from each reading to the first that the
 * program subtracts it from. Every reading counts as a problem until it is in a pair. */
#include "agent/opencv/opencv.h"
#include "agent/opencv/readings.h"
#include "agent/python.h"
#include "agent/stages.h"
#include "base/clock.h"

enum { MOST_MISSES = 32 };

typedef int64_t clock_function(void);
static clock_function *real_clock;
static bool is_our_clock;

struct pair {
    struct reading *start, *end;
    uint64_t start_ns, end_ns;
    uint8_t branch;
};

void timers_on_unload(void) {
    WHYSLOW_STORE_(real_clock, NULL);
    sites_on_unload();
}

static int64_t own_clock(void) {
    return (int64_t)now_ns();
}

/* A weak reference finds ours even where there is no OpenCV. */
static clock_function *find_real_clock(void) {
    clock_function *found = (clock_function *)loaded_definition(GET_TICK_COUNT).address;
    if (!found)
        return own_clock;
    int64_t before = own_clock(), reading = found();
    WHYSLOW_STORE_(is_our_clock, before <= reading && reading <= own_clock());
    WHYSLOW_STORE_(real_clock, found);
    return found;
}

static void count_unpaired(int change) {
    WHYSLOW_ADD_(whyslow_thread_1_.shared->problems[WHYSLOW_UNPAIRED_], (uint32_t)change);
}

static void mark_paired(struct reading *reading, const struct reading *newest) {
    if (reading == newest)
        reading->is_paired = true;
    else if (!__atomic_exchange_n(&reading->is_paired, true, __ATOMIC_RELAXED) && reading->pid == agent.pid)
        count_unpaired(-1);
}

/* Between two threads it has a length, but neither thread's samples belong to it. */
static void count_call(const struct reading *start, const struct reading *end, uint64_t start_ns,
                       uint64_t end_ns) {
    struct whyslow_block_ *block = whyslow_thread_1_.block;
    uint32_t name = site_name(start->site);
    if (start->ticket == whyslow_thread_1_.ticket && end->ticket == start->ticket) {
        whyslow_count_call_((struct whyslow_call_){start_ns, .name = (uint16_t)name}, end_ns, WHYSLOW_TIMER_);
        return;
    }
    whyslow_complain_(WHYSLOW_MOVED_TIMER_);
    if (block->highest_name < name)
        WHYSLOW_STORE_(block->highest_name, name);
    block->tallies[name].calls++;
    block->tallies[name].time += end_ns - start_ns;
}

static void count_pair(const struct pair *pair, const struct reading *newest) {
    struct reading start = *pair->start;
    if (WHYSLOW_LOAD_(pair->start->key) != pair->start_ns || start.stopped_ns >= pair->end_ns)
        return;
    /* A loop that looks at the time since one start makes a call of each lap. */
    bool is_lap = pair->end == newest && start.stopper == newest->site && !pair->branch;
    if (start.stopped_ns && !is_lap) {
        if (pair->end == newest)
            whyslow_complain_(WHYSLOW_STOPPED_AGAIN_);
    } else if (WHYSLOW_SWAP_(pair->start->stopped_ns, start.stopped_ns, pair->end_ns)) {
        pair->start->stopper = pair->end->site;
        count_call(&start, pair->end, start.stopped_ns ? start.stopped_ns : pair->start_ns, pair->end_ns);
    }
    mark_paired(pair->start, newest);
    mark_paired(pair->end, newest);
}

static void note_debit(uint64_t total, bool is_double, struct reading reading) {
    double real;
    memcpy(&real, &total, sizeof real);
    if (is_double) {
        real = (total >> 52 & 0x7ff) > 1023 + 62 ? 0 : real - (double)reading.time_ns;
        memcpy(&reading.key, &real, sizeof real);
    } else {
        reading.key = total - reading.time_ns;
    }
    if ((int64_t)reading.key < 0)
        readings_add(reading);
}

static bool find_pair(struct reading *newest, size_t which, const struct moment_of_return *moment,
                      struct pair *pair) {
    const struct uses *uses = &newest->site->uses;
    const struct use *use = &uses->list[which];
    uint8_t *misses = &newest->site->misses[which];
    uint64_t bits;
    if (*misses >= MOST_MISSES || !place_value(uses, use->start, moment, &bits))
        return false;
    if (use->kind == USE_DEBIT) {
        note_debit(bits, use->is_double, *newest);
        return false;
    }
    *pair = (struct pair){use->kind == USE_CREDIT ? readings_find_debit(bits, moment->reading)
                                                  : readings_find(bits, moment->reading),
                          newest, .branch = use->branch};
    if (use->end != PLACE_NEW_READING) {
        *misses = pair->start ? 0 : (uint8_t)(*misses + 1);
        pair->end = pair->start && place_value(uses, use->end, moment, &bits)
                        ? readings_find(bits, moment->reading)
                        : NULL;
    }
    if (!pair->start || !pair->end ||
        (place_value(uses, use->added, moment, &bits) && readings_find(bits, moment->reading)))
        return false;
    pair->start_ns = pair->start->time_ns;
    pair->end_ns = pair->end->time_ns;
    return pair->start_ns < pair->end_ns;
}

/* Whether another branch would stop another timer with the same reading. Which is taken is not known. */
static bool has_rival(const struct pair *pair, const struct pair *pairs, size_t count) {
    for (const struct pair *other = pairs; pair->branch && other < pairs + count; other++)
        if (other->branch && other->branch != pair->branch && other->end == pair->end &&
            other->start != pair->start && !other->start->stopped_ns)
            return !pair->start->stopped_ns;
    return false;
}

/* The recorder names such a timer by its Python line, and also pairs what only the script subtracts. */
static bool hand_to_recorder(struct reading *newest, const struct pair *pairs, size_t count) {
    const struct pair *pair = count && pairs[0].end == newest && !pairs[0].start->stopped_ns ? pairs : NULL;
    if (!newest->site->is_in_python || !python_send_reading(newest->time_ns, pair ? pair->start_ns : 0))
        return false;
    if (pair)
        pair->start->stopped_ns = pair->end_ns;
    return newest->is_paired = true;
}

static void note_reading(struct site *site, const struct moment_of_return *moment) {
    struct reading newest = {
        moment->reading,          moment->reading, site, WHYSLOW_LOAD_(site->reading_count) + 1,
        whyslow_thread_1_.ticket, agent.pid};
    WHYSLOW_STORE_(site->reading_count, newest.serial);
    struct pair pairs[MOST_USES], pair;
    size_t count = 0;
    for (size_t i = 0; i < site->uses.count; i++) {
        if (!find_pair(&newest, i, moment, &pair))
            continue;
        size_t at = count++;
        for (; at && pairs[at - 1].end_ns > pair.end_ns; at--)
            pairs[at] = pairs[at - 1];
        pairs[at] = pair;
    }
    count = hand_to_recorder(&newest, pairs, count) ? 0 : count;
    for (size_t i = 0; i < count; i++)
        if (!has_rival(&pairs[i], pairs, count))
            count_pair(&pairs[i], &newest);
    if (!newest.is_paired)
        count_unpaired(1);
    readings_add(newest);
}

int64_t timers_read_clock(const uint64_t registers[GENERAL_REGISTERS], uintptr_t return_address) {
    clock_function *read_clock = WHYSLOW_LOAD_(real_clock);
    read_clock = read_clock ? read_clock : find_real_clock();
    struct moment_of_return moment = {registers, (uint64_t)read_clock()};
    if (read_clock == own_clock || !agent_records_stages())
        return (int64_t)moment.reading;
    struct site *site = site_of(return_address, &moment);
    if (site && site->is_in_opencv)
        return (int64_t)moment.reading;
    /* A timer's first call is not to include the study of its start. */
    if (site && !WHYSLOW_LOAD_(site->reading_count) && !site->uses.ends_a_timer)
        moment.reading = (uint64_t)read_clock();
    if (site && WHYSLOW_LOAD_(is_our_clock))
        note_reading(site, &moment);
    else
        count_unpaired(1);
    return (int64_t)moment.reading;
}
