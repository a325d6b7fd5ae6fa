/* The recorder's end of channel/device_rings.h. The program can scribble on the rings, so every note is
 * copied and checked. */
#pragma once
#include "channel/channel.h"
#include "record/devices/commands.h"
#include "record/gles/frame_log.h"

struct site_stack {
    uint32_t site;
    uint32_t stack; /* as in a command_record */
};

struct ring_reader {
    pid_t pid;
    struct device_ring *ring;
    uint64_t read, dropped;
    struct commands commands;
    struct frame_log frames;
    ARRAY(struct site_stack) sites; /* the latest, by id */
    struct map devices;             /* the index of each one's clock, plus one */
    ARRAY(uint64_t) device_ids;     /* in the capture, by that index */
};

struct device_link {
    struct channel *channel;
    struct device_rings *shared; /* without its rings */
    int fd, layer_fd;
    struct device_log log;
    struct frame_logs frames;
    struct ring_reader *readers[DEVICE_RING_COUNT];
    struct map operation_ids;
    uint64_t queue_count, device_count;
    bool has_kernel;
    struct device_troubles troubles;
};

/* `channel` is NULL if there is no agent. All zeroes is a closed link. */
void device_link_open(struct channel *channel, struct recorder *recorder, struct device_link *link);
void device_link_close(struct device_link *link);

/* One of the MESSAGE_DEVICE kinds. False if it makes no sense. */
bool device_link_on_message(struct device_link *link, struct thread *thread, const struct message *message);
/* After the channel's messages up to that time, and before the stages'. Returns how many notes there were. */
size_t device_link_drain(struct device_link *link, uint64_t until_ns);
/* Now and then. Writes what is complete, and frees the rings of processes that have ended. */
void device_link_tend(struct device_link *link, uint64_t time_ns);
/* Just before a pause, after which the times of earlier calls could not be placed. */
void device_link_settle(struct device_link *link);
/* Writes all that is left. */
void device_link_finish(struct device_link *link, bool has_program_ended);

/* descriptions.c */
bool describe_queue(struct device_link *link, struct ring_reader *reader, uint64_t id, struct span body);
bool describe_operation(struct device_link *link, struct ring_reader *reader, uint64_t id, struct span body);
bool describe_site(struct recorder *recorder, struct ring_reader *reader, struct thread *thread, uint64_t id,
                   struct span body);
uint32_t stack_of_site(const struct ring_reader *reader, uint32_t site);

/* device_notes.c. `agent_obstacle` is "" unless the program has no agent. */
void write_device_notes(const struct device_link *link, const char *agent_obstacle);
