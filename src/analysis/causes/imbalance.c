/* Work that starts on several threads, and ends on few. */
#include "analysis/causes/causes.h"
#include "base/clock.h"

#define LEAST_TEAM 1.25 /* threads in one slice, on average */

/* The work of one function, in one stage. */
struct team {
    double size;           /* the most threads that were in it at once, for a while */
    double alone_s, all_s; /* wall time */
    double cpu_s, hindered_s, busiest_cpu_s;
};

struct presence {
    uint32_t team, slice;
    float threads;
    uint32_t first_thread;
    bool has_several;
};

struct teams {
    const struct inquiry *inquiry;
    struct map ids, presence_ids, parallel_callers;
    struct map microseconds; /* of CPU time, by team and thread */
    ARRAY(struct team) all;
    ARRAY(struct presence) presences;
    uint32_t *of_nodes;
};

/* A job is known by its outermost function below the pool, or by the function that its thread started with.
 */
static void find_jobs(struct teams *teams) {
    const struct profile *profile = teams->inquiry->profile;
    const struct stack_facts *facts = teams->inquiry->facts;
    teams->of_nodes = NEW_ARRAY(uint32_t, profile->nodes.count);
    for (uint32_t node = 1; node < profile->nodes.count; node++) {
        uint32_t inherited = teams->of_nodes[profile->nodes.items[node].parent],
                 function = node_function(profile, node);
        bool is_main = !strcmp(profile->functions.items[function].name, "main");
        teams->of_nodes[node] = facts[node].role == ROLE_POOL                           ? 0
                                : inherited || facts[node].role == ROLE_GLUE || is_main ? inherited
                                                                                        : function;
    }
}

static uint32_t team_of(struct teams *teams, const struct profile_sample *sample, const struct clue *clue) {
    const struct profile *profile = teams->inquiry->profile;
    if (!is_running(sample) || clue->is_spinning || !teams->of_nodes[sample->node])
        return 0;
    uint32_t stage = profile->contexts.items[sample->context].stage;
    /* All of a library's jobs may start in one wrapper. */
    stage = profile->stages.items[stage].source == SOURCE_PHASE ? 0 : stage;
    uint64_t key =
        hash_pair(profile->threads.items[sample->thread].pid, key_pair(stage, teams->of_nodes[sample->node]));
    if (!map_id(&teams->ids, key)) {
        map_put_id(&teams->ids, key, (uint32_t)teams->all.count);
        ARRAY_PUSH(teams->all, (struct team){0});
    }
    return map_id(&teams->ids, key);
}

static void count_presences(struct teams *teams) {
    const struct wall_time *wall = &teams->inquiry->wall;
    EACH_SAMPLE (sample, clue, teams->inquiry) {
        uint32_t team = team_of(teams, sample, clue);
        if (!team)
            continue;
        EACH_SLICE (walk, wall, sample) {
            uint64_t key = key_pair(team, (uint32_t)walk.slice);
            if (!map_id(&teams->presence_ids, key)) {
                ARRAY_PUSH(teams->presences,
                           (struct presence){team, (uint32_t)walk.slice, .first_thread = sample->thread});
                map_put_id(&teams->presence_ids, key, (uint32_t)teams->presences.count);
            }
            struct presence *presence = &teams->presences.items[map_id(&teams->presence_ids, key) - 1];
            presence->has_several |= sample->thread != presence->first_thread;
            presence->threads += (float)(walk.seconds / ns_seconds(wall->slice_ns));
            presence->threads = presence->has_several ? presence->threads : LESSER(presence->threads, 1);
        }
    }
}

static int compare_presences(const void *left, const void *right) {
    const struct presence *one = left, *other = right;
    return one->team != other->team ? ORDER(one->team, other->team) : ORDER(other->threads, one->threads);
}

static void find_sizes(struct teams *teams) {
    double cpus = (double)teams->inquiry->profile->run.cpu_count;
    ARRAY(struct presence) sorted = {0};
    ARRAY_EACH (presence, teams->presences)
        ARRAY_PUSH(sorted, *presence);
    ARRAY_SORT(sorted, compare_presences);
    for (size_t first = 0, end = 0; first < sorted.count; first = end) {
        while (end < sorted.count && sorted.items[end].team == sorted.items[first].team)
            end++;
        size_t rank = 2 + (end - first) / 200;
        if (first + rank < end)
            teams->all.items[sorted.items[first].team].size =
                LESSER((double)(int)(sorted.items[first + rank].threads + 0.75F), cpus);
    }
    ARRAY_FREE(sorted);
}

/* How many of its team were at work around the sample; 0 if that is the team's very start or end, or if the
 * others had something else to do or were kept out by a lock. */
static double company_of(const struct teams *teams, const struct profile_sample *sample, uint32_t team) {
    const struct wall_time *wall = &teams->inquiry->wall;
    uint32_t position =
        map_id(&teams->presence_ids,
               key_pair(team, (uint32_t)((sample->time_ns - 1 - wall->start_ns) / wall->slice_ns)));
    if (!position)
        return 0;
    const struct presence *presence = &teams->presences.items[position - 1];
    const float *threads = wall->slices[presence->slice];
    bool is_own_doing = threads[TALLY_WORKING] + threads[TALLY_LOCKED_OUT] < presence->threads + 0.25;
    return presence->threads >= 0.85 && is_own_doing ? presence->threads : 0;
}

static bool is_short_handed(const struct team *team, double company) {
    return team->size >= LEAST_TEAM && company > 0 && company <= team->size / 2 + 0.15;
}

/* The same function may also be called where nobody meant it to run in parallel. */
static uint64_t call_key(const struct teams *teams, const struct profile_sample *sample, uint32_t team) {
    const struct profile *profile = teams->inquiry->profile;
    uint32_t node = sample->node;
    while (teams->of_nodes[node] == teams->of_nodes[sample->node])
        node = profile->nodes.items[node].parent;
    return key_pair(team, node);
}

static void add_work(struct teams *teams, uint32_t id, const struct profile_sample *sample) {
    struct team *team = &teams->all.items[id];
    uint64_t key = key_pair(id, sample->thread);
    double thread_s = map_id(&teams->microseconds, key) / 1e6 + sample->cpu_s;
    map_put_id(&teams->microseconds, key, (uint32_t)LESSER(1e6 * thread_s + 1, UINT32_MAX));
    team->busiest_cpu_s = GREATER(team->busiest_cpu_s, thread_s);
    team->cpu_s += sample->cpu_s;
    team->hindered_s +=
        sample->wait_s + sample->cpu_s * wall_time_average(&teams->inquiry->wall, sample, TALLY_LOCKED_OUT);
}

/* A thread with no more work than the others also ends late, if it was kept from a lock or a CPU. */
static bool is_uneven(const struct team *team) {
    return team->alone_s >= 0.35 * team->all_s &&
           (team->hindered_s < 0.15 * team->cpu_s || team->busiest_cpu_s * team->size > 1.4 * team->cpu_s);
}

void charge_imbalance(struct inquiry *inquiry) {
    if (inquiry->profile->threads.count < 2 || inquiry->profile->run.cpu_count < 2)
        return;
    struct teams teams = {inquiry};
    ARRAY_EXTEND(teams.all, 1);
    find_jobs(&teams);
    count_presences(&teams);
    find_sizes(&teams);
    EACH_SAMPLE (sample, clue, inquiry) {
        uint32_t id = team_of(&teams, sample, clue);
        struct team *team = &teams.all.items[id];
        double company = id ? company_of(&teams, sample, id) : 0;
        add_work(&teams, id, sample);
        team->all_s += clue->wall_s;
        team->alone_s += is_short_handed(team, company) ? clue->wall_s : 0;
        if (company >= LEAST_TEAM)
            map_put_id(&teams.parallel_callers, call_key(&teams, sample, id), 1);
    }
    EACH_SAMPLE (sample, clue, inquiry) {
        uint32_t id = team_of(&teams, sample, clue);
        const struct team *team = &teams.all.items[id];
        double company = id && is_uneven(team) ? company_of(&teams, sample, id) : 0;
        if (!is_short_handed(team, company) || !map_id(&teams.parallel_callers, call_key(&teams, sample, id)))
            continue;
        struct suspicion *suspicion = add_charge(inquiry, sample, CAUSE_LOAD_IMBALANCE, id, clue->wall_s,
                                                 clue->wall_s * (1 - company / team->size));
        suspicion->weighted_threads += clue->wall_s * team->size;
        suspicion->weighted_cpus += clue->wall_s * company;
    }
    free(teams.of_nodes);
    map_deinit(&teams.ids);
    map_deinit(&teams.microseconds);
    map_deinit(&teams.presence_ids);
    map_deinit(&teams.parallel_callers);
    ARRAY_FREE(teams.all);
    ARRAY_FREE(teams.presences);
}

void describe_load_imbalance(struct wording *wording) {
    const struct suspicion *suspicion = wording->suspicion;
    double team = suspicion->weighted_threads / suspicion->wall_s,
           busy = suspicion->weighted_cpus / suspicion->wall_s;
    buffer_format(&wording->headline, "The work of %s is unevenly shared", wording->subject);
    buffer_format(&wording->explanation, "For %s only %.0f of its %.0f threads had anything to do.",
                  duration_figure(suspicion->wall_s).text, busy, team);
    add_evidence(wording, "busy_threads", busy);
    add_evidence(wording, "threads", team);
    buffer_append(&wording->advice,
                  "cut the work into many more pieces than threads, and let each take the next when it is "
                  "free: schedule(dynamic) in OpenMP, more stripes in cv::parallel_for_.");
}
