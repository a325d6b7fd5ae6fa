/* Compressed debug info. libdw would inflate every section, with zlib, and before 0.189 not zstd at all. */
#pragma once
#include "base/buffer.h"
#include "symbols/elf_file.h"

enum { COMPRESSED_WITH_ZLIB = 1, COMPRESSED_WITH_ZSTD = 2 };

bool inflate_section(uint32_t method, struct span packed, void *into, size_t size);

bool has_compressed_dwarf(const struct elf_file *file);
/* Builds an ELF file of just the sections that names and lines need, inflated. False if one is damaged. */
bool unpack_dwarf(const struct elf_file *file, struct buffer *unpacked);

/* MiniDebugInfo: a symbol table, in an xz-compressed ELF file, in a section of the stripped binary. */
bool unpack_mini_debug_info(const struct elf_file *binary, struct elf_file *symbols);
