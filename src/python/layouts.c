#include "python/layouts.h"

#include <stddef.h>

// clang-format off
static const struct python_layout layouts[] = {
    /*   shared                       thread           call     frame             code                                 text */
    {10, {32,  0,  8, 352, 616, 200}, {8, 16, 24, 48}, { 8, 0}, {32, 24, 96,  0}, {112, 104, 40, 120,   0,   0,   0}, {48, 72}},
    {11, {40,  0, 16, 360, 648, 200}, {8, 16,  0, 56}, {16, 8}, {32, 48, 56, 69}, {128, 112, 72, 136, 168, 184,   0}, {48, 72}},
    {12, {40,  0, 72, 384, 112, 200}, {8, 16,  0, 56}, { 8, 0}, { 0,  8, 56, 70}, {128, 112, 68, 136, 176, 192,  92}, {40, 56}},
    {13, {40, 64, 72, 112,  80, 576}, {8, 16, 72,  0}, { 0, 0}, { 0,  8, 56, 70}, {128, 112, 68, 136, 184, 200,  92}, {40, 56}},
    {14, {40, 64, 72, 120,  88, 656}, {8, 16, 72,  0}, { 0, 0}, { 0,  8, 56, 74}, {128, 112, 68, 136, 192, 208,  92}, {40, 56}},
};
// clang-format on

const struct python_layout *python_layout_of(unsigned minor) {
    return minor >= FIRST_PYTHON && minor <= LAST_PYTHON ? &layouts[minor - FIRST_PYTHON] : NULL;
}
