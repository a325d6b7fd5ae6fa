/* What the program asked of OpenCL devices, and who waited for it. */
#include "base/text.h"
#include "profile/devices/words.h"
#include "report/text/figures.h"
#include "report/text/sections.h"

static void add_detail_cell(struct table *table, const struct device_operation *operation) {
    const struct device_cost *cost = &operation->cost;
    if (operation->kind == OPERATION_KERNEL && operation->shapes.count > 1)
        table_add(table, STYLE_FAINT, "%s and %zu more", operation->shapes.items->name,
                  operation->shapes.count - 1);
    else if (operation->kind == OPERATION_KERNEL)
        table_add(table, STYLE_FAINT, "%s", operation->shapes.count ? operation->shapes.items->name : "");
    else
        table_add(table, STYLE_FAINT, "%s", cost->bytes ? bytes_figure((double)cost->bytes).text : "");
}

static void add_operation_row(struct table *table, const struct profile *profile,
                              const struct device_operation *operation) {
    const struct device_cost *cost = &operation->cost;
    double seconds = operation_s(operation, cost), timed = (double)cost->calls - (double)cost->untimed_calls;
    bool is_known = timed > 0 || !cost->calls;
    table_add(table, STYLE_PLAIN, "%s", operation->name);
    table_add(table, STYLE_FAINT, "%s", operation_kind_name(operation->kind));
    table_add(table, seconds >= 0.1 * profile->run.wall_s ? STYLE_HOT : STYLE_PLAIN, "%s%s",
              is_known && cost->untimed_calls ? "≥" : "",
              is_known ? duration_figure(seconds).text : "unknown");
    table_add(table, STYLE_PLAIN, "%s", grouped(cost->calls).text);
    table_add(table, STYLE_PLAIN, "%s", timed > 0 ? duration_figure(seconds / timed).text : "");
    table_add(table, STYLE_PLAIN, "%s",
              timed > 0 && cost->queued_s > 0 ? duration_figure(cost->queued_s / timed).text : "");
    add_detail_cell(table, operation);
    const struct operation_part *place = operation->places.items;
    AUTO_FREE char *from =
        operation->places.count ? name_with_line(profile, place->name, place->node) : copy_text("");
    table_add(table, STYLE_FAINT, "%s%s", from, operation->places.count > 1 ? " and others" : "");
}

void print_operations(const struct profile *profile, struct section_limits limits, struct screen *screen) {
    AUTO_RANKING ranking = rank_operations(&profile->devices);
    AUTO_TABLE table = {{{"OpenCL", FIT_NAME},
                         {"", .is_optional = true},
                         TIME_COLUMN("time"),
                         TIME_COLUMN("calls"),
                         {"each", .is_right_aligned = true, .is_optional = true},
                         {"in queue", .is_right_aligned = true, .is_optional = true},
                         {"size", FIT_CUT_END, .is_optional = true},
                         {"from", FIT_NAME, .is_optional = true}}};
    size_t shown = 0;
    bool has_kernel = false;
    /* However long the builds took, a kernel has a row. */
    ARRAY_EACH (ranked, ranking) {
        const struct device_operation *operation = &profile->devices.operations.items[ranked->id];
        bool is_first_kernel = operation->kind == OPERATION_KERNEL && !has_kernel;
        bool is_last_row =
            shown + 1 == limits.rows && !has_kernel && device_totals_of(&profile->devices).launches;
        if (shown == limits.rows ||
            (!is_first_kernel &&
             (is_last_row || ranked->cost < limits.least_share * profile->run.wall_s / 10)))
            continue;
        add_operation_row(&table, profile, operation);
        has_kernel |= is_first_kernel;
        shown++;
    }
    if (shown)
        table_print(&table, screen);
    print_rows_left(ranking.count - shown, limits, screen);
}

void print_device_waits(const struct profile *profile, struct section_limits limits, struct screen *screen) {
    AUTO_TABLE table = {{{"Waits for OpenCL", FIT_NAME},
                         TIME_COLUMN("waited"),
                         {"calls", .is_right_aligned = true, .is_optional = true},
                         {"for", FIT_CUT_END}}};
    size_t shown = 0;
    ARRAY_EACH (wait, profile->devices.wait_sums) {
        if (shown == limits.rows || wait->seconds < 2 * limits.least_share * profile->run.wall_s)
            break;
        AUTO_FREE char *waiter = name_with_line(profile, wait->waiter.name, wait->waiter.user_node);
        AUTO_FREE char *awaited = awaited_words(profile, wait);
        table_add(&table, STYLE_PLAIN, "%s", waiter);
        table_add(&table, wait->seconds >= 0.1 * profile->run.wall_s ? STYLE_HOT : STYLE_PLAIN, "%s",
                  duration_figure(wait->seconds).text);
        table_add(&table, STYLE_PLAIN, "%s", grouped(wait->count).text);
        table_add(&table, STYLE_PLAIN, "%s", awaited);
        shown++;
    }
    if (shown)
        table_print(&table, screen);
    print_rows_left(profile->devices.wait_sums.count - shown, limits, screen);
}

static void print_totals(const struct profile *profile, struct screen *screen) {
    struct device_totals totals = device_totals_of(&profile->devices);
    struct item_line line = item_line_start(screen, "In all");
    item_line_add(&line, "kernels %s", duration_figure(totals.kernel_s).text);
    item_line_add(&line, "transfers %s", duration_figure(totals.transfer_s).text);
    item_line_add(&line, "%s to the device", bytes_figure((double)totals.to_device_bytes).text);
    item_line_add(&line, "%s to the host", bytes_figure((double)totals.to_host_bytes).text);
    if (totals.mapped_bytes)
        item_line_add(&line, "of those, %s mapped and perhaps not copied",
                      bytes_figure((double)totals.mapped_bytes).text);
    item_line_add(&line, "compiling %s", duration_figure(totals.compile_s).text);
    if (totals.first_launch_s > 0)
        item_line_add(&line, "of that, about %s at first launches",
                      duration_figure(totals.first_launch_s).text);
    screen_end_line(screen);
    if (totals.is_on_cpu && profile->devices.driver_cpu_s > 0) {
        AUTO_FREE char *note = format_text("The device is the CPU. Its threads' %s of CPU time is in the "
                                           "run's, but stages have it only as device time.",
                                           duration_figure(profile->devices.driver_cpu_s).text);
        screen_paragraph(screen, STYLE_FAINT, "", note);
    }
}

static void print_queues(const struct profile *profile, struct section_limits limits, struct screen *screen) {
    AUTO_TABLE table = {{{"Queue", FIT_CUT_END}, TIME_COLUMN("device"), TIME_COLUMN("commands")}};
    size_t count = profile->devices.queues.count - 1, shown = LESSER(count, limits.rows);
    for (uint32_t id = 1; id <= shown; id++) {
        AUTO_FREE char *name = queue_name(profile, id);
        table_add(&table, STYLE_PLAIN, "%s", name);
        table_add(&table, STYLE_PLAIN, "%s",
                  duration_figure(profile->devices.queues.items[id].device_s).text);
        table_add(&table, STYLE_PLAIN, "%s", grouped(profile->devices.queues.items[id].commands).text);
    }
    if (shown)
        table_print(&table, screen);
    print_rows_left(count - shown, limits, screen);
}

void print_devices(const struct profile *profile, struct section_limits limits, struct screen *screen) {
    if (!has_devices(&profile->devices)) {
        screen_paragraph(screen, STYLE_PLAIN, "", "No OpenCL command was seen.");
        return;
    }
    print_totals(profile, screen);
    section_printer *const parts[] = {print_operations, print_device_waits, print_queues};
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        AUTO_SCREEN part = screen_like(screen);
        parts[i](profile, limits, &part);
        screen_add_part(screen, &part);
    }
}
