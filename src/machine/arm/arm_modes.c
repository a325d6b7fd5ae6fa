/* Tells ARM code from Thumb, and finds the call before an address in either. */
#include "machine/arm/arm_flow.h"

static uint32_t word_in(struct span bytes, size_t at) {
    struct cursor cursor = cursor_at(bytes, at);
    return cursor_u32(&cursor);
}

/* Most ARM instructions start with "always", which in Thumb is a jump or the start of a wide instruction.
 * Others are branches, or come in runs with one condition and its opposite. Small numbers are constants. */
static int evidence_for_arm(struct span bytes, size_t at) {
    uint32_t word = word_in(bytes, at), top = word >> 24;
    if (top >= 0xe0 && top < 0xf0)
        return top < 0xe8 ? 3 : 0;
    if ((top >= 0xf2 && top <= 0xf4) || (top < 0xe0 && (top & 0xe) == 0xa) || !top || top == 0xff)
        return 0;
    bool is_in_run = word >> 29 == word_in(bytes, at - 4) >> 29 || word >> 29 == word_in(bytes, at + 4) >> 29;
    return top >= 0xf0 ? -3 : is_in_run ? -1 : -2;
}

static bool is_arm_return(uint32_t word) {
    return word == 0xe12fff1e || (word & 0xfffff000) == 0xe8bd8000 || word == 0xe49df004;
}

static bool has_thumb_return(uint32_t word) {
    return word >> 16 == 0x4770 || (uint16_t)word == 0x4770;
}

/* The next function may be of the other kind, so a return ends the search. */
bool looks_like_thumb(struct span bytes, size_t at, uint64_t address, size_t reach) {
    enum { DECISIVE = 12, THUMB_SYSTEM_CALL = 0xdf00 };
    if (address % 4 || word_in(bytes, at - 4) >> 16 == THUMB_SYSTEM_CALL)
        return true;
    int evidence = 0;
    for (size_t ahead = at; ahead + 4 <= bytes.size && ahead - at < reach && abs(evidence) < DECISIVE;
         ahead += 4) {
        uint32_t word = word_in(bytes, ahead);
        bool is_push = (word & 0xfffff000) == 0xe92d4000;
        evidence += is_arm_return(word) || (is_push && ahead == at)      ? DECISIVE
                    : has_thumb_return(word) && word >> 28 != ARM_ALWAYS ? -DECISIVE
                                                                         : evidence_for_arm(bytes, ahead);
        if (is_arm_return(word) || has_thumb_return(word))
            break;
    }
    for (size_t behind = 4; behind <= LESSER(at, reach) && abs(evidence) < DECISIVE; behind += 4) {
        uint32_t word = word_in(bytes, at - behind);
        if (is_arm_return(word) || has_thumb_return(word))
            break;
        evidence += evidence_for_arm(bytes, at - behind);
    }
    /* Failing that, neighbours are mostly of one kind. */
    int around = 0;
    for (size_t near = at - LESSER(at, reach); abs(evidence) < DECISIVE && near < at + reach; near += 4)
        around += evidence_for_arm(bytes, near);
    evidence += around / 4;
    return evidence <= 0;
}

enum call_kind arm_call_before(const struct arch *arch, struct span bytes, uint64_t end_address,
                               uint64_t *target) {
    bool is_thumb = arch->id == ARCH_ARM && end_address & 1;
    for (size_t size = is_thumb ? 2 : 4; size <= LESSER(bytes.size, is_thumb || arch->id != ARCH_ARM ? 4 : 8);
         size *= 2) {
        struct instruction call = (is_thumb               ? thumb_decode
                                   : arch->id == ARCH_ARM ? arm_decode
                                                          : aarch64_decode)(
            span_from(bytes, bytes.size - size), end_address - size);
        if (call.flow == FLOW_CALL && call.size == size)
            return (*target = call.target) ? CALL_DIRECT : CALL_INDIRECT;
    }
    return CALL_NONE;
}
