/* Reads the tiles of a slide in /var/tmp past the page cache, waiting for the disk for each small tile. The
 * twin reads a row of tiles at once.
 * cause: io-wait
 * build: clang -O2 -D_GNU_SOURCE */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { TILE_BYTES = 64 * 64, ACROSS = 64, DOWN = 32, VIEWS = 12 };
#ifdef FIXED
enum { TILES_A_READ = ACROSS };
#else
enum { TILES_A_READ = 1 };
#endif
static _Alignas(4096) unsigned char tiles[ACROSS][TILE_BYTES];

static void check(int is_done, const char *what) {
    if (!is_done) {
        perror(what);
        exit(1);
    }
}

static void load_row(int slide, off_t row) {
    const ssize_t size = (ssize_t)TILES_A_READ * TILE_BYTES;
    for (int tile = 0; tile < ACROSS; tile += TILES_A_READ) {
        ssize_t got =
            pread(slide, tiles[tile], (size_t)size, (row * ACROSS + tile) * TILE_BYTES); /* guilty */
        check(got == size, "pread");
    }
}

int main(void) {
    char path[] = "/var/tmp/slide-XXXXXX";
    int slide = mkostemp(path, O_DIRECT);
    check(slide >= 0, path);
    unlink(path);
    for (int row = 0; row < DOWN; row++) {
        memset(tiles, row, sizeof tiles);
        check(write(slide, tiles, sizeof tiles) == sizeof tiles, "write");
    }
    long checksum = 0;
    for (int view = 0; view < VIEWS; view++)
        for (int row = 0; row < DOWN; row++) {
            load_row(slide, row);
            checksum += tiles[view][row];
        }
    printf("%ld\n", checksum);
}
