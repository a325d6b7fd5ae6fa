/* Makes stages of the OpenCV timers in a script, each named by the line that starts it.
 *
 * The agent pairs a cv2.TickMeter's readings, as it does in native code. Those of cv2.getTickCount are
 * subtracted by the interpreter, and are paired by the variables that the source keeps them in. */
#pragma once
#include "channel/channel.h"
#include "record/python/places.h"

struct stage_log;

struct timer_call {
    uint64_t start_ns, end_ns;
    uint32_t lane, frame;
};

struct python_timers {
    struct map uses;      /* by frame: what its line does with a reading */
    struct map variables; /* by lane, scope and name: the reading that each holds */
    struct map meters[2]; /* by time: the frame of a reading that may start a meter. The latter are older */
    struct map stages;    /* by frame */
    ARRAY(struct timer_call) calls; /* not yet logged */
    uint64_t unpaired_count;
};

void python_timers_deinit(struct python_timers *timers);
void python_timers_on_reading(struct python_timers *timers, struct python_places *places, uint32_t lane,
                              const struct python_reading *reading);
/* Once the log has been prepared for the readings so far. */
void python_timers_log(struct python_timers *timers, struct stage_log *log);
void python_timers_write_notes(const struct python_timers *timers, struct capture_writer *writer);
