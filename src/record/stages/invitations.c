#include "record/stages/invitations.h"

#include "base/clock.h"
#include "record/stages/stage_memory.h"

#define LOOKING_INTERVAL (100 * MILLISECOND)

void invitations_on_module(void *context, pid_t pid, const struct recorded_module *module, uint64_t bias) {
    struct invitations *invitations = context;
    const struct elf_section *section =
        module->can_unwind ? elf_section_named(&module->file.image, WHYSLOW_SECTION_) : NULL;
    /* Each file that includes the header leaves a copy. Linkers take the first. */
    if (!section || section->size < sizeof(struct whyslow_switch_))
        return;
    ARRAY_EACH (known, invitations->pending)
        if (known->pid == pid && known->address == section->address + bias)
            return;
    ARRAY_PUSH(invitations->pending, (struct header_switch){pid, section->address + bias, now_ns()});
    invitations->due_ns = 0;
}

/* Such modules mostly share the first one's switch, and leave their own untouched. */
static bool were_loaded_together(const struct header_switch *one, const struct header_switch *other) {
    return one->pid == other->pid && one->seen_at_ns < other->seen_at_ns + LOOKING_INTERVAL;
}

/* A module connects as it is loaded, so only the user at that time matters. */
static void check_user(const struct invitations *invitations, struct header_switch *place) {
    place->is_out_of_reach =
        !were_loaded_together(place, &invitations->last_connected) && process_is_of_other_user(place->pid);
    place->was_checked = true;
}

static void on_connected(struct invitations *invitations, const struct header_switch *connected) {
    invitations->last_connected = *connected;
    ARRAY_EACH (place, invitations->pending)
        place->is_out_of_reach &= !were_loaded_together(place, connected);
}

void invitations_on_block(struct invitations *invitations, pid_t pid) {
    /* Otherwise we know which switch that came of, and it says nothing of those loaded later. */
    if (invitations->last_connected.pid != pid)
        on_connected(invitations, &(struct header_switch){pid, .seen_at_ns = now_ns()});
}

/* Returns whether to look again. A library's data is mapped a moment after its code. */
static bool invite(struct invitations *invitations, struct header_switch *place) {
    struct whyslow_switch_ found = {0}, ours = {WHYSLOW_MAGIC_, WHYSLOW_UNDECIDED_};
    snprintf(ours.invitation, sizeof ours.invitation, "%s", invitations->path);
    if (!place->was_checked)
        check_user(invitations, place);
    if (process_read(place->pid, place->address, &found, sizeof found) < sizeof found ||
        found.magic != WHYSLOW_MAGIC_)
        return now_ns() < place->seen_at_ns + SECOND;
    bool has_ours = !memcmp(found.invitation, ours.invitation, sizeof ours.invitation);
    if (found.mode == WHYSLOW_ON_ && (has_ours || !invitations->is_attached)) {
        on_connected(invitations, place);
        return false;
    }
    if (has_ours && (found.mode == WHYSLOW_UNDECIDED_ || place->was_retried)) {
        invitations->was_refused |= found.mode != WHYSLOW_UNDECIDED_;
        return found.mode == WHYSLOW_UNDECIDED_;
    }
    if (!process_write(place->pid, place->address + offsetof(struct whyslow_switch_, invitation),
                       ours.invitation, sizeof ours.invitation))
        return now_ns() < place->seen_at_ns + SECOND;
    if (found.mode != WHYSLOW_UNDECIDED_) {
        process_write(place->pid, place->address + offsetof(struct whyslow_switch_, mode), &ours.mode,
                      sizeof ours.mode);
        invitations->was_late |= !invitations->is_attached;
        place->was_retried = true;
    }
    return true;
}

void invitations_send(struct invitations *invitations) {
    if (!invitations->pending.count || now_ns() < invitations->due_ns)
        return;
    size_t kept = 0;
    ARRAY_EACH (place, invitations->pending) {
        if (invite(invitations, place))
            invitations->pending.items[kept++] = *place;
        else
            invitations->was_refused |= place->is_out_of_reach;
    }
    invitations->pending.count = kept;
    invitations->due_ns = now_ns() + LOOKING_INTERVAL;
}

bool invitations_were_refused(const struct invitations *invitations) {
    ARRAY_EACH (place, invitations->pending)
        if (place->is_out_of_reach)
            return true;
    return invitations->was_refused;
}
