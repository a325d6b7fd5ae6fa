/* The sizes of this machine's caches and the speed of its memory, which findings are held against. */
#pragma once
#include "capture/records.h"

/* The speed takes a tenth of a second to measure, so it is kept in the user's cache folder, and measured only
 * for a recording with samples enough. */
struct machine_record machine_facts(uint64_t sample_count);
