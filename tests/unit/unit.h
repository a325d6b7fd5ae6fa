/* cmocka, with the headers that it needs before it. */
#pragma once
#include "base/memory.h"
#include "base/random.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

/* cmocka does not tell the analyzer that a failed assertion ends the test. */
#ifdef __clang_analyzer__
#undef assert_true
#undef assert_int_equal
#define assert_true(holds) ((holds) ? (void)0 : abort())
#define assert_int_equal(one, other) assert_true((uint64_t)(one) == (uint64_t)(other))
#endif

#define TEST(name) static void name(void **state __attribute__((unused)))
#define RUN_TESTS(...)                                                                                       \
    int main(void) {                                                                                         \
        const struct CMUnitTest tests[] = {__VA_ARGS__};                                                     \
        return cmocka_run_group_tests(tests, NULL, NULL);                                                    \
    }
#define CASE cmocka_unit_test

/* Frees the text. */
#define assert_text(made, expected)                                                                          \
    do {                                                                                                     \
        AUTO_FREE char *text_ = (made);                                                                      \
        assert_string_equal(text_, expected);                                                                \
    } while (0)

#define BYTES(literal) ((struct span){(const uint8_t *)(literal), sizeof(literal) - 1})
