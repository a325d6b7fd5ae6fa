/* Questions about the libraries that are loaded, answered from their headers. dlsym would miss a library that
 * was opened with RTLD_LOCAL, use the heap, change dlerror, and wait for any dlopen in progress. */
#pragma once
#include <stdbool.h>
#include <stdint.h>

struct definition {
    void *address;        /* NULL if there is none */
    bool is_interposable; /* its own library calls it through a relocation, and so calls ours */
};

/* The first, other than the agent's. */
struct definition loaded_definition(const char *symbol);

struct loaded_code {
    uintptr_t start, end; /* of a readable segment of code; 0 if there is none */
    const char *file_name;
    uint64_t identity; /* differs if another library takes its place */
};

struct loaded_code loaded_code_at(uintptr_t address);
/* How many libraries have ever been loaded. */
uint64_t loaded_count(void);
