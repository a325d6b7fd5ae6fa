/* The recorder's end of whyslow.h. This process plays the program too, by writing to the shared memory. */
#include "unit.h"

#include "base/file.h"
#include "record/stages/stage_link.h"

#include <unistd.h>

struct bench {
    struct capture_writer writer;
    struct recorder recorder;
    struct stage_link link;
};

static void bench_init(struct bench *bench) {
    stage_link_open(&bench->link);
    assert_true(bench->link.memory.shared);
    capture_writer_init(memory_file((struct span){0}), &bench->writer);
    recorder_init(&bench->writer, now_ns(), MILLISECOND, &bench->recorder);
    stage_link_start(&bench->link, &bench->recorder, false);
}

static void bench_deinit(struct bench *bench) {
    stage_link_close(&bench->link);
    recorder_deinit(&bench->recorder);
    close(bench->writer.chunks.fd);
    capture_writer_deinit(&bench->writer);
}

static struct whyslow_block_ *take_block(struct bench *bench) {
    struct whyslow_shared_ *shared = bench->link.memory.shared;
    struct whyslow_block_ *block = &shared->blocks[shared->block_count];
    shared->block_states[shared->block_count++] = WHYSLOW_IN_USE_;
    block->pid = block->tid = (uint32_t)getpid();
    block->joined_ns = now_ns();
    block->ring_mask = 63;
    return block;
}

/* Its process had become another user's by the first look, and it cannot be read. */
static void add_unreadable_switch(struct invitations *invitations) {
    ARRAY_PUSH(invitations->pending,
               (struct header_switch){getpid(), 0, now_ns(), .was_checked = true, .is_out_of_reach = true});
}

TEST(a_block_shows_that_a_process_connected_but_not_that_a_later_library_did) {
    struct bench bench;
    bench_init(&bench);
    for (int is_later = 0; is_later < 2; is_later++) {
        add_unreadable_switch(&bench.link.invitations);
        stage_link_drain(&bench.link, now_ns());
        assert_true(invitations_were_refused(&bench.link.invitations));
        take_block(&bench);
        stage_link_drain(&bench.link, now_ns());
        assert_int_equal(invitations_were_refused(&bench.link.invitations), is_later);
    }
    bench_deinit(&bench);
}

TEST(a_frame_in_the_last_reading_is_known_of_afterwards) {
    struct bench bench;
    bench_init(&bench);
    struct whyslow_block_ *block = take_block(&bench);
    block->ring[block->head++] =
        (struct whyslow_entry_){block->joined_ns, now_ns(), WHYSLOW_FRAME_, .is_written = true};
    assert_false(bench.link.has_frames);
    stage_link_finish(&bench.link, true);
    assert_true(bench.link.has_frames);
    bench_deinit(&bench);
}

RUN_TESTS(CASE(a_block_shows_that_a_process_connected_but_not_that_a_later_library_did),
          CASE(a_frame_in_the_last_reading_is_known_of_afterwards))
