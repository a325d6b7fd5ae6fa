/* The file is made of blocks. A directory, itself in blocks, lists the sizes of the streams and then their
 * blocks. */
#include "binary/pdb_identity.h"

#include "binary/pe_image.h"

#define MAGIC "Microsoft C/C++ MSF 7.00\r\n\032DS\0\0"
#define NO_STREAM UINT32_MAX
enum { STREAM_OF_IDENTITY = 1, STREAM_OF_MODULES = 3, GUID_AT = 12, AGE_AT = 8 };

struct block_file {
    struct span bytes;
    uint64_t block_size, directory_list;
};

static uint32_t number_at(struct span bytes, uint64_t offset) {
    return (uint32_t)span_number(bytes, offset, sizeof(uint32_t));
}

static uint32_t directory_entry(const struct block_file *file, uint64_t index) {
    uint64_t block = number_at(file->bytes, file->directory_list + 4 * index / file->block_size * 4);
    return number_at(file->bytes, block * file->block_size + 4 * index % file->block_size);
}

static struct span start_of_stream(const struct block_file *file, uint32_t stream) {
    uint64_t position = 1 + (uint64_t)directory_entry(file, 0), size = directory_entry(file, 1 + stream);
    if (stream + 1 >= position || size == NO_STREAM)
        return (struct span){0};
    for (uint32_t earlier = 0; earlier < stream; earlier++) {
        uint64_t earlier_size = directory_entry(file, 1 + earlier);
        position += earlier_size == NO_STREAM ? 0 : (earlier_size + file->block_size - 1) / file->block_size;
    }
    return span_part(file->bytes, directory_entry(file, position) * file->block_size,
                     LESSER(size, file->block_size));
}

enum pdb_match pdb_compare(struct span file, struct span id) {
    struct block_file blocks = {file, number_at(file, sizeof MAGIC)};
    blocks.directory_list = number_at(file, sizeof MAGIC + 20) * blocks.block_size;
    if (!span_equal(span_part(file, 0, sizeof MAGIC), (struct span){(const uint8_t *)MAGIC, sizeof MAGIC}) ||
        !blocks.block_size || blocks.block_size % 512 ||
        number_at(file, sizeof MAGIC + 8) * blocks.block_size > file.size)
        return PDB_DAMAGED;
    struct span identity = start_of_stream(&blocks, STREAM_OF_IDENTITY),
                modules = start_of_stream(&blocks, STREAM_OF_MODULES);
    if (identity.size < GUID_AT + PE_GUID_SIZE)
        return PDB_DAMAGED;
    /* Tools that add to the file later raise the age in the first stream, and leave the other. */
    uint32_t age = number_at(modules, AGE_AT) ? number_at(modules, AGE_AT) : number_at(identity, AGE_AT);
    return span_equal(span_part(identity, GUID_AT, PE_GUID_SIZE), span_part(id, 0, PE_GUID_SIZE)) &&
                   age == number_at(id, PE_GUID_SIZE)
               ? PDB_MATCHES
               : PDB_OF_OTHER_BUILD;
}
