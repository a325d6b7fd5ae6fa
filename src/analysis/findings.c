/* Gathers charges into suspicions, and turns the large ones into ranked findings. */
#include "analysis/analysis.h"
#include "analysis/causes/causes.h"
#include "analysis/merged_lines.h"
#include "base/text.h"

#define LEAST_SHARE 0.03
#define STANDS_ALONE 0.05 /* a smaller suspicion joins the largest of its cause */
#define OUTRANKS_WORK 0.2 /* the share from which a specific cause comes before plain work */
#define LEAST_WALL_S 0.004
#define MOST_OF_IT 0.7
enum { FEWEST_SAMPLES = 8 };

static bool is_users_stage(const struct profile_stage *stage) {
    return stage->source < SOURCE_REGION || stage->source == SOURCE_WANTED;
}

/* As a timer around everything does. */
static bool spans_the_run(const struct profile *profile, const struct profile_stage *stage) {
    return stage->source == SOURCE_TIMER && stage->times.calls == 1 &&
           stage->wall_s > 0.8 * profile->run.whole_wall_s;
}

uint32_t stage_to_blame(const struct profile *profile, uint32_t context) {
    EACH_LINK (link, profile, context) {
        const struct profile_stage *stage = &profile->stages.items[link->stage];
        if (is_users_stage(stage) && !spans_the_run(profile, stage))
            return link->stage;
    }
    uint32_t stage = 0;
    EACH_LINK (link, profile, context) {
        const struct profile_stage *each = &profile->stages.items[link->stage];
        bool is_better = !stage || (each->source != SOURCE_PHASE && !spans_the_run(profile, each));
        stage = each->source != SOURCE_FRAME && is_better ? link->stage : stage;
    }
    return stage;
}

void add_cause_time(struct profile *profile, uint32_t context, enum cause cause, double wall_s) {
    profile->run.cause_s[cause] += wall_s;
    EACH_LINK (link, profile, context)
        profile->stages.items[link->stage].cause_s[cause] += wall_s;
}

struct suspicion *add_charge(struct inquiry *inquiry, const struct profile_sample *sample, enum cause cause,
                             uint64_t key, double wall_s, double saving_s) {
    ARRAY_EXTEND(inquiry->suspicions, 1);
    ARRAY_EXTEND(inquiry->charges, 1);
    key = hash_pair(cause, key);
    uint32_t id = map_id(&inquiry->suspicion_ids, key);
    if (!id) {
        map_put_id(&inquiry->suspicion_ids, key, id = (uint32_t)inquiry->suspicions.count);
        ARRAY_PUSH(inquiry->suspicions, (struct suspicion){cause});
    }
    uint32_t index = (uint32_t)(sample - inquiry->profile->samples.items), spot = inquiry->clues[index].spot;
    key = hash_pair(key_pair(id, sample->context), key_pair(sample->node, spot));
    if (!map_id(&inquiry->charge_ids, key)) {
        map_put_id(&inquiry->charge_ids, key, (uint32_t)inquiry->charges.count);
        uint32_t place = place_in_script(inquiry, sample->node, cause);
        place = place ? place : inquiry->errands[sample->node].place;
        ARRAY_PUSH(inquiry->charges,
                   (struct charge){id, place ? place : sample->node,
                                   stage_to_blame(inquiry->profile, sample->context), index});
    }
    struct charge *charge = &inquiry->charges.items[map_id(&inquiry->charge_ids, key)];
    bool only_waits_behind =
        inquiry->spots.items[spot].cause == cause && !inquiry->spots.items[spot].is_guilty;
    add_cause_time(inquiry->profile, sample->context, cause, wall_s);
    charge->wall_s += wall_s;
    charge->pull += only_waits_behind ? wall_s / 1000 : wall_s;
    struct suspicion *suspicion = &inquiry->suspicions.items[id];
    suspicion->wall_s += wall_s;
    suspicion->saving_s += saving_s;
    suspicion->cpu_s += sample->cpu_s;
    suspicion->samples += is_running(sample) ? 1 : FEWEST_SAMPLES; /* a wait is measured, not sampled */
    return suspicion;
}

static void gather_small_ones(struct inquiry *inquiry) {
    struct suspicion *largest[CAUSE_COUNT] = {0};
    ARRAY_EACH (suspicion, inquiry->suspicions)
        if (!largest[suspicion->cause] || suspicion->wall_s > largest[suspicion->cause]->wall_s)
            largest[suspicion->cause] = suspicion;
    double alone_s = STANDS_ALONE * inquiry->profile->run.wall_s;
    bool gathers[CAUSE_COUNT];
    /* Plain work is everywhere, so it is gathered only if it is nowhere in particular. */
    for (enum cause cause = 0; cause < CAUSE_COUNT; cause++)
        gathers[cause] = cause_kinds[cause].is_gathered && largest[cause] &&
                         (!is_plain_work(cause) || largest[cause]->wall_s < alone_s);
    ARRAY_EACH (suspicion, inquiry->suspicions) {
        struct suspicion *host = largest[suspicion->cause];
        if (!gathers[suspicion->cause] || suspicion == host || suspicion->wall_s >= alone_s)
            continue;
        host->wall_s += suspicion->wall_s;
        host->saving_s += suspicion->saving_s;
        host->cpu_s += suspicion->cpu_s;
        host->samples += suspicion->samples;
        host->weighted_threads += suspicion->weighted_threads;
        host->weighted_cpus += suspicion->weighted_cpus;
        for (enum pages pages = 0; pages < PAGES_COUNT; pages++)
            host->pages_s[pages] += suspicion->pages_s[pages];
        suspicion->merged_into = (uint32_t)(host - inquiry->suspicions.items);
    }
}

enum level { BY_LINE, BY_USER_LINE, BY_CALLERS, BY_STAGE, BY_CHARGE, LEVEL_COUNT };

static uint32_t part_at(const struct inquiry *inquiry, const struct charge *charge, enum level level) {
    const struct profile_node *nodes = inquiry->profile->nodes.items;
    const uint32_t parts[] = {nodes[charge->place].line, nodes[inquiry->facts[charge->place].user].line,
                              charge->place, charge->stage, (uint32_t)(charge - inquiry->charges.items)};
    return parts[level];
}

/* The costliest line, then that line's costliest callers, and so on. A pool thread's stack does not show
 * what the program asked for, so one that does is preferred. */
static const struct charge *typical_charge(const struct inquiry *inquiry, uint32_t suspicion) {
    ARRAY(const struct charge *) left = {0};
    ARRAY_EACH (charge, inquiry->charges)
        if (charge->suspicion == suspicion)
            ARRAY_PUSH(left, charge);
    for (enum level level = 0; level < LEVEL_COUNT; level++) {
        AUTO_MAP positions = {0};
        AUTO_FREE double *sums = NEW_ARRAY(double, left.count + 1);
        uint32_t best = 0, best_position = 0;
        ARRAY_EACH (each, left) {
            uint32_t part = part_at(inquiry, *each, level);
            if (!map_id(&positions, part))
                map_put_id(&positions, part, (uint32_t)positions.count + 1);
            uint32_t position = map_id(&positions, part);
            sums[position] += (*each)->pull / (part ? 1 : 1000);
            if (!best_position || sums[position] > sums[best_position]) {
                best = part;
                best_position = position;
            }
        }
        size_t kept = 0;
        ARRAY_EACH (each, left)
            if (part_at(inquiry, *each, level) == best)
                left.items[kept++] = *each;
        left.count = kept;
    }
    const struct charge *typical = left.count ? left.items[0] : NULL;
    ARRAY_FREE(left);
    return typical;
}

static void name_subject(struct wording *wording) {
    const struct profile *profile = wording->inquiry->profile;
    const struct profile_finding *finding = wording->finding;
    const struct stack_facts *facts = &wording->inquiry->facts[finding->node];
    const struct profile_function *function =
        &profile->functions
             .items[node_function(profile, facts->library_call ? facts->library_call : finding->node)];
    wording->is_in_library = facts->role != ROLE_USER || function->kind != FUNCTION_KIND_NAMED;
    wording->subject = function->name;
    uint32_t stage = profile->contexts.items[wording->sample->context].stage;
    if (wording->is_in_library && stage && *profile->stages.items[stage].name != '[' &&
        (facts->role != ROLE_USER && (!facts->library_call || function->kind != FUNCTION_KIND_NAMED)))
        wording->subject = profile->stages.items[stage].name;
    const struct stack_errand *errand = &wording->inquiry->errands[wording->sample->node];
    const struct profile_function *first = &profile->functions.items[errand->first];
    wording->errand = errand->errand && first->kind == FUNCTION_KIND_NAMED ? first->name : "";
}

static double share_here(const struct wording *wording, uint32_t id) {
    const struct inquiry *inquiry = wording->inquiry;
    uint32_t function = node_function(inquiry->profile, wording->finding->node);
    uint32_t call = node_function(inquiry->profile, inquiry->facts[wording->finding->node].library_call);
    bool is_of_library = inquiry->facts[wording->finding->node].role != ROLE_USER;
    double here_s = 0;
    ARRAY_EACH (charge, inquiry->charges) {
        bool is_own = charge->suspicion == id;
        if (is_charged_to(inquiry, charge, id) &&
            ((is_own && is_of_library) || node_function(inquiry->profile, charge->place) == function ||
             (call && node_function(inquiry->profile, inquiry->facts[charge->place].library_call) == call)))
            here_s += charge->wall_s;
    }
    return LESSER(here_s / wording->suspicion->wall_s, 1);
}

static double share_in_stage(const struct wording *wording, uint32_t id) {
    const struct inquiry *inquiry = wording->inquiry;
    double there_s = 0;
    ARRAY_EACH (charge, inquiry->charges)
        if (charge->stage == wording->finding->stage && is_charged_to(inquiry, charge, id))
            there_s += charge->wall_s;
    return there_s / wording->suspicion->wall_s;
}

/* A cause that is spread over many functions or stages is not pinned on the largest of them. */
static void describe(struct wording *wording, uint32_t id) {
    const struct profile *profile = wording->inquiry->profile;
    const struct profile_function *function =
        &profile->functions.items[node_function(profile, wording->finding->node)];
    enum cause cause = wording->suspicion->cause;
    bool is_of_whole_program = cause == CAUSE_UNOPTIMIZED_BUILD || cause == CAUSE_INSTRUMENTATION ||
                               cause == CAUSE_OVERSUBSCRIPTION || cause == CAUSE_WARM_UP ||
                               cause == CAUSE_SOFT_FLOAT;
    double share = share_here(wording, id);
    const char *largest = wording->subject;
    const struct profile_module *module = &profile->modules.items[function->module];
    AUTO_FREE char *everywhere =
        format_text("Code all over %s", module->is_python ? "the program" : module->name);
    wording->is_spread = share < 0.3 && !is_of_whole_program;
    wording->subject = wording->is_spread ? everywhere : largest;
    if (!describe_in_script(wording)) {
        cause_kinds[cause].describe(wording);
        advise_script(wording);
    }
    wording->subject = largest;
    add_evidence(wording, "share_here", share);
    const struct profile_stage *stage = &profile->stages.items[wording->finding->stage];
    double stage_share = share_in_stage(wording, id);
    wording->finding->is_partly_in_stage = wording->finding->stage && stage->source != SOURCE_PHASE &&
                                           stage_share < MOST_OF_IT && cause != CAUSE_WARM_UP;
    if (share < MOST_OF_IT && !is_of_whole_program)
        buffer_format(&wording->explanation,
                      " %s of that time is in %.100s, and the rest is spread over other functions.",
                      percent_figure(share).text, largest);
    else if (wording->finding->is_partly_in_stage && !is_of_whole_program)
        buffer_format(&wording->explanation,
                      " %s of that time is in %.100s, and the rest is in other stages.",
                      percent_figure(stage_share).text, stage->name);
    else if (function->kind == FUNCTION_KIND_NAMED && function->name != largest && !is_of_whole_program)
        buffer_format(&wording->explanation, " The largest part is in %.100s.", function->name);
}

static void add_counters(struct wording *wording) {
    const struct profile *profile = wording->inquiry->profile;
    uint32_t function = node_function(profile, wording->sample->node);
    double per_cycle = wording->sample->state == STATE_USER ? instructions_per_cycle(profile, function) : 0;
    if (per_cycle > 0) {
        add_evidence(wording, "ipc", per_cycle);
        buffer_format(&wording->explanation, " It runs %.2f instructions a cycle.", per_cycle);
    }
    bool is_of_memory = cause_kinds[wording->finding->cause].activity == ACTIVITY_MEMORY;
    ARRAY_EACH (event, profile->events) {
        if (strcmp(event->name, is_of_memory ? "cache-misses" : "branch-misses") != 0 ||
            wording->sample->state != STATE_USER)
            continue;
        add_evidence(wording, is_of_memory ? "cache_misses" : "branch_misses",
                     event->functions[function].self);
        buffer_format(&wording->explanation, " The counters show %s %s there.",
                      count_figure(event->functions[function].self).text, event->name);
    }
}

void publish_finding(struct profile *profile, struct wording *wording) {
    struct profile_finding *finding = wording->finding;
    finding->headline = profile_text(profile, buffer_text(&wording->headline));
    finding->explanation = profile_text(profile, buffer_text(&wording->explanation));
    finding->advice = profile_text(profile, buffer_text(&wording->advice));
    ARRAY_PUSH(profile->findings, *finding);
    buffer_deinit(&wording->headline);
    buffer_deinit(&wording->explanation);
    buffer_deinit(&wording->advice);
}

static void add_finding(struct inquiry *inquiry, uint32_t id) {
    struct profile *profile = inquiry->profile;
    const struct suspicion *suspicion = &inquiry->suspicions.items[id];
    const struct charge *charge = typical_charge(inquiry, id);
    const struct profile_line *line = &profile->lines.items[profile->nodes.items[charge->place].line];
    struct profile_finding finding = {suspicion->cause,
                                      cause_kinds[suspicion->cause].name,
                                      LESSER(suspicion->wall_s / profile->run.wall_s, 1),
                                      suspicion->saving_s,
                                      charge->place,
                                      inquiry->facts[charge->place].user,
                                      charge->stage,
                                      line->number,
                                      line->source};
    const struct spot *spot = &inquiry->spots.items[inquiry->clues[charge->sample].spot];
    struct wording wording = {inquiry,
                              suspicion,
                              &profile->samples.items[charge->sample],
                              spot,
                              &inquiry->loops.items[spot->loop],
                              .finding = &finding};
    finding.is_in_instructions = spot->studied && !inquiry->errands[wording.sample->node].errand &&
                                 inquiry->facts[charge->place].script != charge->place;
    name_subject(&wording);
    describe(&wording, id);
    if (spot->cause == suspicion->cause && wording.sample->node == finding.node)
        unmerge_lines(&wording);
    add_counters(&wording);
    publish_finding(profile, &wording);
}

static int compare_savings(const void *left, const void *right) {
    const struct profile_finding *one = left, *other = right;
    int order = ORDER(other->saving_s, one->saving_s);
    return order ? order : ORDER(one->cause, other->cause);
}

void rank_findings(struct profile *profile) {
    ARRAY_SORT(profile->findings, compare_savings);
    struct profile_finding *all = profile->findings.items;
    size_t first_plain = 0;
    while (first_plain < profile->findings.count && !is_plain_work(all[first_plain].cause))
        first_plain++;
    for (size_t i = first_plain; i < profile->findings.count; i++) {
        struct profile_finding moved = all[i];
        if (is_plain_work(moved.cause) || moved.share < OUTRANKS_WORK)
            continue;
        memmove(all + first_plain + 1, all + first_plain, (i - first_plain) * sizeof *all);
        all[first_plain++] = moved;
    }
}

bool is_worth_a_finding(const struct profile *profile, double wall_s) {
    return wall_s >= GREATER(LEAST_SHARE * profile->run.wall_s, LEAST_WALL_S);
}

void conclude(struct inquiry *inquiry) {
    gather_small_ones(inquiry);
    for (uint32_t id = 1; id < inquiry->suspicions.count; id++) {
        const struct suspicion *suspicion = &inquiry->suspicions.items[id];
        if (!suspicion->merged_into && suspicion->samples >= FEWEST_SAMPLES &&
            is_worth_a_finding(inquiry->profile, suspicion->wall_s))
            add_finding(inquiry, id);
    }
    rank_findings(inquiry->profile);
}
