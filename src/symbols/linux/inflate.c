#include "base/file.h"
#include "symbols/unpack.h"

#include <libdeflate.h>
#include <lzma.h>
#include <zstd.h>

#define MAX_MINI_DEBUG_INFO ((size_t)512 << 20)

static bool inflate_zlib(struct span packed, void *into, size_t size) {
    struct libdeflate_decompressor *decompressor = libdeflate_alloc_decompressor();
    bool is_whole = decompressor && libdeflate_zlib_decompress(decompressor, packed.bytes, packed.size, into,
                                                               size, NULL) == LIBDEFLATE_SUCCESS;
    libdeflate_free_decompressor(decompressor);
    return is_whole;
}

bool inflate_section(uint32_t method, struct span packed, void *into, size_t size) {
    if (method == COMPRESSED_WITH_ZSTD)
        return ZSTD_decompress(into, size, packed.bytes, packed.size) == size;
    return method == COMPRESSED_WITH_ZLIB && inflate_zlib(packed, into, size);
}

bool unpack_mini_debug_info(const struct elf_file *binary, struct elf_file *symbols) {
    struct span packed = elf_file_section(binary, ".gnu_debugdata");
    lzma_stream stream = {.next_in = packed.bytes, .avail_in = packed.size};
    if (!packed.size || lzma_stream_decoder(&stream, MAX_MINI_DEBUG_INFO, 0) != LZMA_OK)
        return false;
    AUTO_BUFFER unpacked = {0};
    lzma_ret state = LZMA_OK;
    while (state == LZMA_OK && unpacked.count < MAX_MINI_DEBUG_INFO) {
        ARRAY_RESERVE(unpacked, unpacked.count + 4 * packed.size);
        stream.next_out = unpacked.items + unpacked.count;
        stream.avail_out = unpacked.capacity - unpacked.count;
        state = lzma_code(&stream, LZMA_FINISH);
        unpacked.count = stream.total_out;
    }
    lzma_end(&stream);
    return state == LZMA_STREAM_END &&
           elf_file_adopt(memory_file(buffer_span(&unpacked)), binary->path, symbols);
}
