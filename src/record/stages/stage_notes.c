#include "record/stages/stage_notes.h"

#include "base/text.h"

static const struct {
    const char *kind, *what, *result;
} problems[WHYSLOW_PROBLEMS_] = {
    [WHYSLOW_LONE_TOC_] = {"lone-toc", "whyslow_toc had no whyslow_tic on its thread",
                           "It returned 0, and timed nothing."},
    [WHYSLOW_NULL_NAME_] = {"stage-name", "A stage's name was NULL", "Those calls are under (null)."},
    [WHYSLOW_LONG_NAME_] = {"stage-name", "A stage's name was cut to 251 bytes",
                            "Names that start alike are then one stage."},
    [WHYSLOW_NO_BLOCK_] = {"stages-lost", "A stage's call was not counted",
                           "More than 4,096 threads were marking stages at once, or memory was short."},
    [WHYSLOW_MISNESTED_] =
        {"stage-nesting", "A stage ended before one inside it, or on another thread",
         "A stage that longjmp leaves is not counted, and samples in a coroutine may go to another's stage."},
    [WHYSLOW_FORKED_] = {"stage-open", "A stage that was open at a fork also ended in the child",
                         "Only the parent's call counts."},
    [WHYSLOW_DEEP_TIC_] = {"stages-lost", "whyslow_tic was nested over 64 deep",
                           "Those pairs timed nothing. Check that each tic has a toc."},
    [WHYSLOW_RING_FULL_] =
        {"stages-full", "A stage's call came faster than it could be read",
         "Counts and wall times are right, but percentiles and CPU times lack those calls."},
    [WHYSLOW_UNPAIRED_] = {"timer-unpaired",
                           "A reading of cv::TickMeter or cv::getTickCount could not be paired with another",
                           "It is in no stage. Its timer was never stopped, or is subtracted far from where "
                           "it is read; whyslow_tic and whyslow_toc can mark that code."},
    [WHYSLOW_STOPPED_AGAIN_] = {"timer-reused", "One reading of cv::getTickCount began several timers",
                                "Its line's stage is the shortest of them, and the others are left out."},
    [WHYSLOW_MOVED_TIMER_] =
        {"timer-moved", "An OpenCV timer was started on one thread and stopped on another",
         "Counts and wall times are right, but percentiles and CPU times lack those calls."},
    [WHYSLOW_PYTHON_TIMER_] = {"timer-python",
                               "cv2.TickMeter was started from Python, whose lines are not known",
                               "All such meters are added up in one stage."},
};

void write_stage_notes(const struct stage_link *link, struct capture_writer *writer) {
    const struct whyslow_shared_ *shared = link->memory.shared;
    bool was_refused =
        shared ? invitations_were_refused(&link->invitations) : link->invitations.pending.count > 0;
    if (was_refused)
        capture_write_note(writer, "stages-lost",
                           "A process marks stages, but could not share memory with whyslow, so they are "
                           "missing. That needs /proc, the "
                           "same user when the process starts, and no tight `ulimit -f` or `-v`.");
    if (!shared)
        return;
    if (link->refused_count)
        capture_write_note(writer, "bad-messages",
                           "Some of the stages' records made no sense, and others may be wrong. The program "
                           "may be writing to memory that is not its own.");
    if (link->invitations.was_late && !was_refused)
        capture_write_note(
            writer, "stages-lost",
            "A process without the agent was found only after its first stages, which are not counted. "
            "Start it with whyslow directly, or leave out --no-agent.");
    if (link->awaited_ns > MILLISECOND + run_time(&link->log.recorder->clock, now_ns()) / 20)
        capture_write_note(writer, "pause-cost",
                           "%.3f s of waiting is whyslow's, not the program's: whyslow_pause and "
                           "whyslow_resume took that long while other "
                           "threads were at work. Record fewer and longer regions.",
                           ns_seconds(link->awaited_ns));
    for (size_t i = 0; i < COUNT_OF(problems); i++) {
        uint32_t count = WHYSLOW_LOAD_(shared->problems[i]);
        if (count && problems[i].kind)
            capture_write_note(writer, problems[i].kind, "%s, %s%s. %s", problems[i].what,
                               count > 1 ? grouped(count).text : "once", count > 1 ? " times" : "",
                               problems[i].result);
    }
    if (WHYSLOW_LOAD_(shared->name_count) >= WHYSLOW_NAMES_)
        capture_write_note(
            writer, "stage-name",
            "There were more than %s stage names, and the later ones are under [other stages]. Leave "
            "counters and ids out of names.",
            grouped(WHYSLOW_NAMES_ - WHYSLOW_KINDS_).text);
    if (WHYSLOW_READS_TICKS_ && link->has_read_ticks && !link->memory.has_ticks)
        capture_write_note(
            writer, "stage-clock",
            "This machine has no steady cycle counter, so stages were timed by the system's clock. They "
            "are right, but each call costs more, up to a few microseconds.");
}
