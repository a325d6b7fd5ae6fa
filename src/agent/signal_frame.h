/* What the kernel gives a signal handler, and wants of it, on this processor. */
#pragma once
#include <stdint.h>
#include <ucontext.h>

#if defined(__x86_64__)
enum { SAMPLE_REGISTER_COUNT = 17, SAMPLE_STACK_POINTER = 7 };
#elif defined(__aarch64__)
enum { SAMPLE_REGISTER_COUNT = 33, SAMPLE_STACK_POINTER = 31 };
#else
enum { SAMPLE_REGISTER_COUNT = 16, SAMPLE_STACK_POINTER = 13 };
#endif

/* By its DWARF number. */
uint64_t context_register(const mcontext_t *context, unsigned number);
void agent_return_from_signal(void);
