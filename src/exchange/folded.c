/* Folded stacks, as flame graph tools read them: `outer;inner COUNT`. A count is microseconds of CPU time. */
#include "base/file.h"
#include "base/text.h"
#include "exchange/exchange.h"
#include "profile/call_tree.h"

#include <math.h>

enum { WRITE_SIZE = 1 << 20 };

static void put_frame(struct buffer *stack, const char *name) {
    if (stack->count)
        buffer_byte(stack, ';');
    size_t start = stack->count;
    text_put_printable(stack, *name ? name : "?");
    /* Rust has `[u8; 4]` and Java has `Ljava/lang/String;`. The format has no way to escape them. */
    for (size_t i = start; i < stack->count; i++)
        if (stack->items[i] == ';')
            stack->items[i] = ':';
}

bool write_folded(const struct profile *profile, int fd) {
    AUTO_CALL_TREE tree = tree_of_calls(profile, TREE_EXACT);
    const struct call *calls = tree.items;
    AUTO_FREE size_t *lengths = NEW_ARRAY(size_t, tree.count); /* of the text up to each call */
    AUTO_BUFFER stack = {0};
    AUTO_BUFFER out = {0};
    for (uint32_t id = calls[0].first_child; id;) {
        stack.count = lengths[calls[id].parent];
        put_frame(&stack, profile->functions.items[calls[id].function].name);
        lengths[id] = stack.count;
        double microseconds = round(calls[id].cost.self_s * 1e6);
        if (microseconds > 0)
            buffer_format(&out, "%s %.0f\n", buffer_text(&stack), microseconds);
        if (out.count > WRITE_SIZE) {
            if (!write_all(fd, buffer_span(&out)))
                return false;
            out.count = 0;
        }
        uint32_t next = calls[id].first_child;
        for (; id && !next; id = calls[id].parent)
            next = calls[id].next_sibling;
        id = next;
    }
    return write_all(fd, buffer_span(&out));
}
