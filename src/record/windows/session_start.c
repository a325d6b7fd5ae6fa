/* Everything up to the first sample. */
#include "base/file.h"
#include "base/windows/interrupts.h"
#include "record/replay/replayer.h"
#include "record/windows/session.h"

static void write_run(struct session *session) {
    const struct session_options *options = &session->options;
    AUTO_BUFFER command = {0};
    for (char **word = options->words; *word; word++)
        buffer_terminated(&command, *word);
    if (options->running)
        buffer_terminated(&command, session->program.path);
    capture_write(
        &session->writer, RECORD_RUN,
        &(struct run_record){clock_ns(CLOCK_REALTIME), session->start_ns, "pause", session->sampler.period_ns,
                             RUN_ON_WINDOWS | RUN_SAMPLES_KERNEL | (options->running ? RUN_ATTACHED : 0),
                             program_cpu_count(&session->program), host_name().text, buffer_span(&command),
                             .rank_plus_one = options->place.is_known ? options->place.rank + 1 : 0,
                             options->place.rank_count});
}

/* Before Windows 10 1803 there is only the coarse kind. To make that finer would change the program's own
 * sleeps. */
static HANDLE create_timer(void) {
    enum { HIGH_RESOLUTION = 2 };
    HANDLE timer = CreateWaitableTimerExW(NULL, NULL, HIGH_RESOLUTION, TIMER_ALL_ACCESS);
    return timer ? timer : CreateWaitableTimerExW(NULL, NULL, 0, TIMER_ALL_ACCESS);
}

static int create_program(struct session *session, struct error *error) {
    const char *entry = session->stages.memory.entry;
    SetEnvironmentVariableA(WHYSLOW_VARIABLE_, *entry ? entry + sizeof WHYSLOW_VARIABLE_ : NULL);
    size_t word_count = 0;
    while (session->options.words[word_count])
        word_count++;
    int status = program_create(&session->program, word_count, session->options.cpus, error);
    guardian_mind(&session->guardian, status ? 0 : GetThreadId(session->program.first_thread));
    return status;
}

static bool start_recorder(struct session *session, struct error *error) {
    struct recorder *recorder = &session->recorder;
    session->start_ns = now_ns();
    *recorder =
        (struct recorder){&session->writer,
                          {session->start_ns},
                          .stacks = {&recorder->modules},
                          .tasks = {&recorder->modules, .clock = &recorder->clock, .has_task_events = true},
                          .replayer = replayer_create(&recorder->stacks)};
    module_table_init(&session->writer, &recorder->modules);
    run_clock_pause(&recorder->clock, session->start_ns);
    sampler_init(&session->family, &session->guardian, session->options.rate_hz, &session->sampler);
    write_run(session);
    stage_link_start(&session->stages, recorder, session->options.running);
    if (!session->guardian.process)
        capture_write_note(
            &session->writer, "unguarded",
            "whyslow could not start its helper, which resumes a suspended thread if whyslow is killed.");
    return family_init(recorder, &session->program, &session->family, error) &&
           capture_output_flush(&session->output, &session->writer, error);
}

int session_start(const struct session_options *options, struct session *session, struct error *error) {
    *session = (struct session){*options, .output.fd = -1};
    stage_link_open(&session->stages);
    int status = options->running ? program_attach(options->running, &session->program, error)
                                  : program_find(options->words[0], &session->program, error);
    if (status)
        return status;
    interrupts_catch();
    if (!capture_output_open(options->output_path, session->program.path, &session->output, &session->writer,
                             error))
        return STATUS_OWN_FAILURE;
    guardian_start(&session->guardian);
    if (!options->running && (status = create_program(session, error)))
        return status;
    if (!start_recorder(session, error) || !output_file_commit(&session->output, error))
        return STATUS_OWN_FAILURE;
    control_desk_open(session->output.fd, &session->desk);
    session->timer = create_timer();
    session_set_paused(session, options->starts_paused || options->delay_ns);
    program_let_go(&session->program);
    guardian_mind(&session->guardian, 0);
    session->resume_at_ns = options->delay_ns ? now_ns() + options->delay_ns : NEVER;
    return 0;
}
