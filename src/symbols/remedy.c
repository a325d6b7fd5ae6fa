#include "symbols/remedy.h"

#include "base/file.h"
#include "base/text.h"

#include <dirent.h>

#define PACKAGE_LISTS "/var/lib/dpkg/info"

static bool is_installed_file(const char *path) {
    static const char *const folders[] = {"/usr/", "/lib", "/bin/", "/sbin/"};
    for (size_t i = 0; i < COUNT_OF(folders); i++)
        if (starts_with(path, folders[i]))
            return !starts_with(path, "/usr/local/");
    return false;
}

static bool awaits_package(const struct remedy_request *request) {
    return request->is_significant && request->names->level < NAMES_LINES && !request->names->remedy &&
           is_installed_file(request->module->path);
}

static bool list_has(const char *list, const char *path) {
    /* Packages still say /lib where the file is now in /usr/lib. */
    AUTO_FREE char *line = format_text("\n%s\n", path);
    AUTO_FREE char *old_line =
        format_text("\n%s\n", path + (starts_with(path, "/usr/") ? strlen("/usr") : 0));
    return strstr(list, line) || strstr(list, old_line);
}

static void recommend_package(const char *list_name, struct module_names *names) {
    size_t length = LESSER(strcspn(list_name, ":"), strlen(list_name) - strlen(".list"));
    AUTO_FREE char *package = copy_text_part(list_name, length);
    AUTO_FREE char *remedy = !strcmp(package, "libc6")
                                 ? copy_text("Install libc6-dbg.")
                                 : format_text("Install %s-dbgsym, or set DEBUGINFOD_URLS.", package);
    names->remedy = strings_intern(&names->strings, remedy);
}

static void recommend_packages(const struct remedy_request *requests, size_t count) {
    size_t awaiting = 0;
    for (size_t i = 0; i < count; i++)
        awaiting += awaits_package(&requests[i]);
    DIR *folder = awaiting ? opendir(PACKAGE_LISTS) : NULL;
    for (const struct dirent *entry; folder && awaiting && (entry = readdir(folder));) {
        AUTO_FREE char *list =
            ends_with(entry->d_name, ".list") ? read_system_text(PACKAGE_LISTS "/%s", entry->d_name) : NULL;
        for (size_t i = 0; list && i < count; i++) {
            if (awaits_package(&requests[i]) && list_has(list, requests[i].module->path)) {
                recommend_package(entry->d_name, requests[i].names);
                awaiting--;
            }
        }
    }
    if (folder)
        closedir(folder);
}

/* Every runtime has a few stubs that it does not name. */
static bool is_poorly_covered(const struct module_names *names) {
    size_t unnamed_count = 0;
    ARRAY_EACH (named, names->addresses) {
        uint32_t function = names->places.items[named->place - 1].function;
        unnamed_count += (names->functions.items[function - 1].flags & FUNCTION_UNNAMED) != 0;
    }
    return unnamed_count * 5 > names->addresses.count;
}

static const char *perf_map_remedy(const struct module_names *names) {
    if (!names->level)
        return "Have the runtime write a perf map: node --perf-basic-prof, java "
               "-XX:+UnlockDiagnosticVMOptions "
               "-XX:+DumpPerfMapAtExit -XX:+PreserveFramePointer. A forked child needs a map of its own.";
    return is_poorly_covered(names)
               ? "Its perf map leaves sampled code out. The runtime has to list each function "
                 "as `START SIZE name`, in hex, and flush the map before it exits."
               : NULL;
}

static const char *general_remedy(const struct module_record *module, const struct module_names *names) {
    enum names_level level = names->level;
    if (module->kind == MODULE_GENERATED)
        return module->is_pe ? "Code that is generated at run time has no names on Windows."
                             : perf_map_remedy(names);
    if (module->kind != MODULE_FILE || level >= NAMES_LINES)
        return NULL;
    if (level == NAMES_NONE)
        return "Give the build that ran, with --symbols DIR or --sysroot DIR.";
    if (module->is_pe)
        return "Build it with /Zi and /DEBUG, or under MinGW with -g. Neither slows it down.";
    if (is_installed_file(module->path))
        return "Install its debug package, or set DEBUGINFOD_URLS.";
    return level == NAMES_SYMBOLS
               ? "Add -g to its compiler flags, which leaves the code as it is."
               : "Build it with -g and do not strip it, or give its debug file with --symbols DIR.";
}

void add_remedies(const struct remedy_request *requests, size_t count) {
    recommend_packages(requests, count);
    for (size_t i = 0; i < count; i++) {
        struct module_names *names = requests[i].names;
        if (!names->remedy)
            names->remedy = strings_intern(&names->strings, general_remedy(requests[i].module, names));
    }
}
