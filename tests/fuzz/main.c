/* FUZZ_TARGET names what to feed. Without libFuzzer, this only feeds it the files that it is given. */
#include "base/file.h"
#include "base/random.h"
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

#ifdef WITH_LIBFUZZER
size_t LLVMFuzzerMutate(uint8_t *bytes, size_t size, size_t room);
size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t size, size_t room, unsigned seed);

static void put_odd_number(struct span body, uint64_t *state, struct buffer *changed) {
    struct cursor cursor = cursor_over(body);
    for (uint64_t skipped = random_below(state, random_below(state, 2) ? 12 : body.size + 1);
         skipped-- && cursor.left;)
        cursor_uleb(&cursor);
    buffer_bytes(changed, body.bytes, body.size - cursor.left);
    cursor_uleb(&cursor);
    buffer_uleb(changed, (UINT64_MAX >> random_below(state, 64)) + random_below(state, 3) - 1);
    struct span rest = cursor_rest(&cursor);
    buffer_bytes(changed, rest.bytes, rest.size);
}

/* A change of size would garble every record after it, so a capture is changed one record at a time, of any
 * kind alike. */
size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t size, size_t room, unsigned seed) {
    if (strcmp(getenv("FUZZ_TARGET"), "capture") != 0)
        return LLVMFuzzerMutate(bytes, size, room);
    uint64_t state = seed, best = 0;
    struct span whole = {bytes, size}, chosen = {0};
    for (struct cursor cursor = cursor_over(whole); cursor.left;) {
        uint64_t of_kind = seed + cursor_uleb(&cursor),
                 rank = random_next(&of_kind) >> 32 << 32 | random_below(&state, 1 << 30);
        struct span counted = span_from(whole, size - cursor.left);
        cursor_counted(&cursor);
        if (!cursor.failed && rank > best)
            best = rank, chosen = span_part(counted, 0, counted.size - cursor.left);
    }
    if (!chosen.size)
        return LLVMFuzzerMutate(bytes, size, room);
    struct cursor counted = cursor_over(chosen);
    struct span body = cursor_counted(&counted);
    AUTO_BUFFER changed = {0}, result = {0};
    put_odd_number(body, &state, &changed);
    if (random_below(&state, 3) == 0)
        changed.count = LLVMFuzzerMutate(changed.items, changed.count, changed.count);
    buffer_bytes(&result, bytes, (size_t)(chosen.bytes - bytes));
    buffer_counted(&result, buffer_span(&changed));
    buffer_bytes(&result, chosen.bytes + chosen.size, size - (size_t)(chosen.bytes + chosen.size - bytes));
    memcpy(bytes, result.items, LESSER(result.count, room));
    return LESSER(result.count, room);
}
#else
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
