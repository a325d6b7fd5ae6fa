/* Every sample, by thread and then by time. What many have in common is a site, and is written once. */
#include "base/clock.h"
#include "profile/hosts.h"
#include "profile/tracks.h"
#include "report/page/columns.h"
#include "report/page/parts.h"

struct sample_site {
    uint32_t node, context, state;
    uint32_t landed, blamed; /* instructions; 0 if they are not listed */
    uint32_t chain;          /* of the listed instructions that it is below */
};

/* A stack with only its listed instructions, each of them once. */
struct chain_link {
    uint32_t parent, instruction;
};

struct site_table {
    const struct page_writer *writer;
    ARRAY(struct sample_site) sites;
    ARRAY(struct chain_link) links; /* id 1 is the first */
    struct map site_ids, link_ids;
    uint32_t *chains; /* by the capture's stack */
};

static uint32_t instruction_at(const struct site_table *table, uint32_t module, uint64_t address) {
    return map_id(&table->writer->instructions, instruction_key(module, address));
}

static uint32_t extend_chain(struct site_table *table, struct chain_link link) {
    for (uint32_t id = link.parent; id && id <= table->links.count && link.instruction;
         id = table->links.items[id - 1].parent)
        if (table->links.items[id - 1].instruction == link.instruction)
            return link.parent;
    if (!link.instruction)
        return link.parent;
    uint32_t id = map_intern(&table->link_ids, table->links.items, table->links.count, &link, sizeof link);
    if (id > table->links.count)
        ARRAY_PUSH(table->links, link);
    return id;
}

static void find_chains(struct site_table *table) {
    const struct capture *capture = table->writer->capture;
    table->chains = NEW_ARRAY(uint32_t, capture->stacks.count + 1);
    for (uint32_t stack = 1; stack < capture->stacks.count; stack++) {
        const struct frame *frame = capture_innermost_frame(capture, stack);
        if (frame)
            table->chains[stack] = extend_chain(
                table,
                (struct chain_link){table->chains[capture->stacks.items[stack].parent],
                                    instruction_at(table, frame->module, frame_running_address(frame))});
    }
}

static uint32_t id_of_site(struct site_table *table, struct sample_site site) {
    uint32_t id = map_intern(&table->site_ids, table->sites.items, table->sites.count, &site, sizeof site);
    if (id > table->sites.count)
        ARRAY_PUSH(table->sites, site);
    return id - 1;
}

/* As in analysis/instruction_costs.c. */
static struct sample_site site_of(const struct site_table *table, const struct profile_sample *sample) {
    const struct capture *capture = table->writer->capture;
    struct sample_site site = {sample->node, sample->context, sample->state};
    const struct frame *frame = capture_innermost_frame(capture, sample->capture_stack);
    if (!frame)
        return site;
    bool is_own = sample->state == STATE_USER;
    site.chain =
        table->chains[is_own ? capture->stacks.items[sample->capture_stack].parent : sample->capture_stack];
    const struct capture_module *module = is_own ? capture_module(capture, frame->module) : NULL;
    if (module) {
        const struct studied_address *studied = names_study_at(&module->names, frame->address);
        site.landed = instruction_at(table, frame->module, frame_running_address(frame));
        site.blamed = instruction_at(table, frame->module, studied ? studied->culprit : frame->address);
    }
    return site;
}

static void put_samples(struct site_table *table, struct buffer *all) {
    const struct profile *profile = table->writer->profile;
    enum { END, TIME, SITE, CPU, WAIT };
    struct page_column columns[] = {{"thread.end"},
                                    {"sample.time_us", COLUMN_AMOUNTS},
                                    {"sample.site"},
                                    {"sample.cpu", COLUMN_AMOUNTS},
                                    {"sample.wait", COLUMN_AMOUNTS}};
    AUTO_TRACKS tracks = tracks_of(profile);
    for (size_t thread = 0; thread < profile->threads.count; thread++) {
        for (size_t i = tracks.items[thread].first_sample;
             i < tracks.items[thread].end_sample && tracks.sample_order[i] < profile->samples.count; i++) {
            const struct profile_sample *sample = &profile->samples.items[tracks.sample_order[i]];
            /* A wait that outlasts the selected time has been cut to it. */
            column_add(&columns[TIME], LESSER(sample->time_ns, profile->run.to_ns) / MICROSECOND);
            column_add(&columns[SITE], id_of_site(table, site_of(table, sample)));
            column_add_seconds(&columns[CPU], sample->cpu_s);
            column_add_seconds(&columns[WAIT], sample->wait_s);
        }
        column_add(&columns[END], columns[TIME].count);
    }
    columns_finish(columns, COUNT_OF(columns), all);
}

static void put_unsampled(struct site_table *table, struct buffer *all) {
    struct page_column columns[] = {{"unsampled.thread"},
                                    {"unsampled.site"},
                                    {"unsampled.cpu", COLUMN_AMOUNTS},
                                    {"unsampled.wait", COLUMN_AMOUNTS}};
    ARRAY_EACH (part, table->writer->profile->unsampled) {
        column_add(&columns[0], part->thread);
        column_add(&columns[1], id_of_site(table, (struct sample_site){part->node, .state = part->state}));
        column_add_seconds(&columns[2], part->cpu_s);
        column_add_seconds(&columns[3], part->wait_s);
    }
    columns_finish(columns, COUNT_OF(columns), all);
}

static void put_sites(const struct site_table *table, struct buffer *all) {
    struct page_column columns[] = {{"site.node"},   {"site.context"}, {"site.state"},
                                    {"site.landed"}, {"site.blamed"},  {"site.chain"},
                                    {"site.asking"}, {"chain.parent"}, {"chain.instruction"}};
    ARRAY_EACH (site, table->sites) {
        const uint32_t values[] = {
            site->node,
            site->context,
            site->state,
            site->landed,
            site->blamed,
            site->chain,
            site->state >= STATE_BLOCKED ? asking_line(table->writer->profile, site->node) : 0};
        for (size_t i = 0; i < COUNT_OF(values); i++)
            column_add(&columns[i], values[i]);
    }
    for (size_t id = 0; id <= table->links.count; id++) {
        struct chain_link link = id ? table->links.items[id - 1] : (struct chain_link){0};
        column_add(&columns[COUNT_OF(columns) - 2], link.parent);
        column_add(&columns[COUNT_OF(columns) - 1], link.instruction);
    }
    columns_finish(columns, COUNT_OF(columns), all);
}

void put_page_samples(struct page_writer *writer) {
    struct site_table table = {writer};
    find_chains(&table);
    put_samples(&table, &writer->columns);
    put_unsampled(&table, &writer->columns);
    put_sites(&table, &writer->columns);
    ARRAY_FREE(table.sites);
    ARRAY_FREE(table.links);
    map_deinit(&table.site_ids);
    map_deinit(&table.link_ids);
    free(table.chains);
}
