#include "unit.h"

#include "report/text/fit.h"
#include "symbols/demangle.h"
#include "symbols/perf_map.h"

TEST(symbols_become_readable) {
    static const char *const cases[][2] = {
        {"_ZN2cv6resizeERKNS_11_InputArrayERKNS_12_OutputArrayENS_5Size_IiEEddi", "cv::resize"},
        {"_ZNSt6vectorIiSaIiEE9push_backERKi", "std::vector<int>::push_back"},
        {"_ZNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEE6appendEPKc", "std::string::append"},
        {"_ZN12_GLOBAL__N_14workEv.isra.0.cold", "work"},
        {"_Z3maxIiET_S0_S0_", "max<int>"},
        {"_ZN3MatclEii", "Mat::operator()"},
        {"_ZZ4mainENKUliE_clEi", "main::{lambda#1}"},
        {"_Z5applyIZ4mainEUliE0_EvT_l", "apply<main::{lambda(int)#2}>"},
        {"_ZZ4workIiEvvENKUlvE_clEv", "work<int>::{lambda#1}"},
        {"_ZN3BoxIFdiEE2goEl", "Box<double (int)>::go"},
        {"_Z1vIJiSt4lessIiEEEvi", "v<int, std::less<int>>"},
        {"_ZNSt3setIiSt4lessIiESaIiEE5clearEv", "std::set<int>::clear"},
        {"_ZNSt3setIiSt4lessIvESaIiEE5clearEv", "std::set<int, std::less<void>>::clear"},
        {"_ZNSt5tupleIJiSt4hashIiEEE4swapEv", "std::tuple<int, std::hash<int>>::swap"},
        {"_ZNSt3__16vectorIiNS_9allocatorIiEEE5clearEv", "std::vector<int>::clear"},
        {"_Z4blurv._omp_fn.0", "blur._omp_fn.0"},
        {"_ZN4core3fmt5write17h0123456789abcdefE", "core::fmt::write"},
        {"_RNvNtCs1234_7mycrate3foo3bar", "mycrate::foo::bar"},
        {"memcpy@@GLIBC_2.14", "memcpy"},
        {"filter.constprop.0", "filter"},
        {"_Znot_mangled", "_Znot_mangled"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_text(readable_name(cases[i][0]), cases[i][1]);
}

TEST(variants_are_one_function_and_overloads_are_not) {
    assert_true(is_same_function("_ZN3MatC1Ei", "_ZN3MatC2Ei"));
    assert_true(is_same_function("_ZN3MatD1Ev", "_ZN3MatD2Ev.localalias"));
    assert_true(is_same_function("glob@GLIBC_2.2.5", "glob@@GLIBC_2.27"));
    assert_false(is_same_function("_Z4workl", "_Z4workm"));
}

static const char *name_at(const struct module_names *names, uint64_t address) {
    uint32_t place = names_place_at(names, address);
    return place ? names_text(names, names->functions.items[names->places.items[place - 1].function - 1].name)
                 : "";
}

TEST(a_perf_map_names_only_what_it_covers) {
    struct module_names names = {0};
    for (uint64_t address = 0x100; address <= 0x400; address += 0x100)
        ARRAY_PUSH(names.addresses, (struct named_address){address});
    struct span map = BYTES("\xef\xbb\xbf"
                            "100 100 first one\r\nnonsense\n\n0x300 0x8 old\n2f0 20 new\n400 1 last");
    assert_int_equal(perf_map_find_places(map, &names), 1);
    assert_string_equal(name_at(&names, 0x100), "first one");
    assert_string_equal(name_at(&names, 0x200), "");
    assert_string_equal(name_at(&names, 0x300), "new or old");
    assert_string_equal(name_at(&names, 0x400), "last");
    module_names_deinit(&names);
}

TEST(long_names_lose_what_matters_least) {
    static const char name[] = "cv::hal::Filter<std::vector<int>, 3>::operator<<";
    assert_text(fitted(name, FIT_NAME, 60), name);
    assert_text(fitted(name, FIT_NAME, 30), "cv::hal::Filter<…>::operator<<");
    assert_text(fitted(name, FIT_NAME, 23), "…Filter<…>::operator<<");
    assert_text(fitted("smooth_columns", FIT_NAME, 9), "smoo…umns");
    assert_text(fitted("/a/b/file.c", FIT_CUT_START, 7), "…file.c");
    assert_text(fitted("画像処理", FIT_CUT_END, 6), "画像…");
}

TEST(fitted_text_always_fits) {
    static const char *const pieces[] = {"a",         "::",   "<",    ">",  "operator<", "画",
                                         "e\xcc\x81", "\xff", "\033", "->", " "};
    uint64_t seed = 5;
    for (int turn = 0; turn < 20000; turn++) {
        AUTO_BUFFER text = {0};
        for (uint64_t left = random_below(&seed, 30); left; left--)
            buffer_append(&text, pieces[random_below(&seed, COUNT_OF(pieces))]);
        size_t width = random_below(&seed, 30);
        AUTO_FREE char *shown = fitted(buffer_text(&text), (enum fit)(FIT_CUT_END + turn % 3), width);
        assert_true(text_width(shown) <= width);
        assert_null(strchr(shown, '\033'));
    }
}

RUN_TESTS(CASE(symbols_become_readable), CASE(variants_are_one_function_and_overloads_are_not),
          CASE(a_perf_map_names_only_what_it_covers), CASE(long_names_lose_what_matters_least),
          CASE(fitted_text_always_fits))
