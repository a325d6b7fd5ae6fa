#include "agent/opencv/uses.h"

#include <sys/mman.h>

enum { PATH_STEPS = 400, CALLEE_STEPS = 48, MOST_PATHS = 128, MOST_STORES = 64, MOST_VISITS = 256 };
enum { DRAFT_PLACES = 256 - FIXED_PLACES, DRAFT_USES = 64, WORD = 8 };

/* place + offset + added - taken. A value keeps its place when it is converted or scaled. */
struct value {
    int64_t offset;
    uint8_t place, added, taken;
};

struct store {
    struct value address, value;
};

struct path {
    uintptr_t address, called_from; /* the latter is 0 unless this is a look into a callee */
    struct value registers[STEP_REGISTERS], top_at_call;
    struct store stores[MOST_STORES];
    unsigned store_count, steps_left, caller, calls, calls_in_callees, wrappers;
    uint8_t branch;
    bool has_kept_reading; /* outside the stack */
    bool may_be_astray;    /* its addresses may not be the program's, after a store or a conversion */
};

struct search {
    const struct caller *callers;
    size_t caller_count, path_count, visit_count, place_count, use_count;
    struct place places[DRAFT_PLACES];
    struct use uses[DRAFT_USES];
    uintptr_t visits[MOST_VISITS][2];
    uint8_t branch_count, next_caller, wrappers;
    struct path paths[MOST_PATHS];
};

static const struct value unknown = {0};

static bool is_plain(struct value value) {
    return value.place && !value.added && !value.taken;
}

static struct value intern(struct search *search, struct place place) {
    size_t i = 0;
    for (; i < search->place_count; i++) {
        const struct place *known = &search->places[i];
        if (known->offset == place.offset && known->base == place.base && known->index == place.index &&
            known->scale == place.scale && known->is_load == place.is_load)
            break;
    }
    if (i == DRAFT_PLACES)
        return unknown;
    if (i == search->place_count)
        search->places[search->place_count++] = place;
    return (struct value){.place = (uint8_t)(FIXED_PLACES + i)};
}

static struct value moved(struct value value, uint64_t distance) {
    value.offset = (int64_t)((uint64_t)value.offset + distance);
    return value;
}

static struct value sum(struct search *search, struct value base, struct value index, uint8_t scale) {
    if (index.place == PLACE_ZERO && is_plain(index))
        return moved(base, (uint64_t)index.offset * scale);
    if (base.place == PLACE_ZERO && is_plain(base) && scale == 1)
        return moved(index, (uint64_t)base.offset);
    if (!is_plain(base) || !is_plain(index))
        return unknown;
    return moved(intern(search, (struct place){0, base.place, index.place, scale}),
                 (uint64_t)base.offset + (uint64_t)index.offset * scale);
}

static void note_use(struct search *search, const struct path *path, struct use use) {
    if (!use.start || !use.end || use.start == use.end || search->use_count == DRAFT_USES)
        return;
    for (const struct use *known = search->uses; known < search->uses + search->use_count; known++)
        if (known->kind == use.kind && known->start == use.start && known->end == use.end)
            return;
    use.branch = path->branch;
    search->uses[search->use_count++] = use;
}

/* Compilers turn `total += end - start` into (total + end) - start, or (total - start) + end. */
static struct value add(struct search *search, const struct path *path, struct value left,
                        struct value right) {
    if (left.place != PLACE_NEW_READING && right.place != PLACE_NEW_READING)
        return sum(search, left, right, 1);
    struct value reading = left.place == PLACE_NEW_READING ? left : right,
                 other = left.place == PLACE_NEW_READING ? right : left;
    if (!is_plain(reading) || !other.place)
        return unknown;
    if (other.taken) {
        note_use(search, path, (struct use){USE_DIFFERENCE, other.taken, PLACE_NEW_READING, other.place});
        return unknown;
    }
    if (other.place != PLACE_ZERO)
        note_use(search, path, (struct use){USE_CREDIT, other.place, PLACE_NEW_READING});
    return (struct value){.place = PLACE_NEW_READING, .added = other.place};
}

static struct value subtract(struct search *search, const struct path *path, struct value left,
                             struct value right, bool is_double) {
    if (!is_plain(right) || !left.place || left.taken)
        return unknown;
    if (right.place == PLACE_ZERO)
        return moved(left, -(uint64_t)right.offset);
    if (right.place == PLACE_NEW_READING) {
        note_use(search, path,
                 (struct use){USE_DEBIT, left.place, PLACE_NEW_READING, .is_double = is_double});
        return unknown;
    }
    if (left.place != PLACE_ZERO)
        note_use(search, path, (struct use){USE_DIFFERENCE, right.place, left.place, left.added});
    return left.place == PLACE_NEW_READING ? unknown
                                           : (struct value){.place = left.place, .taken = right.place};
}

static struct value scale(struct value left, struct value right) {
    struct value kept = right.place == PLACE_NEW_READING ? right : left;
    return is_plain(kept) && kept.place != PLACE_ZERO ? kept : unknown;
}

static struct value address_of(struct search *search, const struct path *path, struct operand operand) {
    if (operand.kind != OPERAND_MEMORY)
        return unknown;
    struct value address =
        operand.base == ABSENT_REGISTER ? (struct value){.place = PLACE_ZERO} : path->registers[operand.base];
    if (operand.index != ABSENT_REGISTER)
        address = operand.scale == 1 ? add(search, path, address, path->registers[operand.index])
                                     : sum(search, address, path->registers[operand.index], operand.scale);
    if (operand.is_thread_local)
        address = sum(search, address, (struct value){.place = PLACE_THREAD}, 1);
    return moved(address, (uint64_t)operand.number);
}

static struct store *store_at(struct path *path, struct value address) {
    struct store *store = path->stores;
    while (store < path->stores + path->store_count &&
           (store->address.place != address.place || store->address.offset != address.offset))
        store++;
    return store;
}

static struct value load(struct search *search, struct path *path, struct value address) {
    if (!is_plain(address))
        return unknown;
    const struct store *store = store_at(path, address);
    if (store < path->stores + path->store_count)
        return store->value;
    return intern(search,
                  (struct place){address.offset, address.place, .is_load = true,
                                 .is_readable = !path->branch && !path->calls && !path->may_be_astray});
}

static void store(struct path *path, struct value address, struct value value) {
    path->may_be_astray |= value.place != PLACE_NEW_READING;
    /* The frame register may point to an object instead, whose members lie above it. */
    bool is_local = address.place == path->registers[STACK_REGISTER].place ||
                    (address.place == path->registers[FRAME_REGISTER].place && address.offset < 0);
    path->has_kept_reading |= value.place == PLACE_NEW_READING && !is_local;
    if (!is_plain(address))
        return;
    struct store *slot = store_at(path, address);
    if (slot == path->stores + MOST_STORES) {
        path->steps_left = 0;
        return;
    }
    path->store_count += slot == path->stores + path->store_count;
    *slot = (struct store){address, value};
}

static struct value value_of(struct search *search, struct path *path, struct operand operand) {
    return operand.kind == OPERAND_REGISTER   ? path->registers[operand.base]
           : operand.kind == OPERAND_CONSTANT ? (struct value){operand.number, PLACE_ZERO}
                                              : load(search, path, address_of(search, path, operand));
}

static void push(struct path *path, struct value value) {
    struct value *top = &path->registers[STACK_REGISTER];
    store(path, *top = moved(*top, (uint64_t)-WORD), value);
}

static struct value pop(struct search *search, struct path *path) {
    struct value *top = &path->registers[STACK_REGISTER], value = load(search, path, *top);
    *top = moved(*top, WORD);
    return value;
}

static void assign(struct search *search, struct path *path, const struct step *step, struct value value) {
    if (step->to.kind == OPERAND_REGISTER) {
        path->registers[step->to.base] = value;
        return;
    }
    struct value address = address_of(search, path, step->to);
    for (uint64_t word = 0; word <= step->more_words; word++)
        store(path, moved(address, word * WORD), word ? unknown : value);
}

static void spoil_registers(struct path *path, uint32_t which) {
    for (unsigned i = 0; i < STEP_REGISTERS; i++)
        if (which >> i & 1)
            path->registers[i] = unknown;
}

static bool is_first_visit(struct search *search, const struct path *path, uintptr_t address) {
    for (size_t i = 0; i < search->visit_count; i++)
        if (search->visits[i][0] == address && search->visits[i][1] == path->called_from)
            return false;
    if (search->visit_count == MOST_VISITS)
        return false;
    search->visits[search->visit_count][0] = address;
    search->visits[search->visit_count++][1] = path->called_from;
    return true;
}

static struct path *split_off(struct search *search, const struct path *path, uintptr_t address) {
    if (search->path_count == MOST_PATHS)
        return NULL;
    struct path *other = &search->paths[search->path_count++];
    *other = *path;
    other->address = address;
    return other;
}

static void follow_branch(struct search *search, struct path *path, const struct step *step) {
    uintptr_t ways[] = {step->next, step->target};
    for (size_t i = 0; i < 2; i++) {
        struct path *way = is_first_visit(search, path, ways[i]) ? split_off(search, path, ways[i]) : NULL;
        if (way)
            way->branch = ++search->branch_count;
    }
    path->steps_left = 0;
}

/* A callee may subtract its arguments. It is taken to leave the caller's readings where they are. */
static void follow_call(struct search *search, struct path *path, const struct step *step) {
    struct path *callee = step->target && !path->called_from ? split_off(search, path, step->target) : NULL;
    if (callee) {
        callee->called_from = step->next;
        callee->steps_left = CALLEE_STEPS;
        push(callee, unknown);
    }
    path->calls++;
    path->top_at_call = path->registers[STACK_REGISTER];
    spoil_registers(path, ~(uint32_t)KEPT_BY_CALLS);
}

static void follow_return(struct search *search, struct path *path) {
    bool returns_reading = path->registers[RESULT_REGISTER].place == PLACE_NEW_READING ||
                           path->registers[FLOAT_RESULT_REGISTER].place == PLACE_NEW_READING;
    /* After a call that never returns comes another function, whose `ret` finds the stack as it was at that
     * call. One call is allowed for the sake of -finstrument-functions. */
    struct value top = path->registers[STACK_REGISTER];
    bool has_left_frame = top.place != path->top_at_call.place || top.offset != path->top_at_call.offset;
    bool is_ours = !path->called_from && (path->calls == path->calls_in_callees || returns_reading ||
                                          (path->calls == path->calls_in_callees + 1 && has_left_frame));
    struct value return_address = pop(search, path);
    if (is_ours && path->caller + 1 < search->caller_count) {
        path->wrappers += path->wrappers == path->caller && returns_reading && !path->has_kept_reading;
        search->wrappers = search->wrappers > path->wrappers ? search->wrappers : (uint8_t)path->wrappers;
        path->calls_in_callees = path->calls;
        path->address = search->callers[++path->caller].return_address;
        return;
    }
    if (is_ours && !search->next_caller && is_plain(return_address))
        search->next_caller = return_address.place;
    path->steps_left = 0;
}

static void follow_step(struct search *search, struct path *path, const struct step *step) {
    bool reads = step->action == ACTION_COPY || step->action == ACTION_PUSH,
         combines =
             step->action == ACTION_ADD || step->action == ACTION_SUBTRACT || step->action == ACTION_SCALE;
    struct value left = combines ? value_of(search, path, step->left) : unknown,
                 from = reads || combines ? value_of(search, path, step->from) : unknown;
    path->address = step->action == ACTION_JUMP ? step->target : step->next;
    path->may_be_astray |= reads && step->is_double;
    spoil_registers(path, step->also_spoiled);
    switch (step->action) {
    case ACTION_STOP:
        path->steps_left = 0;
        break;
    case ACTION_SPOIL:
    case ACTION_COPY:
        assign(search, path, step, from);
        break;
    case ACTION_ADDRESS:
        assign(search, path, step, address_of(search, path, step->from));
        break;
    case ACTION_ADD:
        assign(search, path, step, add(search, path, left, from));
        break;
    case ACTION_SUBTRACT:
        assign(search, path, step, subtract(search, path, left, from, step->is_double));
        break;
    case ACTION_SCALE:
        assign(search, path, step, scale(left, from));
        break;
    case ACTION_PUSH:
        push(path, from);
        break;
    case ACTION_POP:
        assign(search, path, step, pop(search, path));
        break;
    case ACTION_LEAVE:
        path->registers[STACK_REGISTER] = path->registers[FRAME_REGISTER];
        path->registers[FRAME_REGISTER] = pop(search, path);
        break;
    case ACTION_CALL:
        follow_call(search, path, step);
        break;
    case ACTION_BRANCH:
        follow_branch(search, path, step);
        break;
    case ACTION_RETURN:
        follow_return(search, path);
        break;
    case ACTION_JUMP:
    case ACTION_NONE:
        break;
    }
}

static void follow_path(struct search *search, struct path *path) {
    while (path->steps_left) {
        const struct loaded_code *code = &search->callers[path->caller].code;
        /* The rest of the last page can be read too, and a small library's last function needs that. */
        if (path->address < code->start || path->address >= code->end ||
            path->address + LONGEST_STEP > ((code->end - 1) | 0xfff))
            return;
        path->steps_left--;
        struct step step = step_at(path->address);
        follow_step(search, path, &step);
    }
}

/* Copies a place from the draft, with those that it needs. */
// NOLINTNEXTLINE(misc-no-recursion)
static uint8_t keep_place(const struct search *search, uint8_t place, uint8_t *kept_as, struct uses *uses) {
    if (place < FIXED_PLACES || kept_as[place])
        return place < FIXED_PLACES ? place : kept_as[place];
    struct place parts = search->places[place - FIXED_PLACES];
    parts.base = keep_place(search, parts.base, kept_as, uses);
    parts.index = keep_place(search, parts.index, kept_as, uses);
    if (uses->place_count == MOST_PLACES)
        return PLACE_UNKNOWN;
    uses->places[uses->place_count] = parts;
    return kept_as[place] = (uint8_t)(FIXED_PLACES + uses->place_count++);
}

static void keep_uses(const struct search *search, struct uses *uses) {
    uint8_t kept_as[FIXED_PLACES + DRAFT_PLACES] = {0};
    uses->wrappers = search->wrappers;
    uses->next_caller = keep_place(search, search->next_caller, kept_as, uses);
    /* Those of the new reading go first, since most others have nothing to do with time. */
    for (int wants_new = 1; wants_new >= 0; wants_new--) {
        for (size_t i = 0; i < search->use_count && uses->count < MOST_USES; i++) {
            struct use use = search->uses[i];
            if ((use.end == PLACE_NEW_READING) != wants_new)
                continue;
            uses->ends_a_timer |= wants_new && use.kind == USE_DIFFERENCE;
            use.added = keep_place(search, use.added, kept_as, uses);
            use.start = keep_place(search, use.start, kept_as, uses);
            use.end = keep_place(search, use.end, kept_as, uses);
            uses->list[uses->count++] = use;
        }
    }
    if (uses->ends_a_timer)
        uses->next_caller = PLACE_UNKNOWN;
}

void uses_find(const struct caller *callers, size_t caller_count, struct uses *uses) {
    *uses = (struct uses){0};
    struct search *search =
        mmap(NULL, sizeof *search, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (search == MAP_FAILED)
        return;
    search->callers = callers;
    search->caller_count = caller_count;
    struct path *first = &search->paths[search->path_count++];
    first->address = callers->return_address;
    first->steps_left = PATH_STEPS;
    for (unsigned i = 0; i < GENERAL_REGISTERS; i++)
        first->registers[i].place = KEPT_BY_CALLS >> i & 1 ? (uint8_t)(PLACE_REGISTERS + i) : PLACE_UNKNOWN;
    first->registers[RESULT_REGISTER].place = PLACE_NEW_READING;
    for (size_t i = 0; i < search->path_count; i++)
        follow_path(search, &search->paths[i]);
    keep_uses(search, uses);
    munmap(search, sizeof *search);
}
