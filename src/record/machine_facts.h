/* The sizes of this machine's caches and the speed of its memory, which findings are held against. */
#pragma once
#include "capture/records.h"

/* The speed takes a tenth of a second to measure, so it is kept in the user's cache folder, and measured only
 * for a recording with samples enough. */
struct machine_record machine_facts(uint64_t sample_count);

/* The system's part. The first gives all but the speed. */
struct machine_record describe_processor(void);
uint64_t available_memory(void);
/* Calls time_streaming on that much memory, every page of which has been touched. 0 on failure. */
uint64_t measure_bandwidth(size_t size);
uint64_t time_streaming(void *memory, size_t size);
