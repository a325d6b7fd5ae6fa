/* Time that OpenCL costs: compiling, moving data to and from the device, and waiting for it. */
#include "analysis/causes/devices.h"

#include "base/clock.h"
#include "base/text.h"

#define STANDS_ALONE 0.05

struct trial {
    struct inquiry *inquiry;
    const struct stretches *stretches;
    struct device_suspicion *suspicions; /* by operation; then one for compiling and one for transfers */
    size_t operation_count;
    ARRAY(double) pulls;
    struct map pull_positions;
};

static struct device_suspicion *suspicion_for(struct trial *trial, uint32_t operation, bool is_compile) {
    enum device_operation_kind kind = trial->inquiry->profile->devices.operations.items[operation].kind;
    enum cause cause = is_compile || kind == OPERATION_BUILD ? CAUSE_KERNEL_COMPILE
                       : is_transfer(kind)                   ? CAUSE_DEVICE_TRANSFER
                                                             : CAUSE_DEVICE_WAIT;
    struct device_suspicion *suspicion =
        &trial->suspicions[cause == CAUSE_DEVICE_WAIT
                               ? operation
                               : trial->operation_count + (cause == CAUSE_DEVICE_TRANSFER)];
    suspicion->cause = cause;
    suspicion->operation = cause == CAUSE_DEVICE_WAIT ? operation : 0;
    return suspicion;
}

static void charge(struct trial *trial, struct device_suspicion *suspicion,
                   const struct device_caller *caller, double wall_s) {
    suspicion->wall_s += wall_s;
    add_cause_time(trial->inquiry->profile, caller->context, suspicion->cause, wall_s);
    uint64_t key = hash_bytes((uintptr_t)caller->name, (uint64_t[]){(uintptr_t)suspicion, caller->user_node},
                              2 * sizeof(uint64_t));
    if (!map_id(&trial->pull_positions, key)) {
        ARRAY_PUSH(trial->pulls, 0);
        map_put_id(&trial->pull_positions, key, (uint32_t)trial->pulls.count);
    }
    double pull = trial->pulls.items[map_id(&trial->pull_positions, key) - 1] += wall_s;
    if (pull > suspicion->here_s) {
        suspicion->here_s = pull;
        suspicion->caller = caller;
    }
}

static void charge_command(struct trial *trial, const struct device_command *command) {
    struct device_suspicion *suspicion =
        suspicion_for(trial, command->operation, command->flags & COMMAND_IS_COMPILE);
    double in_calls_s = 0, unawaited_s = 0,
           host_s = command->flags & COMMAND_IN_BACKGROUND ? 0 : command->cost.host_s;
    /* A command with a queue may run long after its call. */
    uint64_t from_ns = command->queue ? command->called_ns : command->start_ns;
    EACH_STRETCH (walk, trial->stretches, from_ns,
                  from_ns +
                      (command->end_ns - command->start_ns) * (!command->queue || command->cost.calls > 1))
        in_calls_s += walk.part * host_s * walk.stretch->of_work;
    EACH_STRETCH (walk, trial->stretches, command->start_ns, command->end_ns)
        unawaited_s += walk.part * background_s(command) * walk.stretch->of_commands;
    suspicion->overhead_s += in_calls_s;
    charge(trial, suspicion, &command->caller, in_calls_s + unawaited_s);
}

static void charge_wait(struct trial *trial, const struct device_wait *wait) {
    struct device_suspicion *suspicion = suspicion_for(trial, wait->operation, wait->part == WAIT_COMPILING);
    double wall_s = 0;
    EACH_STRETCH (walk, trial->stretches, wait->start_ns, wait->end_ns)
        wall_s += walk.part * wait->seconds * walk.stretch->of_waits;
    suspicion->overhead_s += wait->part == WAIT_STARTING ? wall_s : 0;
    charge(trial, suspicion, wait->operation ? &wait->queuer : &wait->waiter, wall_s);
}

/* Small kernels join the largest of them. */
static void gather_small_ones(struct trial *trial) {
    double alone_s = STANDS_ALONE * trial->inquiry->profile->run.wall_s;
    struct device_suspicion *end = trial->suspicions + trial->operation_count, *host = NULL;
    for (struct device_suspicion *each = trial->suspicions + 1; each < end; each++)
        host = each->wall_s < alone_s && (!host || each->wall_s > host->wall_s) ? each : host;
    for (struct device_suspicion *each = trial->suspicions + 1; host && each < end; each++) {
        if (each == host || each->wall_s >= alone_s)
            continue;
        host->wall_s += each->wall_s;
        host->overhead_s += each->overhead_s;
        host->has_others |= each->wall_s > 0;
        each->wall_s = 0;
    }
}

static void add_opencl_findings(struct inquiry *inquiry, const struct stretches *stretches) {
    const struct profile_devices *devices = &inquiry->profile->devices;
    struct trial trial = {inquiry, stretches,
                          NEW_ARRAY(struct device_suspicion, devices->operations.count + 2),
                          devices->operations.count};
    ARRAY_EACH (command, devices->commands)
        charge_command(&trial, command);
    ARRAY_EACH (wait, devices->waits)
        charge_wait(&trial, wait);
    gather_small_ones(&trial);
    for (size_t i = 0; i < trial.operation_count + 2; i++)
        if (trial.suspicions[i].caller && is_worth_a_finding(inquiry->profile, trial.suspicions[i].wall_s))
            add_device_finding(inquiry, &trial.suspicions[i]);
    free(trial.suspicions);
    ARRAY_FREE(trial.pulls);
    map_deinit(&trial.pull_positions);
}

void add_device_findings(struct inquiry *inquiry) {
    bool has_opencl = has_devices(&inquiry->profile->devices);
    if (!has_opencl && !inquiry->profile->gl.renderer)
        return;
    struct stretches stretches;
    stretches_init(inquiry, &stretches);
    if (has_opencl)
        add_opencl_findings(inquiry, &stretches);
    if (inquiry->profile->gl.renderer)
        add_gl_findings(inquiry, &stretches);
    free(stretches.items);
}
