/* The parts of a profile's page. web/types.js describes what they write. */
#pragma once
#include "report/json/writer.h"
#include "report/page/profile_page.h"

struct page_writer {
    const struct capture *capture;
    struct profile *profile;
    const struct page_request *request;
    struct json json;
    struct buffer columns;
    struct strings files;    /* their ids are the page's */
    struct map instructions; /* by instruction_key of each byte of the listed code; ids from 1 */
    struct map kept_sources; /* the text of a line, by the ids of its file and its number */
};

static inline uint64_t instruction_key(uint64_t module, uint64_t address) {
    return module << 48 ^ address;
}

/* The run, threads, findings, stages, gauges and warnings. */
void put_page_summary(struct page_writer *writer);
/* These write nothing unless the capture is merged. */
void put_page_ranks(struct json *json, const struct profile *profile);
void put_page_spread(struct json *json, const struct spread *spread);
/* Modules, functions, lines, stacks, and the lines that held the GIL. */
void put_page_code(struct page_writer *writer);
void put_page_assembly(struct page_writer *writer);
/* After the assembly, whose instructions they refer to. */
void put_page_samples(struct page_writer *writer);
void put_page_calls(struct page_writer *writer);
/* Nothing, unless it used OpenCL. */
void put_page_devices(struct page_writer *writer);

/* Returns the file's id, and notes the line for put_page_sources. */
uint32_t page_source_line(struct page_writer *writer, const char *file, uint32_t number, const char *text);
void put_page_sources(struct page_writer *writer);
