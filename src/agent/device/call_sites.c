#include "agent/device/call_sites.h"

#include "agent/device/watch.h"
#include "channel/own_abi.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unwind.h>

#pragma weak whyslow_agent_services

enum { REMEMBERED_SITES = 4096 };
#define ADDRESS_BITS 0xfffffffffffeU /* without a signature, or the mark of Thumb */

struct site {
    struct entry entry;
    uint32_t id, count;
    struct return_slot {
        const uintptr_t *place;
        uintptr_t value;
    } slots[]; /* upwards */
};

struct walk {
    struct api_frame from;
    struct site_description *found;
};

static __thread struct {
    uintptr_t start, end;
    bool is_known;
} own_stack;

static struct site *sites[REMEMBERED_SITES]; /* by id. The oldest gives way */
static uint32_t latest_id;

#ifdef __arm__
#define STACK_POINTER_OF(context) _Unwind_GetGR(context, 13)
#else
#define STACK_POINTER_OF(context) _Unwind_GetCFA(context)
#endif

static bool is_on_own_stack(uintptr_t address) {
    pthread_attr_t attributes;
    if (!own_stack.is_known && !pthread_getattr_np(pthread_self(), &attributes)) {
        void *start = NULL;
        size_t size = 0;
        pthread_attr_getstack(&attributes, &start, &size);
        pthread_attr_destroy(&attributes);
        own_stack.start = (uintptr_t)start;
        own_stack.end = own_stack.start + size;
    }
    own_stack.is_known = true;
    return address > own_stack.start && address <= own_stack.end;
}

static bool is_current(const struct site *site) {
    if (site->count && !is_on_own_stack((uintptr_t)site->slots[site->count - 1].place))
        return false;
    for (uint32_t i = 0; i < site->count; i++)
        if (*site->slots[i].place != site->slots[i].value)
            return false;
    return true;
}

/* Of our own frames only the outermost is kept. A coroutine's stack may end in an address that the unwinder
 * would crash on, so there it goes no further than the caller. */
static _Unwind_Reason_Code take_frame(struct _Unwind_Context *context, void *argument) {
    struct walk *walk = argument;
    struct site_description *found = walk->found;
    struct site_frame frame = {_Unwind_GetIP(context), STACK_POINTER_OF(context)};
    if (frame.stack_pointer < walk->from.top && found->count <= 1)
        found->count = 0;
    found->is_whole = !frame.return_address;
    if (found->is_whole || found->count == MOST_SITE_FRAMES ||
        (found->count && frame.stack_pointer <= found->frames[found->count - 1].stack_pointer))
        return _URC_END_OF_STACK;
    found->frames[found->count++] = frame;
    return found->count == 1 || is_on_own_stack((uintptr_t)frame.stack_pointer) ? _URC_NO_REASON
                                                                                : _URC_END_OF_STACK;
}

/* A call on x86 pushes it. Elsewhere the callee puts it anywhere in its frame, so every copy is watched. */
static bool watch_return_address(const struct site_frame *frame, struct site *site, size_t room) {
    // NOLINTBEGIN(performance-no-int-to-ptr)
    const uintptr_t *end = (const uintptr_t *)(uintptr_t)frame->stack_pointer,
                    *slot = OWN_MACHINE == EM_X86_64 ? end - 1
                                                     : (const uintptr_t *)(uintptr_t)frame[-1].stack_pointer;
    // NOLINTEND(performance-no-int-to-ptr)
    uint32_t before = site->count;
    for (; slot < end; slot++) {
        if (OWN_MACHINE != EM_X86_64 && (*slot ^ frame->return_address) & ADDRESS_BITS)
            continue;
        if (site->count == room)
            return false;
        site->slots[site->count++] = (struct return_slot){slot, *slot};
    }
    return site->count > before;
}

static void remember(const struct site_description *found, uint64_t key) {
    struct site **place = &sites[latest_id % REMEMBERED_SITES];
    if (*place)
        table_remove(&(*place)->entry);
    free(*place);
    size_t room = found->count * (size_t)(OWN_MACHINE == EM_X86_64 ? 1 : 3);
    struct site *site = *place = malloc(sizeof *site + room * sizeof *site->slots);
    if (!site)
        return;
    *site = (struct site){.id = latest_id};
    for (uint32_t i = 1; i < found->count && is_on_own_stack((uintptr_t)found->frames[i].stack_pointer);
         i++) {
        if (!watch_return_address(&found->frames[i], site, room)) {
            free(site);
            *place = NULL;
            return;
        }
    }
    table_add(&site->entry, ENTRY_SITE, key);
}

static uint32_t learn(struct api_frame from, const struct python_stack *python, uint64_t key) {
    static uint64_t body[(sizeof(struct site_description) + offsetof(struct python_stack, frames) +
                          MOST_SITE_FRAMES * (sizeof(struct site_frame) + sizeof(struct python_frame))) /
                         sizeof(uint64_t)];
    struct walk walk = {from, (struct site_description *)body};
    walk.found->count = 0;
    _Unwind_Backtrace(take_frame, &walk);
    /* ARM's unwinder does not tell of a frame that has no table, as C has not. */
    if (walk.found->count == 1 && !walk.found->is_whole)
        walk.found->frames[walk.found->count++] =
            (struct site_frame){from.return_address & ~(uintptr_t)(OWN_MACHINE == EM_ARM), from.top};
    size_t size = sizeof *walk.found + walk.found->count * sizeof *walk.found->frames;
    if (python)
        memcpy((char *)body + size, python, python_stack_size(python));
    if (!watch_describe(MESSAGE_DEVICE_SITE, latest_id + 1, body,
                        size + (python ? python_stack_size(python) : 0)))
        return 0;
    latest_id++;
    remember(walk.found, key);
    return latest_id;
}

uint32_t call_site_of(struct api_frame frame) {
    static struct python_reader room;
    const struct python_stack *python =
        whyslow_agent_services.read_python_stack(&room, watch_tid(), MOST_SITE_FRAMES);
    uint64_t key = mix_word(mix_word(mix_word(watch_generation(), (uintptr_t)frame.name), frame.top),
                            frame.return_address);
    for (uint32_t i = 0; python && i < python->count; i++)
        key = mix_word(mix_word(key, python->frames[i].code), (uint64_t)python->frames[i].offset);
    for (const struct site *site = table_find(ENTRY_SITE, key); site; site = table_find_earlier(&site->entry))
        if (is_current(site))
            return site->id;
    return learn(frame, python, key);
}
