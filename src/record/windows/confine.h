/* For --cpus: the fastest, and on different cores as far as that goes. */
#pragma once
#include "base/windows/win32.h"

bool confine_to_cpus(HANDLE process, size_t count, struct error *error);
