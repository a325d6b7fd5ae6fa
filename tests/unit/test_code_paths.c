/* Following code that is given as bytes. */
#include "unit.h"

#include "machine/return_path.h"

struct counted_code {
    struct span bytes;
    size_t reads;
};

static struct span bytes_at(void *source, uint64_t address) {
    struct counted_code *counted = source;
    assert_true(++counted->reads < 1000);
    return span_from(counted->bytes, address);
}

TEST(the_search_for_a_prologue_does_not_wrap_around_address_zero) {
    for (size_t start = 0; start <= 40; start += 2) {
        uint8_t bytes[64] = {0};
        static const uint8_t function[] = {0x10, 0xb5, 0x00, 0xbf, 0xfe, 0xe7}; /* push {r4, lr}; nop; b . */
        memcpy(bytes + start, function, sizeof function);
        struct code code = {arch_by_id(ARCH_ARM), bytes_at, &(struct counted_code){{bytes, sizeof bytes}}};
        struct return_path path;
        assert_true(find_entry_path(&code, start + 4 + 1, 100, &path));
        assert_int_equal(path.return_address.offsets[0], 4);
        code_forget(&code);
    }
}

RUN_TESTS(CASE(the_search_for_a_prologue_does_not_wrap_around_address_zero))
