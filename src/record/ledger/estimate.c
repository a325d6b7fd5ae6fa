#include "record/ledger/estimate.h"

#include "base/clock.h"

#define WINDOW (100 * MILLISECOND)
#define LONGEST_UNWRITTEN (2 * SECOND)
#define MOST_CHANCE (20 * MILLISECOND)
#define MOST_EXACT_COST                                                                                      \
    (8 * MICROSECOND) /* of being stopped. Where the count is not exact, it is Wine, and far more */
enum { ENOUGH_TO_DOUBT = 30 };

/* The sights that are being settled. */
struct window {
    const struct sight *sights;
    size_t count;
    uint64_t end_ns;
    int64_t running_ns, doubtful_ns;
    int64_t held_running_ns, held_ns, stop_count;
    bool doubts_all;
};

void estimate_deinit(struct estimate *estimate) {
    ARRAY_FREE(estimate->sights);
}

static bool is_running(const struct sight *sight) {
    return sight->sample.state <= STATE_KERNEL;
}

void estimate_add(struct estimate *estimate, struct sight sight, uint64_t reach_ns) {
    const struct sight *before =
        estimate->sights.count ? &estimate->sights.items[estimate->sights.count - 1] : NULL;
    uint64_t time_ns = sight.sample.time_ns,
             earlier_ns = before ? before->sample.time_ns : estimate->ledger.time_ns;
    sight.sample.time_ns = time_ns = GREATER(time_ns, earlier_ns);
    sight.from_ns = before ? earlier_ns + (time_ns - earlier_ns) / 2 : earlier_ns;
    /* A thread that had long been waiting is seldom looked at, and may have woken only just now. */
    if (is_running(&sight) && !(before && is_running(before)))
        sight.from_ns = GREATER(sight.from_ns, elapsed_ns(reach_ns, time_ns));
    estimate->ledger.timeslices += is_running(&sight) && !(before && is_running(before));
    ARRAY_PUSH(estimate->sights, sight);
}

bool estimate_is_due(const struct estimate *estimate) {
    size_t count = estimate->sights.count;
    return count > 1 && estimate->sights.items[count - 1].from_ns >= estimate->ledger.time_ns + WINDOW;
}

static uint64_t end_of(const struct window *window, const struct sight *sight) {
    return GREATER(sight + 1 < window->sights + window->count ? sight[1].from_ns : window->end_ns,
                   sight->from_ns);
}

static uint64_t held_part(const struct window *window, const struct sight *sight) {
    return LESSER(sight->held_ns, (end_of(window, sight) - sight->from_ns) / 2);
}

static void add_up(struct window *window) {
    for (const struct sight *sight = window->sights; sight < window->sights + window->count; sight++) {
        int64_t length_ns = (int64_t)(end_of(window, sight) - sight->from_ns),
                held_ns = (int64_t)held_part(window, sight);
        window->stop_count += sight->held_ns > 0;
        window->held_ns += (int64_t)sight->held_ns;
        window->held_running_ns += is_running(sight) ? held_ns : 0;
        window->running_ns += is_running(sight) ? length_ns - held_ns : 0;
        window->doubtful_ns += sight->may_be_working ? length_ns : 0;
    }
}

static bool is_doubtful(const struct window *window, const struct sight *sight) {
    return sight->may_be_working || (window->doubts_all && !is_running(sight));
}

static void write_wait(struct estimate *estimate, struct capture_writer *writer) {
    if (estimate->wait.weight)
        capture_write_sample(writer, &estimate->wait);
    estimate->wait.weight = 0;
}

static void extend_wait(struct estimate *estimate, struct capture_writer *writer, const struct sight *sight,
                        uint64_t end_ns) {
    struct sample *wait = &estimate->wait;
    if (wait->stack != sight->sample.stack || wait->state != sight->sample.state ||
        wait->time_ns != sight->from_ns)
        write_wait(estimate, writer);
    uint64_t earlier_ns = wait->weight;
    *wait = sight->sample;
    wait->weight_kind = WEIGHT_WAIT_NS;
    wait->weight = earlier_ns + end_ns - sight->from_ns;
    wait->time_ns = end_ns;
    wait->seen_us =
        (uint32_t)LESSER(elapsed_ns(sight->sample.time_ns / MICROSECOND, end_ns / MICROSECOND), UINT32_MAX);
}

/* A doubtful sight goes wholly to one side, so that a trace of work does not look like many samples. */
static void write_sights(struct estimate *estimate, struct capture_writer *writer,
                         const struct window *window, double working_share, double scale) {
    for (const struct sight *sight = window->sights; sight < window->sights + window->count; sight++) {
        uint64_t end_ns = end_of(window, sight);
        double length_ns = (double)(end_ns - sight->from_ns);
        estimate->doubtful_work_ns += is_doubtful(window, sight) ? working_share * length_ns : 0;
        bool is_working = is_doubtful(window, sight) && estimate->doubtful_work_ns > length_ns / 2;
        if (!is_running(sight) && !is_working) {
            extend_wait(estimate, writer, sight, end_ns);
            continue;
        }
        estimate->doubtful_work_ns -= is_working ? length_ns : 0;
        struct sample sample = sight->sample;
        sample.state = is_working ? STATE_KERNEL : sample.state;
        sample.weight_kind = WEIGHT_CPU_NS;
        length_ns -= is_working ? 0 : (double)held_part(window, sight);
        sample.weight = GREATER((uint64_t)(length_ns * scale), 1);
        capture_write_sample(writer, &sample);
    }
}

static void write_ledger(struct estimate *estimate, struct capture_writer *writer) {
    if (estimate->written_at_ns != estimate->ledger.time_ns)
        capture_write(writer, RECORD_LEDGER, &estimate->ledger);
    estimate->written_at_ns = estimate->ledger.time_ns;
}

/* `later_ns` of the count came after the window. */
static void settle(struct estimate *estimate, struct capture_writer *writer, struct window window,
                   struct cpu_count count, uint64_t later_ns) {
    struct ledger_record *ledger = &estimate->ledger;
    add_up(&window);
    int64_t length_ns = (int64_t)(window.end_ns - ledger->time_ns), least_ns = 0, most_ns = length_ns;
    if (count.most_ns) {
        int64_t known_ns = (int64_t)(ledger->cpu_ns + later_ns) + estimate->uncharged_ns;
        least_ns = (int64_t)count.least_ns - known_ns;
        /* To be stopped and to go on is work for a thread, even for one that waits. */
        int64_t induced_ns = LESSER(
            GREATER(least_ns - window.running_ns, 0),
            count.least_ns == count.most_ns ? window.stop_count * (int64_t)MOST_EXACT_COST : window.held_ns);
        estimate->uncharged_ns += induced_ns;
        least_ns = LESSER(GREATER(least_ns - induced_ns, 0), length_ns);
        most_ns = GREATER((int64_t)count.most_ns - known_ns - induced_ns, least_ns);
    }
    /* Far more work than chance could hide: it polls, as with Sleep(0), and its waits return at once. */
    window.doubts_all =
        window.count >= ENOUGH_TO_DOUBT && least_ns - window.running_ns - window.doubtful_ns > length_ns / 3;
    if (window.doubts_all)
        window.doubtful_ns = length_ns - window.running_ns - window.held_running_ns;
    int64_t working_ns = LESSER(GREATER(least_ns - window.running_ns, 0), window.doubtful_ns);
    int64_t seen_ns = window.running_ns + working_ns, cpu_ns = LESSER(GREATER(seen_ns, least_ns), most_ns);
    write_sights(estimate, writer, &window, (double)working_ns / (double)GREATER(window.doubtful_ns, 1),
                 cpu_ns < seen_ns ? (double)cpu_ns / (double)seen_ns : 1);

    /* After a quiet time a reader must not spread this window's work over all of it. */
    bool is_quiet = !cpu_ns && !seen_ns;
    if (!is_quiet && ledger->time_ns > estimate->written_at_ns + WINDOW)
        write_ledger(estimate, writer);
    estimate->queued_ns = GREATER(estimate->queued_ns + seen_ns - cpu_ns, -(int64_t)MOST_CHANCE);
    int64_t queued_ns = GREATER(estimate->queued_ns, 0);
    estimate->queued_ns -= queued_ns;
    ledger->runnable_ns += (uint64_t)LESSER(queued_ns + window.held_running_ns, length_ns - cpu_ns);
    ledger->cpu_ns += (uint64_t)cpu_ns;
    ledger->time_ns = window.end_ns;
    if (count.most_ns) {
        ledger->user_ticks += is_quiet ? 0 : elapsed_ns(estimate->user_ticks, count.user_ticks);
        ledger->kernel_ticks += is_quiet ? 0 : elapsed_ns(estimate->kernel_ticks, count.kernel_ticks);
        estimate->user_ticks = count.user_ticks;
        estimate->kernel_ticks = count.kernel_ticks;
    }
    if (!is_quiet || ledger->time_ns > estimate->written_at_ns + LONGEST_UNWRITTEN) {
        write_wait(estimate, writer);
        write_ledger(estimate, writer);
    }
}

void estimate_settle(struct estimate *estimate, struct capture_writer *writer, struct cpu_count count) {
    struct sight latest = estimate->sights.items[estimate->sights.count - 1];
    struct window window = {estimate->sights.items, estimate->sights.count - 1, latest.from_ns};
    settle(estimate, writer, window, count, is_running(&latest) ? latest.sample.time_ns - latest.from_ns : 0);
    estimate->sights.items[0] = latest;
    estimate->sights.count = 1;
}

void estimate_close(struct estimate *estimate, struct capture_writer *writer, uint64_t time_ns,
                    struct cpu_count count) {
    size_t sight_count = estimate->sights.count;
    uint64_t latest_ns =
        sight_count ? estimate->sights.items[sight_count - 1].sample.time_ns : estimate->ledger.time_ns;
    settle(estimate, writer,
           (struct window){estimate->sights.items, sight_count, GREATER(time_ns, latest_ns)}, count, 0);
    estimate->sights.count = 0;
    write_wait(estimate, writer);
    write_ledger(estimate, writer);
}

void estimate_skip_to(struct estimate *estimate, struct cpu_count count) {
    if (!count.most_ns)
        return;
    estimate->uncharged_ns =
        (int64_t)((count.least_ns ? (count.least_ns + count.most_ns) / 2 : 0) - estimate->ledger.cpu_ns);
    estimate->user_ticks = count.user_ticks;
    estimate->kernel_ticks = count.kernel_ticks;
}
