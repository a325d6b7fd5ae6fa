/* Uses whyslow.h as a plain timer, in the common ground of C, C++ and MSVC. */
#include <whyslow.h>

void start_inner(void);

int main(void) {
#ifdef WHYSLOW_STAGE
    WHYSLOW_STAGE("scope");
#elif defined(__cplusplus) || !defined(_MSC_VER)
#error WHYSLOW_STAGE is missing
#endif
    uint64_t start = whyslow_now_ns();
    whyslow_tic("outer");
    start_inner();
    for (uint64_t until = whyslow_now_ns() + 5000000; whyslow_now_ns() < until;)
        ;
    double inner_ms = whyslow_toc(), outer_ms = whyslow_toc();
    whyslow_frame();
    whyslow_pause();
    whyslow_resume();
    return !(inner_ms >= 5 && outer_ms >= inner_ms && outer_ms <= (double)(whyslow_now_ns() - start) / 1e6);
}
