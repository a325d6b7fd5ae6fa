#include "agent/opencv/readings.h"

#include "agent/stages.h"

enum { SETS = 512, WAYS = 4, BEING_WRITTEN = 1 };
/* A double rounds the clock of a machine that has been up for long. Keys this near share a set, or two. */
enum { NEAR = 32 };

static struct reading table[SETS][WAYS];

static struct reading *set_of(uint64_t key) {
    return table[(key / NEAR * 0x9e3779b97f4a7c15U >> 32) % SETS];
}

static uint64_t staleness(const struct reading *reading) {
    const struct site *site = WHYSLOW_LOAD_(reading->site);
    if (!site)
        return UINT64_MAX;
    int32_t later_readings = (int32_t)(WHYSLOW_LOAD_(site->reading_count) - reading->serial);
    return later_readings > 0 ? (uint64_t)later_readings : 0;
}

void readings_add(struct reading reading) {
    struct reading *set = set_of(reading.key), *stalest = set;
    uint64_t most = 0, key = reading.key;
    for (struct reading *way = set; way < set + WAYS; way++) {
        uint64_t own = WHYSLOW_LOAD_(way->key) == BEING_WRITTEN ? 0 : staleness(way);
        if (own > most)
            most = own, stalest = way;
    }
    if (__atomic_exchange_n(&stalest->key, BEING_WRITTEN, __ATOMIC_ACQ_REL) == BEING_WRITTEN)
        return;
    reading.key = BEING_WRITTEN;
    *stalest = reading;
    WHYSLOW_STORE_(stalest->key, key);
}

/* Two threads may read the same time. Then this thread's own is meant. */
static struct reading *find_between(uint64_t lowest, uint64_t highest) {
    struct reading *sets[] = {set_of(lowest), set_of(highest)}, *found[2] = {0};
    unsigned counts[2] = {0};
    for (size_t i = 0; i < (sets[0] == sets[1] ? 1U : 2U); i++) {
        for (struct reading *way = sets[i]; way < sets[i] + WAYS; way++) {
            if (WHYSLOW_LOAD_(way->key) - lowest > highest - lowest)
                continue;
            bool is_own = way->ticket == whyslow_thread_1_.ticket;
            found[is_own] = way;
            counts[is_own]++;
        }
    }
    bool has_own = counts[true];
    return counts[has_own] == 1 ? found[has_own] : NULL;
}

struct reading *readings_find(uint64_t bits, uint64_t now_ns) {
    if (bits <= now_ns)
        return bits > BEING_WRITTEN ? find_between(bits, bits) : NULL;
    double ticks;
    memcpy(&ticks, &bits, sizeof ticks);
    if (bits >> 52 < 1023 || bits >> 52 > 1023 + 62) /* so that no arithmetic can trap */
        return NULL;
    for (uint64_t unit = 1; unit <= 1000000000 && ticks * (double)unit <= (double)(now_ns + NEAR);
         unit *= 1000) {
        uint64_t time_ns = (uint64_t)(ticks * (double)unit), error = (time_ns >> 51) + (unit > 1);
        error = error < NEAR / 2 ? error : NEAR / 2;
        struct reading *found = time_ns > NEAR ? find_between(time_ns - error, time_ns + error) : NULL;
        if (found)
            return found;
    }
    return NULL;
}

struct reading *readings_find_debit(uint64_t bits, uint64_t now_ns) {
    const struct reading *debit = (int64_t)bits < 0 ? find_between(bits, bits) : NULL;
    return debit ? readings_find(debit->time_ns, now_ns) : NULL;
}
