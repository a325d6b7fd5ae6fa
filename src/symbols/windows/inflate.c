/* Only Linux's files are compressed, and of those only zlib's are read here. */
#include "symbols/unpack.h"

#include <zlib.h>

bool inflate_section(uint32_t method, struct span packed, void *into, size_t size) {
    uLongf inflated = (uLongf)size;
    return method == COMPRESSED_WITH_ZLIB &&
           uncompress(into, &inflated, packed.bytes, (uLong)packed.size) == Z_OK && inflated == size;
}

bool unpack_mini_debug_info(const struct elf_file *binary, struct elf_file *symbols) {
    (void)binary, (void)symbols;
    return false;
}
