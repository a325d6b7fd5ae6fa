#include "report/page/profile_page.h"

#include "base/file.h"
#include "report/json/gles.h"
#include "report/page/columns.h"
#include "report/page/document.h"
#include "report/page/parts.h"

enum { MOST_FRAME_ROWS = 4000 };

struct profile_filter filter_for_page(struct profile_filter wanted) {
    wanted.counts_waits = wanted.folds_kernel = false;
    wanted.lists_stage_calls = true;
    return wanted;
}

void profile_page(const struct capture *capture, struct profile *profile, const struct page_request *request,
                  struct buffer *page) {
    AUTO_BUFFER model = {0};
    struct page_writer writer = {capture, profile, request, {&model}};
    json_open(&writer.json, NULL, '{');
    json_text(&writer.json, "kind", "profile");
    put_page_summary(&writer);
    put_page_code(&writer);
    put_page_assembly(&writer);
    put_page_samples(&writer);
    put_page_calls(&writer);
    put_page_devices(&writer);
    AUTO_BUFFER images = {0};
    put_gl(&writer.json, profile,
           (struct gl_extras){&images, request->omits_source,
                              profile->gl.frames.count > MOST_FRAME_ROWS
                                  ? (profile->run.to_ns - profile->run.from_ns) / MOST_FRAME_ROWS
                                  : 0});
    if (images.count)
        columns_add_bytes("gl.images", buffer_span(&images), &writer.columns);
    put_page_sources(&writer);
    json_close(&writer.json, '}');
    put_document(profile->run.command.count ? path_name(profile->run.command.items[0]) : "profile",
                 buffer_span(&model), buffer_span(&writer.columns), page);
    buffer_deinit(&writer.columns);
    strings_deinit(&writer.files);
    map_deinit(&writer.instructions);
    map_deinit(&writer.kept_sources);
}
