/* A timer that the agent finds has no name, only the code that started it. */
#pragma once
#include "record/recorder.h"

/* `text` has return addresses of that process in hexadecimal, outermost first. Returns them as a stack. */
uint32_t timer_site_stack(struct recorder *recorder, pid_t pid, const char *text);
