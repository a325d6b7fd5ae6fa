// C++ whose names have to be demangled and shortened.
#include "work.h"

#include <string>
#include <vector>

namespace imaging {
template <typename Pixel> struct Filter {
    APART void apply(const std::string &) const {
        WORK(0.08);
    }
    APART void operator()(int) {
        WORK(0.08);
    }
};

namespace {
APART std::vector<int> hidden(std::vector<int> values) {
    WORK(0.08);
    return values;
}
} // namespace

struct Inlined {
    __attribute__((always_inline)) void step() {
        WORK(0.08);
    }
};
} // namespace imaging

int main() {
    imaging::Filter<std::vector<float>>().apply("");
    imaging::Filter<char>()(1);
    imaging::hidden({});
    imaging::Inlined().step();
    auto lambda = [](int) APART { WORK(0.08); };
    lambda(1);
}
