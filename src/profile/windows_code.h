/* Tells Windows' own code, and its compilers', from the user's. */
#pragma once
#include "profile/profile.h"

static inline bool profile_is_of_windows(const struct profile *profile) {
    return profile->run.flags & RUN_ON_WINDOWS;
}

bool is_dll(const char *name);
/* The C and C++ libraries, and the DLLs that every program has. The name may lack its extension. */
bool is_windows_runtime_name(const char *name);

static inline bool is_windows_runtime(const struct profile_module *module) {
    return is_dll(module->name) && is_windows_runtime_name(module->name);
}

bool is_windows_thread_pool(const struct profile_module *module);
bool is_installed_on_windows(const struct profile_module *module);
bool is_windows_startup(const char *function);
/* Of the C and C++ libraries, which are inlined or linked in. */
bool is_windows_runtime_source(const char *file);
