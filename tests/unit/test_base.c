#include "unit.h"

#include "base/checksum.h"
#include "base/encoding.h"
#include "base/file.h"
#include "base/map.h"
#include "base/shell.h"
#include "base/sort.h"
#include "base/text.h"

TEST(a_map_behaves_like_an_array) {
    enum { KEYS = 300 };
    uint32_t expected[KEYS] = {0};
    AUTO_MAP map = {0};
    uint64_t seed = 1;
    for (int turn = 0; turn < 50000; turn++) {
        uint64_t key = random_below(&seed, KEYS), other = random_below(&seed, KEYS);
        expected[key] = (uint32_t)random_below(&seed, 3);
        if (expected[key])
            map_put_id(&map, key << 40, expected[key]);
        else
            map_remove(&map, key << 40);
        assert_int_equal(map_id(&map, other << 40), expected[other]);
    }
}

TEST(sorting_by_key_agrees_with_a_stable_sort) {
    struct item {
        uint64_t key;
        uint32_t index;
    };
    for (uint64_t seed = 0, count = 0; count < 3000; count = 2 * count + 1) {
        struct item *items = NEW_ARRAY(struct item, count);
        uint64_t indexes = 0;
        for (uint32_t i = 0; i < count; i++)
            items[i] = (struct item){i / 8 + random_below(&seed, 1 + i % 50), i};
        sort_by_key(items, count, sizeof *items);
        for (size_t i = 0; i < count; i++) {
            const struct item *item = &items[i], *before = &items[i - (i > 0)];
            indexes += item->index;
            assert_true(!i ||
                        (before->key != item->key ? before->key < item->key : before->index < item->index));
        }
        assert_int_equal(indexes, count * (count - 1) / 2);
        free(items);
    }
}

TEST(small_seeds_and_small_numbers_hash_apart) {
    AUTO_MAP seen = {0};
    for (uint64_t seed = 0; seed < 300; seed++)
        for (uint32_t number = 0; number < 300; number++)
            map_put_id(&seen, hash_bytes(seed, &number, sizeof number), 1);
    assert_int_equal(seen.count, 300 * 300);
}

TEST(numbers_come_back_as_they_went) {
    uint64_t seed = 2;
    for (int turn = 0; turn < 5000; turn++) {
        uint64_t value = random_next(&seed) >> turn % 64;
        AUTO_BUFFER buffer = {0};
        buffer_uleb(&buffer, value);
        buffer_sleb(&buffer, (int64_t)~value);
        struct cursor cursor = cursor_over(buffer_span(&buffer));
        assert_int_equal(cursor_uleb(&cursor), value);
        assert_int_equal(cursor_sleb(&cursor), ~value);
        assert_false(cursor.left || cursor.failed);
    }
}

TEST(a_cursor_fails_at_the_end_and_stays_failed) {
    struct cursor cursor = cursor_over(BYTES("abc"));
    assert_int_equal(cursor_u32(&cursor), 0);
    assert_int_equal(cursor_u8(&cursor), 0);
    assert_true(cursor.failed);
    assert_int_equal(span_part(BYTES("abc"), 2, UINT64_MAX).size, 0);
}

TEST(the_checksum_is_crc32) {
    assert_int_equal(checksum_update(checksum_update(0, BYTES("1234")), BYTES("56789")), 0xcbf43926);
}

TEST(text_files_are_read_as_people_save_them) {
    assert_text(decode_text_file(BYTES("\xef\xbb\xbfg\r\nh\ri\n")), "g\nh\ni\n");
    assert_text(decode_text_file(BYTES("\xff\xfeg\0\xe9\0\x3d\xd8\x00\xde")), "gé😀");
    assert_text(decode_text_file(BYTES("\xfe\xff\0g\0\r\0\n")), "g\n");
    assert_text(decode_text_file(BYTES("gr\xf6\xdf \x80")), "größ €");
}

TEST(printable_text_has_no_controls_and_is_utf8) {
    AUTO_BUFFER text = {0};
    text_put_printable(&text, "é\033[m\xc2\x9b\xc0\x80\xe2\x80");
    assert_string_equal(buffer_text(&text), "é?[m?����");
}

TEST(shell_words_are_quoted_only_when_they_need_it) {
    AUTO_BUFFER command = {0};
    shell_put_word(&command, "cv::resize");
    shell_put_word(&command, "it's $x");
    shell_put_word(&command, "");
    assert_string_equal(buffer_text(&command), "cv::resize'it'\\''s $x'''");
}

TEST(paths_are_resolved_as_text) {
    assert_text(path_resolve("/a/b", "../c/./d.c"), "/a/c/d.c");
    assert_text(path_resolve("/a", "/b.c"), "/b.c");
}

RUN_TESTS(CASE(sorting_by_key_agrees_with_a_stable_sort), CASE(small_seeds_and_small_numbers_hash_apart),
          CASE(a_map_behaves_like_an_array), CASE(numbers_come_back_as_they_went),
          CASE(a_cursor_fails_at_the_end_and_stays_failed), CASE(the_checksum_is_crc32),
          CASE(text_files_are_read_as_people_save_them), CASE(printable_text_has_no_controls_and_is_utf8),
          CASE(shell_words_are_quoted_only_when_they_need_it), CASE(paths_are_resolved_as_text))
