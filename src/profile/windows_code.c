#include "profile/windows_code.h"

#include "base/text.h"

#include <ctype.h>

/* Windows does not mind the case of a file's name. */
struct lowered {
    char text[256];
};

static struct lowered lowered(const char *text) {
    struct lowered result = {""};
    for (size_t i = 0; text[i] && i < sizeof result.text - 1; i++)
        result.text[i] = (char)tolower((unsigned char)text[i]);
    return result;
}

bool is_dll(const char *name) {
    const char *dot = strrchr(name, '.');
    return dot && IS_ANY(lowered(dot).text, ".dll", ".pyd", ".drv", ".ocx", ".ax", ".mexw64", ".node");
}

bool is_windows_runtime_name(const char *name) {
    return STARTS_WITH_ANY(lowered(name).text, "ntdll", "kernel32", "kernelbase", "win32u", "ucrtbase",
                           "msvcrt", "msvcr1", "msvcp", "vcruntime", "libstdc++", "libgcc_s", "libwinpthread",
                           "libc++", "libunwind");
}

bool is_windows_thread_pool(const struct profile_module *module) {
    return is_dll(module->name) &&
           STARTS_WITH_ANY(lowered(module->name).text, "vcomp", "concrt", "tbb.", "tbb1", "libtbb1");
}

bool is_installed_on_windows(const struct profile_module *module) {
    struct lowered path = lowered(module->path);
    return strstr(path.text, ":/windows/") || strstr(path.text, "/vcpkg") ||
           strstr(path.text, "/library/bin/") || strstr(path.text, "/mingw64/") ||
           strstr(path.text, "/ucrt64/") || STARTS_WITH_ANY(lowered(module->name).text, "opencv_");
}

bool is_windows_startup(const char *function) {
    return IS_ANY(function, "RtlUserThreadStart", "BaseThreadInitThunk", "mainCRTStartup", "wmainCRTStartup",
                  "WinMainCRTStartup", "wWinMainCRTStartup", "__tmainCRTStartup", "invoke_main",
                  "pthread_create_wrapper", "_beginthreadex_trampoline", "_beginthread_trampoline") ||
           STARTS_WITH_ANY(function, "__scrt_common_main", "thread_start<");
}

bool is_windows_runtime_source(const char *file) {
    struct lowered path = lowered(file);
    return strstr(path.text, "/vc/tools/msvc/") || strstr(path.text, "/windows kits/") ||
           strstr(path.text, "/vctools/crt/") || strstr(path.text, "/crts/ucrt/") ||
           strstr(path.text, "/include/c++/") || strstr(path.text, "/mingw-w64-") ||
           strstr(path.text, "mingw32/include/") || strstr(path.text, "/mingw-w64/include/");
}
