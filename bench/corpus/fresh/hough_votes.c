/* Votes for lines in a fine Hough space that it gets from calloc for each frame. The twin keeps one space,
 * and takes its votes back.
 * cause: page-faults
 * build: gcc -O2 -lm */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { ANGLES = 1800, DISTANCES = 8192, POINTS = 24, FRAMES = 42 };
static float cosines[ANGLES], sines[ANGLES];

static int vote(int (*space)[DISTANCES], int frame, int weight) {
    int most = 0;
    for (int angle = 0; angle < ANGLES; angle++)
        for (int point = 0; point < POINTS; point++) {
            float x = (float)(point * 120 + frame), y = (float)(point * 701 % 2160);
            int distance = (int)(x * cosines[angle] + y * sines[angle]) + DISTANCES / 2;
            int votes = space[angle][distance] += weight; /* guilty */
            most = votes > most ? votes : most;
        }
    return most;
}

int main(void) {
    for (int angle = 0; angle < ANGLES; angle++) {
        cosines[angle] = (float)cos(angle * M_PI / ANGLES);
        sines[angle] = (float)sin(angle * M_PI / ANGLES);
    }
    long checksum = 0;
    int(*space)[DISTANCES] = NULL;
    for (int frame = 0; frame < FRAMES; frame++) {
        if (!space && !(space = calloc(ANGLES, sizeof *space)))
            return 1;
        checksum += vote(space, frame, 1);
#ifdef FIXED
        vote(space, frame, -1);
#else
        free(space);
        space = NULL;
#endif
    }
    free(space);
    printf("%ld\n", checksum);
}
