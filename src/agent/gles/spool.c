#include "agent/gles/gles.h"

#include <unistd.h>

#pragma weak whyslow_agent_services

struct gl_desk *desk;
static uint32_t early_troubles;

bool desk_open(void) {
    const struct channel *channel = &whyslow_agent_services ? whyslow_agent_services.channel() : NULL;
    LOCKED;
    if (!desk && channel && watch_start(API_GLES)) {
        desk =
            map_shared_file(channel->gl_desk_path, sizeof *desk + SPOOL_SIZE, 0, sizeof *desk + SPOOL_SIZE);
        note_trouble(early_troubles);
    }
    return desk;
}

void note_trouble(enum gl_trouble trouble) {
    __atomic_or_fetch(desk ? &desk->troubles : &early_troubles, trouble, __ATOMIC_RELAXED);
}

void raise_to(uint64_t *highest, uint64_t value) {
    uint64_t known = __atomic_load_n(highest, __ATOMIC_RELAXED);
    while (known < value &&
           !__atomic_compare_exchange_n(highest, &known, value, true, __ATOMIC_RELAXED, __ATOMIC_RELAXED))
        continue;
}

uint64_t spool(struct item item) {
    const char *name = item.name ? item.name : "", *text = item.text ? item.text : "";
    struct spooled_item head = {0,
                                (uint32_t)strlen(name) + 1,
                                (uint32_t)strlen(text) + 1,
                                (uint32_t)item.size,
                                getpid(),
                                watch_ring(),
                                item.capture,
                                item.call,
                                now_ns()};
    memcpy(head.values, item.values, sizeof head.values);
    if (!whyslow_agent_services.channel())
        return 0;
    uint64_t size = spooled_size(&head), at = __atomic_fetch_add(&desk->spool_used, size, __ATOMIC_RELAXED);
    if (at > SPOOL_SIZE || size > SPOOL_SIZE - at) {
        note_trouble(GL_SPOOL_IS_FULL);
        return 0;
    }
    struct spooled_item *place = (struct spooled_item *)(desk->spool + at);
    *place = head;
    char *rest = mempcpy(mempcpy(place + 1, name, head.name_size), text, head.text_size);
    if (item.size)
        memcpy(rest, item.bytes, item.size);
    __atomic_store_n(&place->kind, item.kind, __ATOMIC_RELEASE);
    return size;
}
