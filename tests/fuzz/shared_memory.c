/* What a program can write to the memory that it shares with the recorder. This process plays the program
 * too. */
#include "base/file.h"
#include "record/agent_link.h"
#include "record/devices/device_link.h"
#include "record/stages/stage_link.h"
#include "targets.h"

#include <unistd.h>

struct bench {
    struct capture_writer writer;
    struct recorder recorder;
    uint64_t start_ns;
};

static void bench_init(struct bench *bench) {
    bench->start_ns = now_ns();
    capture_writer_init(memory_file((struct span){0}), &bench->writer);
    capture_write(&bench->writer, RECORD_RUN,
                  &(struct run_record){.engine = "timer", .period_ns = MILLISECOND});
    recorder_init(&bench->writer, bench->start_ns, MILLISECOND, &bench->recorder);
    struct tasks *tasks = &bench->recorder.tasks;
    tasks->has_task_events = tasks->has_mapping_events = true;
    tasks_thread(tasks, bench->start_ns, getpid(), getpid())->process->has_stale_mappings = false;
}

/* Whatever the program did, the capture has to open. */
static void bench_end(struct bench *bench, size_t choice) {
    python_stacks_flush(&bench->recorder.python, NEVER);
    tasks_end(&bench->recorder.tasks, now_ns());
    recorder_deinit(&bench->recorder);
    capture_close(&bench->writer);
    AUTO_CLOSE int fd = bench->writer.chunks.fd;
    capture_writer_deinit(&bench->writer);
    struct span file = map_file(fd);
    struct capture capture;
    struct error error;
    if (!capture_decode(file, &capture, &error))
        abort();
    show_in_every_way(&capture, choice);
    capture_deinit(&capture);
    unmap_file(&file);
}

/* Each message is its kind, two values and a counted body. */
void fuzz_channel(struct span input) {
    struct agent_link link;
    struct device_link devices;
    struct bench bench;
    struct error error;
    if (!agent_link_open(MILLISECOND, &link, &error))
        abort();
    bench_init(&bench);
    device_link_open(link.channel, &bench.recorder, link.devices = &devices);
    agent_link_assign(&link, AGENT_SAMPLES_USER | AGENT_SAMPLES_KERNEL | AGENT_SAMPLES_PYTHON);
    struct cursor cursor = cursor_over(input);
    for (size_t slot = SMALL_SLOTS; cursor.left && slot < SMALL_SLOTS + 32; slot++) {
        struct message *message = slot_message(link.channel, slot);
        *message = (struct message){now_ns(), cursor_u8(&cursor), .pid = getpid(), .tid = getpid()};
        message->values[0] = cursor_uleb(&cursor);
        message->values[1] = cursor_uleb(&cursor);
        struct span body = cursor_counted(&cursor);
        message->body_size = (uint32_t)LESSER(body.size, slot_room(slot));
        if (body.size)
            memcpy(message->body, body.bytes, message->body_size);
        channel_publish(link.channel, slot);
    }
    agent_link_drain(&link, &bench.recorder, NEVER);
    device_link_drain(&devices, NEVER);
    device_link_finish(&devices, true);
    device_link_close(&devices);
    agent_link_close(&link);
    bench_end(&bench, input.size);
}

/* Each write is a place in the first block or the first names, and a value that may count from the start of
 * the run. */
void fuzz_stages(struct span input) {
    struct stage_link link;
    struct bench bench;
    stage_link_open(&link);
    bench_init(&bench);
    stage_link_start(&link, &bench.recorder, false);
    struct whyslow_shared_ *shared = link.memory.shared;
    struct whyslow_block_ *block = shared->blocks;
    uint8_t *const parts[] = {(uint8_t *)block,
                              (uint8_t *)block->open,
                              (uint8_t *)block->tallies,
                              (uint8_t *)block->ring,
                              (uint8_t *)&shared->names[WHYSLOW_KINDS_],
                              (uint8_t *)&shared->request};
    shared->block_count = 1;
    shared->block_states[0] = WHYSLOW_IN_USE_;
    block->pid = block->tid = (uint32_t)getpid();
    block->ring_mask = 63;
    for (struct cursor cursor = cursor_over(input); cursor.left;) {
        uint8_t form = cursor_u8(&cursor),
                *place = parts[form % 8 % COUNT_OF(parts)] + 4 * (size_t)cursor_u8(&cursor);
        uint64_t value = cursor_uleb(&cursor) + (form & 8 ? bench.start_ns : 0);
        memcpy(place, &value, form & 24 ? 8 : 4);
        if (form == UINT8_MAX)
            stage_link_drain(&link, now_ns());
    }
    shared->block_count = LESSER(shared->block_count, 2);
    stage_link_tend(&link);
    stage_link_finish(&link, true);
    bench_end(&bench, input.size);
}
