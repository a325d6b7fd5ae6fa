/* Tells whyslow.h where the recorder is, and an OpenCL loader where our layer is, without the program's
 * environment showing either. */
#include "agent/loaded.h"
#include "agent/stages.h"

#define LAYERS_VARIABLE "OPENCL_LAYERS"

static char *search_environment(const char *name) {
    size_t length = strlen(name);
    for (char **entry = environ; length && entry && *entry; entry++)
        if (!strncmp(*entry, name, length) && (*entry)[length] == '=')
            return *entry + length + 1;
    return NULL;
}

/* Ours comes first, which is nearest the driver, so that the user's layers see only what the program does. A
 * loader cuts the list up in place. */
static char *with_our_layer(char *others) {
    static char list[4096];
    KEEP_ERRNO;
    agent_start();
    const struct channel *channel = agent.channel;
    if (!channel || !*channel->opencl_layer_path)
        return others;
    int length = snprintf(list, sizeof list, "%.*s%s%s", (int)sizeof channel->opencl_layer_path,
                          channel->opencl_layer_path, others ? ":" : "", others ? others : "");
    return (size_t)length < sizeof list ? list : others;
}

/* An allocator may call this before dlsym can work. */
INTERPOSES char *getenv(const char *name) { // NOLINT(readability-inconsistent-declaration-parameter-name)
    if (!strcmp(name, WHYSLOW_VARIABLE_)) {
        agent_start();
        if (agent.channel && *agent.preload.stages_entry)
            return agent.preload.stages_entry + sizeof WHYSLOW_VARIABLE_;
    }
    char *value = agent.has_found_hidden ? NEXT(getenv)(name) : search_environment(name);
    bool is_for_loader = !strcmp(name, LAYERS_VARIABLE) &&
                         strstr(loaded_code_at((uintptr_t)__builtin_return_address(0)).file_name, "OpenCL");
    return is_for_loader ? with_our_layer(value) : value;
}

/* Khronos's loader asks this way, and may be linked into anything. The agent enters no privileged program. */
INTERPOSES char *
secure_getenv(const char *name) { // NOLINT(readability-inconsistent-declaration-parameter-name)
    char *value = agent.has_found_hidden ? NEXT(secure_getenv)(name) : search_environment(name);
    return strcmp(name, LAYERS_VARIABLE) ? value : with_our_layer(value);
}
