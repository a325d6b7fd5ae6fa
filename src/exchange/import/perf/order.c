#include "exchange/import/perf/order.h"

#include "base/clock.h"

enum { MOST_HELD_BYTES = 40 << 20, ALLOCATION_OVERHEAD = 32 };

struct held_record {
    uint64_t time_ns, arrival;
    struct perf_record record;
};

static int compare_held(const void *left, const void *right) {
    const struct held_record *a = left, *b = right;
    return a->time_ns != b->time_ns ? ORDER(a->time_ns, b->time_ns) : ORDER(a->arrival, b->arrival);
}

static size_t bytes_of(struct perf_record record) {
    return record.body.size + 2 * sizeof(struct held_record) + ALLOCATION_OVERHEAD;
}

/* Goes on past that time until no more than `kept_bytes` are held. */
static void deliver_until(struct perf_order *order, uint64_t time_ns, size_t kept_bytes) {
    ARRAY_SORT(order->held, compare_held);
    size_t kept = 0;
    ARRAY_EACH (held, order->held) {
        if (held->time_ns > time_ns && order->held_bytes <= kept_bytes) {
            order->held.items[kept++] = *held;
            continue;
        }
        order->deliver(order->context, held->record, held->time_ns);
        order->held_bytes -= bytes_of(held->record);
        free((void *)held->record.body.bytes);
    }
    order->held.count = kept;
}

void perf_order_add(struct perf_order *order, struct perf_record record, uint64_t time_ns) {
    record.body.bytes = copy_bytes(record.body.bytes, record.body.size);
    ARRAY_PUSH(order->held, (struct held_record){time_ns, order->arrivals++, record});
    order->newest_ns = GREATER(order->newest_ns, time_ns);
    order->held_bytes += bytes_of(record);
    if (order->held_bytes > MOST_HELD_BYTES)
        deliver_until(order, 0, MOST_HELD_BYTES / 2);
}

void perf_order_end_round(struct perf_order *order) {
    deliver_until(order, order->safe_until_ns, SIZE_MAX);
    order->safe_until_ns = order->newest_ns;
}

void perf_order_end(struct perf_order *order) {
    deliver_until(order, NEVER, 0);
    ARRAY_FREE(order->held);
}
