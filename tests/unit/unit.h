/* cmocka, with the headers that it needs before it. */
#pragma once
#include "base/memory.h"
#include "base/random.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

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
