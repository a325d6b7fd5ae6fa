/* OpenCL's commands and the waits for them, which the page adds up again for any selection. */
#include "profile/devices/words.h"
#include "report/page/columns.h"
#include "report/page/parts.h"

/* The result is an id in `texts`. */
static uint32_t add_text(struct strings *texts, char *text) {
    uint32_t id = strings_intern(texts, text);
    free(text);
    return id;
}

static void put_commands(struct page_writer *writer, struct strings *texts) {
    const struct profile *profile = writer->profile;
    struct page_column columns[] = {{"command.queue"},
                                    {"command.operation"},
                                    {"command.is_compile"},
                                    {"command.context"},
                                    {"command.thread"},
                                    {"command.place"},
                                    {"command.shape"},
                                    {"command.calls"},
                                    {"command.untimed"},
                                    {"command.bytes", COLUMN_AMOUNTS},
                                    {"command.start", COLUMN_AMOUNTS},
                                    {"command.length", COLUMN_AMOUNTS},
                                    {"command.device", COLUMN_AMOUNTS},
                                    {"command.cost", COLUMN_AMOUNTS},
                                    {"command.queued", COLUMN_AMOUNTS}};
    ARRAY_EACH (command, profile->devices.commands) {
        const struct device_caller *caller = &command->caller;
        const struct device_cost *cost = &command->cost;
        bool is_compile = command->flags & COMMAND_IS_COMPILE;
        const uint64_t values[] = {command->queue,
                                   command->operation,
                                   is_compile,
                                   caller->context,
                                   caller->thread,
                                   add_text(texts, name_with_line(profile, caller->name, caller->user_node)),
                                   strings_intern(texts, command->shape),
                                   (uint32_t)cost->calls,
                                   (uint32_t)cost->untimed_calls,
                                   cost->bytes,
                                   command->start_ns,
                                   command->end_ns - command->start_ns};
        struct page_column *column = columns;
        for (size_t i = 0; i < COUNT_OF(values); i++)
            column_add(column++, values[i]);
        column_add_seconds(column++, cost->device_s);
        column_add_seconds(
            column++, is_compile ? cost->host_s
                                 : operation_s(&profile->devices.operations.items[command->operation], cost));
        column_add_seconds(column, cost->queued_s);
    }
    columns_finish(columns, COUNT_OF(columns), &writer->columns);
}

static void put_device_waits(struct page_writer *writer, struct strings *texts) {
    const struct profile *profile = writer->profile;
    struct page_column columns[] = {{"device_wait.context"},
                                    {"device_wait.thread"},
                                    {"device_wait.place"},
                                    {"device_wait.awaited"},
                                    {"device_wait.start", COLUMN_AMOUNTS},
                                    {"device_wait.length", COLUMN_AMOUNTS},
                                    {"device_wait.cost", COLUMN_AMOUNTS}};
    ARRAY_EACH (wait, profile->devices.waits) {
        const uint64_t values[] = {
            wait->waiter.context,
            wait->waiter.thread,
            add_text(texts, name_with_line(profile, wait->waiter.name, wait->waiter.user_node)),
            add_text(texts, awaited_words(profile, wait)),
            wait->start_ns,
            wait->end_ns - wait->start_ns};
        for (size_t i = 0; i < COUNT_OF(values); i++)
            column_add(&columns[i], values[i]);
        column_add_seconds(&columns[COUNT_OF(values)], wait->seconds);
    }
    columns_finish(columns, COUNT_OF(columns), &writer->columns);
}

void put_page_devices(struct page_writer *writer) {
    const struct profile *profile = writer->profile;
    struct json *json = &writer->json;
    if (!has_devices(&profile->devices))
        return;
    struct strings texts = {0};
    put_commands(writer, &texts);
    put_device_waits(writer, &texts);
    json_open(json, "devices", '{');
    json_bool(json, "is_on_cpu", device_totals_of(&profile->devices).is_on_cpu);
    json_open(json, "queues", '[');
    for (uint32_t id = 0; id < profile->devices.queues.count; id++)
        json_owned_text(json, NULL, id ? queue_name(profile, id) : copy_text("in the calling thread"));
    json_close(json, ']');
    json_open(json, "operations", '[');
    ARRAY_EACH (operation, profile->devices.operations) {
        json_open(json, NULL, '{');
        json_text(json, "name", operation->name);
        json_text(json, "kind", operation_kind_name(operation->kind));
        json_close(json, '}');
    }
    json_close(json, ']');
    json_open(json, "texts", '[');
    for (uint32_t id = 0; id <= texts.texts.count; id++)
        json_text(json, NULL, strings_text(&texts, id));
    json_close(json, ']');
    json_close(json, '}');
    strings_deinit(&texts);
}
