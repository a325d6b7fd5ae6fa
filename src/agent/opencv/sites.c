#include "agent/opencv/sites.h"

#include "agent/opencv/opencv.h"
#include "agent/stages.h"

#include <inttypes.h>

enum { MOST_SITES = 2048, SLOTS = 2 * MOST_SITES };

static struct site sites[MOST_SITES], *slots[SLOTS];
static uint32_t site_count, unload_count;

void sites_on_unload(void) {
    WHYSLOW_ADD_(unload_count, 1);
}

static bool is_still_loaded(struct site *site) {
    uint32_t now = WHYSLOW_LOAD_(unload_count);
    if (WHYSLOW_LOAD_(site->checked_at) == now)
        return true;
    if (loaded_code_at(site->return_address).identity != site->code_identity)
        return false;
    WHYSLOW_STORE_(site->checked_at, now);
    return true;
}

static __attribute__((noinline)) struct site *study(const struct site *inner, uintptr_t return_address) {
    KEEP_ERRNO;
    uint32_t index = WHYSLOW_LOAD_(site_count) < MOST_SITES ? WHYSLOW_ADD_(site_count, 1) - 1 : MOST_SITES;
    if (index >= MOST_SITES)
        return NULL;
    struct site *site = &sites[index];
    *site = (struct site){return_address, inner, .checked_at = WHYSLOW_LOAD_(unload_count)};
    struct caller chain[MOST_CALLERS], *first = chain + MOST_CALLERS;
    for (const struct site *link = site; link; link = link->inner)
        *--first = (struct caller){link->return_address, loaded_code_at(link->return_address)};
    const struct loaded_code *code = &chain[MOST_CALLERS - 1].code;
    site->code_identity = code->identity;
    site->is_in_opencv = !inner && is_opencv_library(code->file_name);
    site->is_in_python = !strncmp(first->code.file_name, "cv2.", strlen("cv2."));
    if (!site->is_in_opencv)
        uses_find(first, (size_t)(chain + MOST_CALLERS - first), &site->uses);
    if (first == chain)
        site->uses.next_caller = PLACE_UNKNOWN;
    return site;
}

static struct site *find_site(const struct site *inner, uintptr_t return_address) {
    struct site *studied = NULL;
    for (uint64_t i = (return_address + (uintptr_t)inner) * 0x9e3779b97f4a7c15U >> 32;; i++) {
        struct site **slot = &slots[i % SLOTS], *site = WHYSLOW_LOAD_(*slot);
        if (!site) {
            studied = studied ? studied : study(inner, return_address);
            if (!studied || WHYSLOW_SWAP_(*slot, NULL, studied))
                return studied;
            site = WHYSLOW_LOAD_(*slot);
        }
        if (site->return_address == return_address && site->inner == inner && is_still_loaded(site))
            return site;
    }
}

struct site *site_of(uintptr_t return_address, const struct moment_of_return *moment) {
    struct site *site = find_site(NULL, return_address);
    for (uint64_t caller; site && place_value(&site->uses, site->uses.next_caller, moment, &caller);)
        site = find_site(site, caller);
    return site;
}

static __attribute__((noinline)) uint32_t learn_name(const struct site *site) {
    KEEP_ERRNO;
    char text[MOST_CALLERS * sizeof " 0123456789abcdef"] = "";
    size_t depth = 1;
    for (const struct site *link = site->inner; link; link = link->inner)
        depth++;
    size_t shown = depth - site->uses.wrappers, length = 0;
    for (const struct site *link = site; link && shown--; link = link->inner)
        length += (size_t)snprintf(text + length, sizeof text - length, "%s%" PRIxPTR, length ? " " : "",
                                   link->return_address);
    if (site->is_in_python)
        whyslow_complain_(WHYSLOW_PYTHON_TIMER_);
    return whyslow_find_name_(whyslow_thread_1_.shared, text, WHYSLOW_TIMER_);
}

uint32_t site_name(struct site *site) {
    if (!WHYSLOW_LOAD_(site->name))
        WHYSLOW_STORE_(site->name, learn_name(site));
    if (!agent.has_named_addresses)
        agent.has_named_addresses = true;
    return WHYSLOW_LOAD_(site->name);
}
