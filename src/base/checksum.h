/* CRC-32 as in gzip and .gnu_debuglink. It is written out because the recorder links libc alone. */
#pragma once
#include "base/cursor.h"

/* Start with 0; pass the result back in to continue. */
uint32_t checksum_update(uint32_t checksum, struct span span);
