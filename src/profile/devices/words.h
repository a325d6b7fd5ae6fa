/* How all views name what happened on a device. The caller frees each text that is not const. */
#pragma once
#include "profile/ranking.h"

const char *operation_kind_name(enum device_operation_kind kind);
const char *wait_part_name(enum wait_part part);

/* "blur (main.c:12)", or the name alone if the node has no line. */
char *name_with_line(const struct profile *profile, const char *name, uint32_t node);
/* As in "it waited for …": "cv::blur's kernel boxFilter". */
char *awaited_words(const struct profile *profile, const struct device_wait *wait);
/* "queue 2 (NVIDIA T4)". */
char *queue_name(const struct profile *profile, uint32_t id);
/* As a slice of a timeline: "blur", "compiling blur" or "blur ×40". */
char *command_name(const struct profile *profile, const struct device_command *command);

/* Those that the filter leaves anything of, by their time. */
struct ranking rank_operations(const struct profile_devices *devices);
