/* Each rank's own figures, its time in MPI, and the findings of all ranks together. */
#include "analysis/analysis.h"
#include "base/figure.h"
#include "base/text.h"
#include "merge/sum.h"

#include <inttypes.h>
#include <strings.h>

#define LEAST_SHARE 0.03
#define WORTH_BALANCING 0.05
#define WORTH_LESS_TALK 0.1

/* Without the P of the profiling interface. NULL unless it is one of MPI's calls, in C or in Fortran. */
static const char *mpi_name(const struct profile_function *function) {
    const char *name = function->name + (*function->name == 'P' || *function->name == 'p');
    return starts_with(name, "MPI_") || (starts_with(name, "mpi_") && ends_with(name, "_")) ? name : NULL;
}

static bool is_mpi(const struct profile *profile, uint32_t id) {
    const struct profile_function *function = &profile->functions.items[id];
    return mpi_name(function) || STARTS_WITH_ANY(profile->modules.items[function->module].name, "libmpi.",
                                                 "libmpi_", "libmpich", "libmpifort");
}

/* For each node, the outermost function of its stack that is MPI's. The caller frees it. */
static uint32_t *find_mpi_calls(const struct profile *profile) {
    uint32_t *calls = NEW_ARRAY(uint32_t, profile->nodes.count);
    for (uint32_t id = 1; id < profile->nodes.count; id++) {
        uint32_t outer = calls[profile->nodes.items[id].parent], function = node_function(profile, id);
        bool is_named_later = outer && !mpi_name(&profile->functions.items[outer]) &&
                              mpi_name(&profile->functions.items[function]);
        calls[id] = outer && !is_named_later ? outer : is_mpi(profile, function) ? function : 0;
    }
    return calls;
}

static bool is_start_or_end(const char *name) {
    return !strncasecmp(name, "MPI_Init", strlen("MPI_Init")) ||
           !strncasecmp(name, "MPI_Finalize", strlen("MPI_Finalize"));
}

/* MPI's own threads wait in it all the time, and hold nothing up. */
static void add_mpi_time(struct sum *sum, const struct profile *part, const uint32_t *calls) {
    struct profile *profile = sum->profile;
    AUTO_FREE double *seconds = NEW_ARRAY(double, part->functions.count);
    ARRAY_EACH (sample, part->samples) {
        const struct profile_thread *thread = &part->threads.items[sample->thread];
        uint32_t call = calls[sample->node];
        if (call && (thread->is_first || mpi_name(&part->functions.items[call])))
            seconds[call] += sample->cpu_s + sample->wait_s;
    }
    for (size_t id = 1; id < part->functions.count; id++) {
        if (seconds[id] <= 0)
            continue;
        const char *name = mpi_name(&part->functions.items[id]);
        name = profile_text(profile, name ? name : "[MPI, call unknown]");
        uint32_t index = SUM_INDEX(sum, SUMMED_MPI_CALL, profile->mpi_calls, sum_text_id(sum, name));
        if (index == profile->mpi_calls.count)
            ARRAY_PUSH(profile->mpi_calls, (struct mpi_call){name, sum->ids.functions[id]});
        spread_add(&profile->mpi_calls.items[index].spread, seconds[id], latest_rank(sum));
        struct profile_rank *rank = &profile->ranks.items[latest_rank(sum)];
        rank->mpi_s += seconds[id];
        rank->mpi_start_s += is_start_or_end(name) ? seconds[id] : 0;
    }
}

/* What goes on within MPI is its way of waiting, and says nothing about the program. */
static void add_findings(struct sum *sum, const struct profile *part, const uint32_t *calls) {
    struct profile *profile = sum->profile;
    ARRAY_EACH (from, part->findings) {
        if (calls[from->node])
            continue;
        uint32_t index = SUM_INDEX(sum, SUMMED_FINDING, profile->findings, from->cause,
                                   sum->ids.functions[node_function(part, from->node)]);
        ARRAY_EXTEND(profile->findings, index + 1);
        struct profile_finding *finding = &profile->findings.items[index], before = *finding;
        double wall_s = from->share * part->run.wall_s;
        if (wall_s > before.spread.most) {
            *finding = *from;
            finding->node = sum->ids.nodes[from->node];
            finding->user_node = sum->ids.nodes[from->user_node];
            finding->stage = sum->ids.stages[from->stage];
            finding->is_in_instructions = false;
            const char **texts[] = {&finding->source, &finding->headline, &finding->explanation,
                                    &finding->advice};
            for (size_t i = 0; i < COUNT_OF(texts); i++)
                *texts[i] = profile_text(profile, *texts[i]);
        }
        finding->saving_s = before.saving_s + from->saving_s;
        finding->spread = before.spread;
        spread_add(&finding->spread, wall_s, latest_rank(sum));
    }
}

void sum_ranks(struct sum *sum, const struct profile *part) {
    struct profile_rank *rank = &sum->profile->ranks.items[latest_rank(sum)];
    rank->wall_s = part->run.wall_s;
    rank->cpu_s = part->run.cpu_s;
    rank->exit_status = part->run.has_exit_status ? part->run.exit_status : -1;
    AUTO_FREE uint32_t *calls = find_mpi_calls(part);
    add_mpi_time(sum, part, calls);
    add_findings(sum, part, calls);
}

static void finish_findings(struct profile *profile) {
    size_t kept = 0, count = profile->ranks.count;
    ARRAY_EACH (finding, profile->findings) {
        size_t found_in = finding->spread.count;
        spread_finish(&finding->spread, count);
        finding->share = LESSER(finding->spread.mean / profile->run.wall_s, 1);
        finding->saving_s /= (double)count;
        if (!(finding->share >= LEAST_SHARE))
            continue;
        AUTO_FREE char *explanation = format_text(
            "Found in %zu of %zu %ss. In %s %" PRIu64 ": %s", found_in, count, rank_word(profile),
            rank_word(profile), profile->ranks.items[finding->spread.most_at].number, finding->explanation);
        finding->explanation = profile_text(profile, explanation);
        profile->findings.items[kept++] = *finding;
    }
    profile->findings.count = kept;
}

static double excess_of(const struct spread *spread) {
    return spread->most - spread->mean;
}

static bool is_own_work(const struct profile_function *function) {
    return function->is_outside_mpi && function->kind <= FUNCTION_KIND_STRIPPED;
}

/* The innermost of those that have the most on one rank beyond the average. */
static uint32_t find_uneven_function(const struct profile *profile) {
    double most_s = 0;
    ARRAY_EACH (function, profile->functions)
        most_s = is_own_work(function) && !function->calls_mpi ? GREATER(most_s, excess_of(&function->spread))
                                                               : most_s;
    uint32_t best = 0;
    for (uint32_t id = 1; id < profile->functions.count; id++) {
        const struct profile_function *function = &profile->functions.items[id];
        if (is_own_work(function) && !function->calls_mpi && excess_of(&function->spread) > 0.9 * most_s &&
            (!best || function->cost.total_s < profile->functions.items[best].cost.total_s))
            best = id;
    }
    return best;
}

/* Its costliest stack; for a call of MPI, that of the caller. */
static uint32_t place_of(const struct profile *profile, uint32_t function, bool is_call) {
    uint32_t best = 0;
    double most_s = 0;
    for (uint32_t id = 1; id < profile->nodes.count; id++) {
        const struct cost *cost = &profile->nodes.items[id].cost;
        if (node_function(profile, id) == function && cost->total_s + cost->total_wait_s > most_s) {
            most_s = cost->total_s + cost->total_wait_s;
            best = id;
        }
    }
    return is_call ? profile->nodes.items[best].parent : best;
}

static struct profile_finding *add_finding(struct profile *profile, enum cause cause, uint32_t node,
                                           double seconds) {
    const struct profile_line *line = &profile->lines.items[profile->nodes.items[node].line];
    ARRAY_PUSH(profile->findings,
               (struct profile_finding){cause, cause == CAUSE_IO_WAIT ? "io-wait" : "load-imbalance",
                                        LESSER(seconds / profile->run.wall_s, 1), seconds, node, node,
                                        .line_number = line->number, line->source});
    return &profile->findings.items[profile->findings.count - 1];
}

/* Ranks that are late in turns have equal totals, so a function's own imbalance counts too, as far as the
 * time in MPI bears it out. */
static void find_imbalance(struct profile *profile) {
    double waiting_s = 0;
    ARRAY_EACH (rank, profile->ranks)
        waiting_s += (rank->mpi_s - rank->mpi_start_s) / (double)profile->ranks.count;
    uint32_t function = find_uneven_function(profile);
    const struct spread *own = &profile->functions.items[function].spread, *all = &profile->spreads.work;
    function = excess_of(own) > 0.5 * excess_of(all) ? function : 0;
    const struct spread *spread = function ? own : all;
    double seconds = LESSER(GREATER(excess_of(spread), excess_of(all)), waiting_s);
    if (seconds < WORTH_BALANCING * profile->run.wall_s)
        return;
    struct profile_finding *finding = add_finding(profile, CAUSE_LOAD_IMBALANCE,
                                                  function ? place_of(profile, function, false) : 0, seconds);
    AUTO_FREE char *headline = format_text("The work%s%s is unevenly shared among the ranks",
                                           function ? " of " : "", profile->functions.items[function].name);
    AUTO_FREE char *explanation =
        format_text("Rank %" PRIu64 " is %s for %s, the average rank for %s, and the least busy for %s. The "
                    "others wait for it in MPI.",
                    profile->ranks.items[spread->most_at].number, function ? "in it" : "outside MPI",
                    duration_figure(spread->most).text, duration_figure(spread->mean).text,
                    duration_figure(spread->least).text);
    finding->headline = profile_text(profile, headline);
    finding->explanation = profile_text(profile, explanation);
    finding->advice =
        "divide the data by its cost and not by its size, or hand out smaller pieces as ranks come "
        "free. If the work is equal, look at that rank's machine.";
    finding->evidence[0] = (struct evidence){"most_s", spread->most};
    finding->evidence[1] = (struct evidence){"mean_s", spread->mean};
}

/* What even the busiest rank spends in MPI is not for lack of work. */
static void find_communication(struct profile *profile) {
    double least_s = INFINITY;
    ARRAY_EACH (rank, profile->ranks)
        least_s = LESSER(least_s, rank->mpi_s - rank->mpi_start_s);
    const struct mpi_call *chief = NULL;
    ARRAY_EACH (call, profile->mpi_calls)
        chief = !chief && !is_start_or_end(call->name) ? call : chief;
    if (!chief || least_s < WORTH_LESS_TALK * profile->run.wall_s)
        return;
    struct profile_finding *finding =
        add_finding(profile, CAUSE_IO_WAIT, place_of(profile, chief->function, true), least_s);
    finding->saving_s /= 2;
    AUTO_FREE char *explanation = format_text("Every rank is in MPI for at least %s, chiefly in %s. Either "
                                              "the messages take that long, or the ranks take "
                                              "turns at being late.",
                                              duration_figure(least_s).text, chief->name);
    finding->headline = "The ranks wait for each other's messages";
    finding->explanation = profile_text(profile, explanation);
    finding->advice =
        "send fewer and larger messages, overlap them with work (MPI_Isend, MPI_Iallreduce), and give "
        "each rank a core of its own.";
    finding->evidence[0] = (struct evidence){"least_mpi_s", least_s};
}

static int compare_calls(const void *left, const void *right) {
    return ORDER(((const struct mpi_call *)right)->spread.mean, ((const struct mpi_call *)left)->spread.mean);
}

void finish_ranks(struct sum *sum) {
    struct profile *profile = sum->profile;
    size_t count = profile->ranks.count;
    struct spread *const spreads[] = {&profile->spreads.wall, &profile->spreads.cpu, &profile->spreads.mpi,
                                      &profile->spreads.work};
    for (size_t kind = 0; kind < COUNT_OF(spreads); kind++) {
        for (size_t i = 0; i < count; i++) {
            const struct profile_rank *rank = &profile->ranks.items[i];
            spread_add(spreads[kind],
                       (double[]){rank->wall_s, rank->cpu_s, rank->mpi_s,
                                  GREATER(rank->wall_s - rank->mpi_s, 0)}[kind],
                       i);
        }
        spread_finish(spreads[kind], count);
    }
    ARRAY_EACH (call, profile->mpi_calls)
        spread_finish(&call->spread, count);
    ARRAY_SORT(profile->mpi_calls, compare_calls);
    AUTO_FREE uint32_t *calls = find_mpi_calls(profile);
    AUTO_FREE bool *leads_to_mpi = NEW_ARRAY(bool, profile->nodes.count);
    for (uint32_t id = (uint32_t)profile->nodes.count - 1; id; id--) {
        struct profile_function *function = &profile->functions.items[node_function(profile, id)];
        function->is_outside_mpi |= !calls[id];
        function->calls_mpi |= leads_to_mpi[id];
        leads_to_mpi[profile->nodes.items[id].parent] |= leads_to_mpi[id] || calls[id];
    }
    finish_findings(profile);
    if (profile->mpi_calls.count && profile->has_ranks && !profile_is_imported(profile) && count > 1 &&
        is_one_job(sum)) {
        find_imbalance(profile);
        find_communication(profile);
    }
    rank_findings(profile);
}
