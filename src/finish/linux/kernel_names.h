/* Names the kernel's frames from /proc/kallsyms. */
#pragma once
#include "capture/names.h"
#include "capture/records.h"

/* Addresses that it cannot name are dropped: all of them, after a reboot or without the right to read them.
 */
void name_kernel_addresses(const struct module_record *module, struct module_names *names);
