/* Folded stacks, as flame graph tools read them: `outer;inner COUNT`. A count is microseconds. */
#include "base/file.h"
#include "exchange/export/export.h"
#include "profile/call_tree.h"
#include "profile/rounding.h"

#include <inttypes.h>

static void put_frame(struct buffer *stack, const char *name) {
    if (stack->count)
        buffer_byte(stack, ';');
    size_t start = stack->count;
    put_plain_name(stack, name);
    /* Rust has `[u8; 4]` and Java has `Ljava/lang/String;`. The format has no way to escape them. */
    for (size_t i = start; i < stack->count; i++)
        if (stack->items[i] == ';')
            stack->items[i] = ':';
}

void write_folded(const struct export_request *request, struct stream *stream) {
    const struct profile *profile = request->profile;
    AUTO_CALL_TREE tree = tree_of_calls(profile, TREE_EXACT);
    const struct call *calls = tree.items;
    AUTO_FREE size_t *lengths = NEW_ARRAY(size_t, tree.count); /* of the text up to each call */
    AUTO_BUFFER stack = {0};
    struct rounding rounding = {0};
    for (uint32_t id = calls[0].first_child; id && stream_drain(stream);) {
        stack.count = lengths[calls[id].parent];
        const struct profile_line *line = &profile->lines.items[calls[id].line];
        const char *name = profile->functions.items[calls[id].function].name;
        AUTO_FREE char *placed =
            line->number ? format_text("%s (%s:%" PRIu32 ")", name, path_name(line->file), line->number)
                         : NULL;
        put_frame(&stack, placed ? placed : name);
        lengths[id] = stack.count;
        uint64_t microseconds = round_next(&rounding, calls[id].cost.self_s * 1e6);
        if (microseconds) {
            buffer_bytes(&stream->buffer, stack.items, stack.count);
            buffer_format(&stream->buffer, " %" PRIu64 "\n", microseconds);
        }
        uint32_t next = calls[id].first_child;
        for (; id && !next; id = calls[id].parent)
            next = calls[id].next_sibling;
        id = next;
    }
}
