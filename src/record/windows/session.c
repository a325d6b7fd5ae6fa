#include "record/windows/session.h"

#include "base/windows/interrupts.h"
#include "record/replay/replayer.h"
#include "record/windows/libraries.h"

#include <psapi.h>

#define FLUSH_INTERVAL (400 * MILLISECOND)

/* Brings everything up to date, and stops the clock. */
static void settle(struct session *session, uint64_t time_ns) {
    struct recorder *recorder = &session->recorder;
    if (recorder->clock.is_paused)
        return;
    stage_link_drain(&session->stages, time_ns);
    run_clock_hold(&recorder->clock, time_ns);
    family_pause(&session->family, time_ns);
    gauges_read(&session->gauges, &session->family);
    stage_link_write_tallies(&session->stages);
    run_clock_pause(&recorder->clock, time_ns);
}

void session_set_paused(struct session *session, bool is_paused) {
    struct recorder *recorder = &session->recorder;
    if (is_paused) {
        session->has_left_time_out = true;
        settle(session, now_ns());
        capture_flush(&session->writer);
    } else if (recorder->clock.is_paused) {
        family_resume(&session->family);
        gauges_read(&session->gauges, &session->family);
        stage_link_write_tallies(&session->stages);
        run_clock_resume(&recorder->clock, now_ns());
        stage_link_on_resume(&session->stages);
    }
    session->resume_at_ns = NEVER;
    control_desk_announce(&session->desk, is_paused);
}

static void obey_program(struct session *session) {
    uint32_t wish = stage_link_request(&session->stages);
    if (!wish)
        return;
    if ((wish & 1) != session->recorder.clock.is_paused)
        session_set_paused(session, wish & 1);
    stage_link_answer(&session->stages, wish);
}

static uint64_t planned_end_ns(const struct session *session) {
    const struct run_clock *clock = &session->recorder.clock;
    return session->options.duration_ns && !clock->is_paused ? clock->origin_ns + session->options.duration_ns
                                                             : NEVER;
}

/* Returns whether to go on. Ctrl-C is for a program that we started, which has the same console. */
static bool obey_user(struct session *session, uint64_t now) {
    enum control_request request =
        now >= session->resume_at_ns ? CONTROL_RESUME : control_desk_take(&session->desk);
    if (request == CONTROL_PAUSE || request == CONTROL_RESUME)
        session_set_paused(session, request == CONTROL_PAUSE);
    return request != CONTROL_STOP && now < planned_end_ns(session) && !session->writer.chunks.failure &&
           !console_is_closing() && !(session->options.running && interrupts_count());
}

/* Returns false as soon as the program ends. */
static bool wait_until(const struct session *session, uint64_t deadline_ns) {
    uint64_t rest_ns = elapsed_ns(now_ns(), deadline_ns);
    LARGE_INTEGER due = {.QuadPart = -(LONGLONG)(rest_ns / 100)};
    const HANDLE awaited[] = {session->program.process, session->timer};
    bool is_set = rest_ns >= 100 && SetWaitableTimer(session->timer, &due, 0, NULL, NULL, FALSE);
    return WaitForMultipleObjects(is_set ? 2 : 1, awaited, FALSE,
                                  is_set ? INFINITE : (DWORD)(rest_ns / MILLISECOND)) != WAIT_OBJECT_0;
}

/* Returns when it next has something to do. */
static uint64_t record_once(struct session *session) {
    if (session->recorder.clock.is_paused)
        return NEVER;
    family_search(&session->family, false);
    uint64_t next_ns = sampler_poll(&session->sampler);
    if (now_ns() >= session->gauges.due_ns)
        gauges_read(&session->gauges, &session->family);
    return next_ns;
}

static void record_until_over(struct session *session) {
    for (uint64_t flush_ns = session->start_ns + FLUSH_INTERVAL;;) {
        obey_program(session);
        if (!obey_user(session, now_ns()))
            return;
        uint64_t deadline_ns = record_once(session), now = now_ns();
        stage_link_drain(&session->stages, now);
        if (now >= flush_ns) {
            stage_link_tend(&session->stages);
            family_retire(&session->family, now);
            libraries_tend(&session->recorder.modules);
            capture_flush(&session->writer);
            flush_ns = now + FLUSH_INTERVAL;
        }
        /* The program cannot wake us, and new threads have to be found. */
        deadline_ns = LESSER(deadline_ns, now + (session->stages.readers.count ? 2 : 5) * MILLISECOND);
        deadline_ns = LESSER(deadline_ns, LESSER(session->resume_at_ns, planned_end_ns(session)));
        if (!wait_until(session, deadline_ns))
            return;
    }
}

static void note_crash(struct session *session, DWORD code) {
    static const struct {
        DWORD code;
        const char *words;
    } crashes[] = {{0x80000003, "a breakpoint"},
                   {0xc0000005, "an access violation"},
                   {0xc000001d, "an illegal instruction"},
                   {0xc000007b, "a damaged or 32-bit DLL"},
                   {0xc0000094, "a division by zero"},
                   {0xc00000fd, "a stack overflow"},
                   {0xc0000135, "a missing DLL, which should be beside it or in PATH"},
                   {0xc0000139, "a DLL that lacks a function"},
                   {0xc000013a, "Ctrl-C"},
                   {0xc0000374, "a corrupted heap"},
                   {0xc0000409, "abort or a failed security check"},
                   {0xe06d7363, "a C++ exception"}};
    const char *words = code >> 16 == 0xc000 ? "an exception" : NULL;
    for (size_t i = 0; i < COUNT_OF(crashes); i++)
        words = crashes[i].code == code ? crashes[i].words : words;
    if (words)
        capture_write_note(&session->writer, "signal",
                           "The program was ended by %s (0x%08lX), so this is its run until then.", words,
                           code);
}

void session_run(struct session *session) {
    struct recorder *recorder = &session->recorder;
    uint64_t cpu_at_start = clock_ns(CLOCK_PROCESS_CPUTIME_ID);
    /* Anyone may have this priority. Without it we could be put aside while we hold a thread. */
    SetThreadPriority(GetCurrentThread(), THREAD_PRIORITY_TIME_CRITICAL);
    record_until_over(session);
    uint64_t end_ns = now_ns();
    settle(session, end_ns);
    SetThreadPriority(GetCurrentThread(), THREAD_PRIORITY_NORMAL);
    guardian_stop(&session->guardian);

    DWORD code = 0;
    bool has_exited =
        has_ended(session->program.process) && GetExitCodeProcess(session->program.process, &code);
    stage_link_finish(&session->stages, has_exited);
    sampler_write_notes(&session->sampler);
    note_crash(session, code);
    uint64_t cpu_ns = family_end(&session->family, end_ns,
                                 has_exited && session->program.is_ours && !session->has_left_time_out);
    PROCESS_MEMORY_COUNTERS memory = {sizeof memory};
    GetProcessMemoryInfo(GetCurrentProcess(), &memory, sizeof memory);
    uint64_t length_ns = run_time(&recorder->clock, end_ns);
    capture_write(
        &session->writer, RECORD_RUN_END,
        &(struct run_end_record){length_ns, code, 0, cpu_ns,
                                 clock_ns(CLOCK_PROCESS_CPUTIME_ID) - cpu_at_start, memory.PeakWorkingSetSize,
                                 session->sampler.held_ns / GREATER(session->sampler.look_count, 1),
                                 session->has_left_time_out ? end_ns - session->start_ns - length_ns : 0,
                                 .is_exit_unknown = !has_exited});
    capture_flush(&session->writer);
}

bool session_close(struct session *session, struct error *error) {
    capture_close(&session->writer);
    control_desk_close(&session->desk);
    return capture_output_flush(&session->output, &session->writer, error);
}

int session_await_exit(struct session *session) {
    DWORD code = 0;
    if (session->program.is_ours && !session->program.first_thread &&
        WaitForSingleObject(session->program.process, INFINITE) == WAIT_OBJECT_0)
        GetExitCodeProcess(session->program.process, &code);
    return (int)code;
}

void session_deinit(struct session *session) {
    struct recorder *recorder = &session->recorder;
    guardian_stop(&session->guardian);
    stage_link_close(&session->stages);
    control_desk_close(&session->desk);
    family_deinit(&session->family);
    sampler_deinit(&session->sampler);
    ARRAY_FREE(session->gauges.busy_ns);
    replayer_destroy(recorder->replayer);
    stack_table_deinit(&recorder->stacks);
    module_table_deinit(&recorder->modules);
    ARRAY_FREE(recorder->unwound.frames);
    ARRAY_FREE(recorder->moments);
    program_close(&session->program);
    close_handle(&session->timer);
    capture_writer_deinit(&session->writer);
    output_file_close(&session->output);
}
