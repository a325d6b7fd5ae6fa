/* How much of the time that threads spend on a device is wall time. A wait costs only while no other thread
 * works.
 *
 * The device's causes rest on its recorded calls. So the samples within those calls, and of the driver's
 * threads, get no other cause. */
#include "analysis/causes/devices.h"
#include "base/clock.h"

#define CLEARLY 0.2 /* of a stretch; the unevenness of samples leaves less than that idle */
enum { SLICES_OF_STRETCH = 16 };

static bool is_polling(const struct inquiry *inquiry, const struct profile_sample *sample) {
    const struct profile *profile = inquiry->profile;
    uint32_t call = inquiry->facts[sample->node].device_call;
    return call && !strcmp(name_at(profile, call), "clGetEventInfo");
}

void set_aside_device_samples(struct inquiry *inquiry) {
    const struct profile *profile = inquiry->profile;
    for (size_t i = 0; (has_devices(&profile->devices) || profile->gl.renderer) && i < profile->samples.count;
         i++) {
        const struct profile_sample *sample = &profile->samples.items[i];
        bool is_drivers = profile->threads.items[sample->thread].is_drivers && !sample->context;
        inquiry->clues[i].is_devices = is_drivers || inquiry->facts[sample->node].device_call;
        if (inquiry->clues[i].is_devices && !is_drivers && !is_polling(inquiry, sample))
            wall_time_add(&inquiry->wall, sample, TALLY_IN_DEVICE_CALL, 1);
    }
}

bool next_stretch(const struct stretches *stretches, uint64_t start_ns, uint64_t end_ns,
                  struct stretch_walk *walk) {
    start_ns = elapsed_ns(stretches->start_ns, start_ns);
    end_ns = GREATER(elapsed_ns(stretches->start_ns, end_ns), start_ns + 1);
    size_t index = (size_t)(start_ns / stretches->length_ns) + walk->next++;
    if (index >= stretches->count || index * stretches->length_ns >= end_ns)
        return false;
    walk->stretch = &stretches->items[index];
    walk->part = (double)(LESSER(end_ns, (index + 1) * stretches->length_ns) -
                          GREATER(start_ns, index * stretches->length_ns)) /
                 (double)(end_ns - start_ns);
    return true;
}

/* While no thread was in a call for it. */
double background_s(const struct device_command *command) {
    return command->flags & COMMAND_IN_BACKGROUND ? command->cost.host_s : command->cost.device_s;
}

/* A program may also wait by polling, or for its own callback. Then it is idle while commands run. */
void stretches_init(const struct inquiry *inquiry, struct stretches *stretches) {
    const struct wall_time *wall = &inquiry->wall;
    size_t count = wall->count / SLICES_OF_STRETCH + 1;
    *stretches = (struct stretches){NEW_ARRAY(struct stretch, count), count, wall->start_ns,
                                    SLICES_OF_STRETCH * wall->slice_ns};
    ARRAY_EACH (sample, inquiry->profile->samples)
        if (is_polling(inquiry, sample) ||
            (sample->thread == inquiry->profile->focus && sample->state == STATE_LOCK &&
             !inquiry->facts[sample->node].device_call && !inquiry->clues[sample - wall->samples].cause))
            EACH_SLICE (walk, wall, sample)
                stretches->items[walk.slice / SLICES_OF_STRETCH].unexplained_s += walk.seconds;
    ARRAY_EACH (command, inquiry->profile->devices.commands)
        EACH_STRETCH (walk, stretches, command->start_ns, command->end_ns)
            walk.stretch->commands_s += walk.part * background_s(command);
    double length_s = ns_seconds(stretches->length_ns);
    for (size_t i = 0; i < stretches->count; i++) {
        double working = 0, calling = 0;
        for (size_t slice = i * SLICES_OF_STRETCH; slice < LESSER((i + 1) * SLICES_OF_STRETCH, wall->count);
             slice++) {
            working += wall->slices[slice][TALLY_WORKING] / (double)SLICES_OF_STRETCH;
            calling += wall->slices[slice][TALLY_IN_DEVICE_CALL] / (double)SLICES_OF_STRETCH;
        }
        struct stretch *stretch = &stretches->items[i];
        double idle = GREATER(1 - working, 0),
               granted_s = LESSER((idle - calling) * length_s, stretch->unexplained_s);
        stretch->of_waits = calling > idle ? idle / calling : working < 1 ? 1 : 0;
        stretch->of_work = 1 / GREATER(working + calling, 1);
        stretch->of_commands =
            granted_s > CLEARLY * length_s ? granted_s / GREATER(stretch->commands_s, granted_s) : 0;
    }
}
