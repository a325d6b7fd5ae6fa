/* A stage searches for its best coefficient on its first call, and is quick after. The twin has saved the
 * answer.
 * cause: warm-up
 * build: gcc -O2 */
#include <stdio.h>
#include <whyslow.h>

enum { SAMPLES = 200000, FRAMES = 200, CANDIDATES = 1400 };

__attribute__((noinline)) static double smoothing_error(double weight, int phase) {
    double level = 0, error = 0;
    for (int i = phase; i < SAMPLES + phase; i++) {
        double miss = (i & 511) + (i * 97 & 63) - level;
        level += weight * miss;
        error += miss * miss;
    }
    return error;
}

static double denoise(int frame) {
    WHYSLOW_STAGE("denoise");
#ifdef FIXED
    static int best = 818;
#else
    static int best;
#endif
    if (!best) {
        double least = 1e300;
        for (int candidate = 1; candidate < CANDIDATES; candidate++) {
            double error = smoothing_error(candidate / (double)CANDIDATES, 0);
            best = error < least ? candidate : best;
            least = error < least ? error : least;
        }
    }
    return smoothing_error(best / (double)CANDIDATES, frame);
}

int main(void) {
    double checksum = 0;
    for (int frame = 0; frame < FRAMES; frame++)
        checksum += denoise(frame);
    printf("%.0f\n", checksum);
}
