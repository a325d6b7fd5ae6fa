/* A little code with several kinds of frame and loop, which is built for every processor. */
int leaf(int value);
float smooth(float *row, int width, int (*callee)(int));

__attribute__((noinline)) int leaf(int value) {
    return value * 31 / (value | 1);
}

float smooth(float *row, int width, int (*callee)(int)) {
    volatile char *scratch = __builtin_alloca((unsigned)width % 64 + 1);
    float sum = 0;
    for (int x = 1; x < width; x++)
        row[x] += row[x - 1] / 2;
    for (int x = 0; x < width; x += 3)
        sum += row[callee(x) % width] + (float)(*scratch = (char)leaf(x));
    return sum;
}

#ifdef WITH_MAIN
int main(void) {
    static float row[1000];
    for (int i = 0; i < 10000; i++)
        smooth(row, 1000, leaf);
}
#endif
