/* FUZZ_TARGET names what to feed. Without libFuzzer, this only feeds it the files that it is given. */
#include "base/file.h"
#include "finish/finish.h"
#include "targets.h"

#include <stdio.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);
__typeof__(finish_capture) __wrap_finish_capture;

/* Naming forks, and reads this machine's files. */
void __wrap_finish_capture(struct capture *capture, const struct search_paths *paths) {
    (void)capture, (void)paths;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    static const struct {
        const char *name;
        fuzz_target *feed;
    } targets[] = {{"binary", fuzz_binary}, {"capture", fuzz_capture}, {"channel", fuzz_channel},
                   {"import", fuzz_import}, {"replay", fuzz_replay},   {"stages", fuzz_stages}};
    const char *wanted = getenv("FUZZ_TARGET");
    for (size_t i = 0; wanted && i < COUNT_OF(targets); i++) {
        if (!strcmp(wanted, targets[i].name)) {
            targets[i].feed((struct span){bytes, size});
            return 0;
        }
    }
    fputs("Set FUZZ_TARGET to binary, capture, channel, import, replay or stages.\n", stderr);
    exit(2);
}

#ifndef WITH_LIBFUZZER
int main(int count, char **words) {
    for (int i = 1; i < count; i++) {
        AUTO_CLOSE int fd = open_regular(words[i]);
        AUTO_BUFFER bytes = {0};
        if (fd < 0 || !read_all(fd, SIZE_MAX, &bytes))
            return 2;
        AUTO_FREE uint8_t *exact = copy_bytes(bytes.items, bytes.count);
        LLVMFuzzerTestOneInput(exact, bytes.count);
    }
    return 0;
}
#endif
