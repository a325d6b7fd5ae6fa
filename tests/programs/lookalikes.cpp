// Different functions whose names are easily confused.
#include "work.h"

#include <functional>

template <typename Type> struct Box {
    APART static void go() {
        WORK(0.03);
    }
};

template <typename... Types> APART void pack() {
    WORK(0.03);
}

template <typename Call> APART void apart(Call call) {
    WORK(0.03);
    call();
}

template <typename Call> __attribute__((always_inline)) inline void inlined(Call &call) {
    WORK(0.03);
    call();
}

#define PRIVATE_RUN(scope)                                                                                   \
    namespace scope {                                                                                        \
    APART static void run() {                                                                                \
        WORK(0.03);                                                                                          \
    }                                                                                                        \
    }
PRIVATE_RUN(parser)
PRIVATE_RUN(writer)

int main() {
    Box<int(int)>::go();
    Box<double(int)>::go();
    pack<int>();
    pack<int, std::less<int>>();
    parser::run();
    writer::run();
    apart([] {});
    apart([] {});
    // clang-format off
    auto one = []() __attribute__((always_inline)) { WORK(0.03); }; auto two = []() __attribute__((always_inline)) { WORK(0.03); };
    // clang-format on
    inlined(one);
    inlined(two);
}
