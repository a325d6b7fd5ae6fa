#include "remote/outpost.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/map.h"
#include "base/shell.h"
#include "base/text.h"

#include <inttypes.h>
#include <unistd.h>

#define MARK "whyslow:" /* a login may print other things */
#define FOLDER_VARIABLE "WHYSLOW_TARGET_DIR"

/* The builds that run there, the best first. */
static const char *const *builds_for(const char *system, bool has_armel_loader) {
    static const char *const wide[] = {"aarch64", NULL}, *const newer[] = {"armhf", "armel", NULL},
                             *const older[] = {"armel", NULL}, *const soft[] = {"armel", "armhf", NULL},
                             *const desktop[] = {"x86_64", NULL};
    return IS_ANY(system, "Linux aarch64", "Linux arm64")   ? wide
           : IS_ANY(system, "Linux armv7l", "Linux armv8l") ? (has_armel_loader ? soft : newer)
           : STARTS_WITH_ANY(system, "Linux armv5", "Linux armv6") && ends_with(system, "l") ? older
           : !strcmp(system, "Linux x86_64")                                                 ? desktop
                                                                                             : NULL;
}

static char *find_recorder(const char *const *builds) {
    static const char *const places[] = {".", "../lib/whyslow"};
    AUTO_FREE char *program = realpath("/proc/self/exe", NULL);
    AUTO_FREE char *folder = path_folder(program ? program : ".");
    for (; *builds; builds++) {
        for (size_t i = 0; i < COUNT_OF(places); i++) {
            char *path = format_text("%s/%s/%s/" TETHER_RECORDER, folder, places[i], *builds);
            if (!access(path, R_OK))
                return path;
            free(path);
        }
    }
    return NULL;
}

/* An empty file runs as a script, unless the folder is mounted noexec. */
static void write_survey(struct target target, struct buffer *script) {
    const char *chosen = getenv(FOLDER_VARIABLE);
    buffer_append(script,
                  "echo; echo " MARK
                  "$(uname -sm); [ -e /lib/ld-linux-armhf.so.3 ]; h=$?; [ -e /lib/ld-linux.so.3 ]; echo " MARK
                  "$h$?; for b in ");
    if (chosen)
        shell_put_word(script, chosen);
    else if (target.app)
        buffer_append(script, "\"$PWD\""); /* run-as starts in the app's own folder */
    else
        buffer_append(script, "\"${TMPDIR:-/tmp}\" /data/local/tmp /tmp /var/tmp /dev/shm \"$HOME\"");
    buffer_format(script,
                  "; do d=$b/whyslow-%016" PRIx64
                  "; mkdir -m 700 \"$d\" 2>/dev/null || continue; r=$d/" TETHER_RECORDER "; "
                  "if (true >\"$r\" && chmod 700 \"$r\" && \"$r\") 2>/dev/null; then echo \"" MARK
                  "$d\"; break; fi; rm -rf \"$d\"; done; true",
                  hash_bytes(clock_ns(CLOCK_REALTIME), &(pid_t){getpid()}, sizeof(pid_t)));
}

static char *next_answer(const char **rest) {
    const char *line = strstr(*rest, "\n" MARK);
    if (!line)
        return NULL;
    *rest = line + strlen("\n" MARK);
    return copy_text_part(*rest, strcspn(*rest, "\r\n"));
}

static bool explain_silence(struct target target, int status, struct error *error) {
    if (status == 127)
        return FAIL(error, "there is no %s command here, or no sh there. Install %s.",
                    target.is_android ? "adb" : "ssh", target.is_android ? "adb" : "openssh-client");
    if (target.app)
        return FAIL(error,
                    "cannot run as %.100s on %.100s. The device has to be in `adb devices`, and the app "
                    "installed, with android:debuggable=\"true\".",
                    target.app, target.name);
    return target.is_android ? FAIL(error,
                                    "cannot reach the device %.100s. `adb devices` lists the serial numbers, "
                                    "and which still have to allow USB debugging.",
                                    target.name)
                             : FAIL(error,
                                    "cannot reach %.100s. Check that `ssh %.100s true` works. For another "
                                    "port, give ssh://HOST:PORT.",
                                    target.name, target.name);
}

int outpost_run(const struct outpost *outpost, const char *script) {
    AUTO_FREE char *whole = format_text("%s%s", outpost->preface, script);
    return transport_run(outpost->transport, whole, NULL);
}

void outpost_remove(const struct outpost *outpost) {
    if (outpost->preface)
        outpost_run(outpost, "rm -rf \"$d\"");
}

bool outpost_send(const struct outpost *outpost, const char *path, const char *name, struct error *error) {
    AUTO_FREE char *remote_path = format_text("%s/%s", outpost->folder, name);
    return transport_send_file(outpost->transport, path, remote_path) ||
           FAIL(error,
                "cannot copy %s to %.200s on %.100s. Name a folder with 3 MB of room in " FOLDER_VARIABLE ".",
                name, outpost->folder, outpost->transport->target.name);
}

/* The recorder does without one that has not been built, and says so if it was needed. */
bool outpost_send_library(const struct outpost *outpost, const char *name, struct error *error) {
    AUTO_FREE char *path = format_text("%s/%s", outpost->build_folder, name);
    return access(path, R_OK) || outpost_send(outpost, path, name, error);
}

static bool equip(struct outpost *outpost, const char *system, bool has_armel_loader, struct error *error) {
    const char *name = outpost->transport->target.name, *const *builds = builds_for(system, has_armel_loader);
    if (!builds)
        return FAIL(error,
                    "%.100s is %.100s, and whyslow records on Linux for AArch64, ARMv5 to ARMv8 and x86-64. "
                    "Record there with perf, and `whyslow import` that.",
                    name, system);
    AUTO_FREE char *recorder = find_recorder(builds);
    if (!recorder)
        return FAIL(error,
                    "%.100s is %.100s, for which there is no recorder here yet. In whyslow's source: make "
                    "cross TARGET=%s",
                    name, system, *builds);
    if (!outpost->folder)
        return FAIL(error,
                    "%.100s has no folder that can be written to and can run programs: %.200s read-only, "
                    "full or mounted noexec. Name one in " FOLDER_VARIABLE ".",
                    name,
                    getenv(FOLDER_VARIABLE) ? "the one that was named is"
                                            : "/tmp, /var/tmp, /dev/shm and the home folder are");
    outpost->build_folder = path_folder(recorder);
    if (!outpost_send(outpost, recorder, TETHER_RECORDER, error))
        return false;
    return !outpost_run(outpost,
                        "chmod 700 \"$d/" TETHER_RECORDER "\" && \"$d/" TETHER_RECORDER "\" --version") ||
           FAIL(error,
                "%.200s does not run on %.100s. It needs Linux 3.2; on a board without an FPU, only the "
                "armel build will do.",
                recorder, name);
}

bool outpost_set_up(const struct transport *transport, struct outpost *outpost, struct error *error) {
    *outpost = (struct outpost){transport};
    AUTO_BUFFER script = {0};
    AUTO_BUFFER output = {0};
    write_survey(transport->target, &script);
    int status = transport_run(transport, buffer_text(&script), &output);
    const char *rest = buffer_text(&output);
    AUTO_FREE char *system = next_answer(&rest);
    AUTO_FREE char *lacks_loaders = next_answer(&rest); /* of armhf, and of armel */
    const char *folder = outpost->folder = next_answer(&rest);
    if (!system || !lacks_loaders)
        return explain_silence(transport->target, status, error);
    if (folder) {
        struct buffer preface = {0};
        buffer_append(&preface, "d=");
        shell_put_word(&preface, folder);
        buffer_append(&preface, "; ");
        outpost->preface = buffer_release_text(&preface);
    }
    return equip(outpost, system, !strcmp(lacks_loaders, "10"), error);
}

void outpost_deinit(struct outpost *outpost) {
    free(outpost->preface);
    free(outpost->folder);
    free(outpost->build_folder);
}
