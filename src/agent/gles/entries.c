/* The ways by which a program reaches GL: linking, dlsym and eglGetProcAddress. */
#include "agent/gles/gles.h"
#include "agent/loaded.h"
#include "channel/own_abi.h"

#include <dlfcn.h>
#include <link.h>
#include <stdlib.h>

struct own_functions own;
__thread unsigned gl_bank;
static void *reals[BANK_COUNT][GL_ID_COUNT];
static bool has_own_functions;

void *real_function(unsigned bank, enum gl_id id) {
    void *real = __atomic_load_n(&reals[bank][id], __ATOMIC_RELAXED);
    if (!real && !bank)
        __atomic_store_n(&reals[0][id], real = loaded_definition(gl_functions[id].name).address,
                         __ATOMIC_RELAXED);
    return real;
}

static int compare_name(const void *name, const void *function) {
    return strcmp(name, ((const struct gl_function *)function)->name);
}

static const struct gl_function *function_named(const char *name) {
    return name && (!strncmp(name, "gl", 2) || !strncmp(name, "egl", 3))
               ? bsearch(name, gl_functions, GL_ID_COUNT, sizeof *gl_functions, compare_name)
               : NULL;
}

void *entry_for(const char *name, void *real) {
    const struct gl_function *function = real ? function_named(name) : NULL;
    /* A driver's eglGetProcAddress may itself have been linked to a wrapper. */
    if (!function || real == function->entries[0])
        return real;
    for (unsigned bank = 1; bank < BANK_COUNT; bank++) {
        void *known = NULL;
        if (__atomic_compare_exchange_n(&reals[bank][function - gl_functions], &known, real, false,
                                        __ATOMIC_RELAXED, __ATOMIC_RELAXED) ||
            known == real)
            return function->entries[bank];
    }
    if (real == real_function(0, (enum gl_id)(function - gl_functions)))
        return function->entries[0];
    note_trouble(GL_CALLS_UNSEEN);
    return real;
}

typedef void *symbol_finder(void *handle, const char *name);

static symbol_finder *real_dlsym(void) {
    static symbol_finder *found;
    if (!__atomic_load_n(&found, __ATOMIC_RELAXED))
        __atomic_store_n(&found, (symbol_finder *)dlvsym(RTLD_NEXT, "dlsym", OLDEST_GLIBC), __ATOMIC_RELAXED);
    return found;
}

/* What comes after a library depends on where that is. After the program itself comes what comes after us. */
static __attribute__((noinline)) void *look_up_gl(void *handle, const char *name, void *caller) {
    if (!function_named(name) || is_within_gl_call() ||
        (handle == RTLD_NEXT && *loaded_code_at((uintptr_t)caller).file_name))
        return NULL;
    return entry_for(name, real_dlsym()(handle, name));
}

/* It ends with a jump, since the real one goes by who has called it. */
// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
EXPORTED void *dlsym(void *handle, const char *name) {
    void *entry = look_up_gl(handle, name, __builtin_return_address(0));
    return entry ? entry : real_dlsym()(handle, name);
}

static bool is_loaded(void *code) {
    return loaded_code_at((uintptr_t)code).start;
}

/* GL may come back at other addresses. Stubs that a dispatcher has made lie in no library, and so only go
 * with it. */
EXPORTED int dlclose(void *handle) { // NOLINT(readability-inconsistent-declaration-parameter-name)
    static int (*real_dlclose)(void *);
    if (!real_dlclose)
        real_dlclose = (int (*)(void *))dlvsym(RTLD_NEXT, "dlclose", OLDEST_GLIBC);
    int failure = real_dlclose(handle);
    KEEP_ERRNO;
    for (size_t id = 0; id < GL_ID_COUNT; id++)
        __atomic_store_n(&reals[0][id], NULL, __ATOMIC_RELAXED);
    if (has_own_functions && !is_loaded((void *)own.eglMakeCurrent)) {
        has_own_functions = false;
        current_context = NULL;
        for (size_t i = GL_ID_COUNT; i < BANK_COUNT * (size_t)GL_ID_COUNT; i++)
            if (!is_loaded(reals[i / GL_ID_COUNT][i % GL_ID_COUNT]))
                reals[i / GL_ID_COUNT][i % GL_ID_COUNT] = NULL;
    }
    return failure;
}

/* An older EGL gives only the functions of extensions. */
static void *own_function(void *(*find)(const char *), const char *name) {
    void *function = find(name);
    const struct gl_function *known = function_named(name);
    return function && (!known || function != known->entries[0]) ? function : loaded_definition(name).address;
}

bool own_functions_load(void) {
    if (__atomic_load_n(&has_own_functions, __ATOMIC_ACQUIRE))
        return true;
    void *find = NULL;
    for (unsigned bank = BANK_COUNT; !find && bank--;)
        find = real_function(bank, ID_eglGetProcAddress);
    if (!find)
        return false;
#define LOAD_OWN(name) own.name = (__typeof__(name) *)own_function((void *(*)(const char *))find, #name);
    EACH_OWN(LOAD_OWN)
    bool is_usable =
        own.glGetString && own.glGetIntegerv && own.glUseProgram && own.eglMakeCurrent && own.eglQuerySurface;
    __atomic_store_n(&has_own_functions, is_usable, __ATOMIC_RELEASE);
    return is_usable;
}
