/* Totals a linked list of orders whose nodes are scattered over a large pool. The twin links them in order.
 * cause: irregular-access
 * build: gcc -O2 */
#include <stdio.h>

enum { ORDERS = 1 << 20, AUDITS = 6 };
static struct order {
    struct order *next;
    long quantity;
    char client[80];
} pool[ORDERS];

static long total_quantity(const struct order *order) {
    long total = 0;
    for (; order; order = order->next) /* guilty */
        total += order->quantity;      /* guilty */
    return total;
}

int main(void) {
    unsigned slot = 0;
    for (int i = 1; i < ORDERS; i++) {
#ifdef FIXED
        unsigned next = slot + 1;
#else
        unsigned next = (slot * 1664525 + 1013904223) % ORDERS;
#endif
        pool[slot].next = &pool[next];
        pool[slot].quantity = i % 100;
        slot = next;
    }
    long checksum = 0;
    for (int audit = 0; audit < AUDITS; audit++) {
        pool[0].quantity = audit;
        checksum += total_quantity(pool);
    }
    printf("%ld\n", checksum);
}
