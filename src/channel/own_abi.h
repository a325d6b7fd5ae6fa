/* The one kind of program that the agent of this build can enter. */
#pragma once
#include <elf.h>

#if defined(__x86_64__)
#define OWN_MACHINE EM_X86_64
#define OWN_ABI "an x86-64"
#define OWN_LOADER "/lib64/ld-linux-x86-64.so.2"
#define OLDEST_GLIBC "GLIBC_2.2.5"
#elif defined(__aarch64__)
#define OWN_MACHINE EM_AARCH64
#define OWN_ABI "an AArch64"
#define OWN_LOADER "/lib/ld-linux-aarch64.so.1"
#define OLDEST_GLIBC "GLIBC_2.17"
#elif defined(__arm__)
#define OWN_MACHINE EM_ARM
#define OWN_ABI "a 32-bit ARM"
#ifdef __ARM_PCS_VFP
#define OWN_LOADER "/lib/ld-linux-armhf.so.3"
#else
#define OWN_LOADER "/lib/ld-linux.so.3"
#endif
#define OLDEST_GLIBC "GLIBC_2.4"
#else
#error "whyslow runs on x86-64, AArch64 and ARM."
#endif

#define IS_WIDE (sizeof(void *) == 8)
