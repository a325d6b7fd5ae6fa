#include "view/live_gl.h"

#include "base/clock.h"
#include "record/gles/gl_options.h"
#include "report/json/gles.h"

void put_gl_pulse(struct json *json, const struct profile *profile, const struct capture *whole) {
    if (!profile->gl.renderer)
        return;
    size_t news = 0, captured = 0;
    ARRAY_EACH (item, whole->gl_items) {
        news += item->kind == GL_ITEM_SHADER || item->kind == GL_ITEM_EDIT;
        captured += item->kind == GL_ITEM_FRAME_END;
    }
    json_open(json, "gl", '{');
    put_gl_dashboard(json, profile, 25 * MILLISECOND);
    json_count(json, "shader_news", news);
    json_count(json, "captured_count", captured);
    json_close(json, '}');
}

void answer_shaders(struct pulse *pulse, struct reply *reply) {
    struct profile_gl gl = {0};
    ARRAY_EACH (record, pulse->follower.capture.gl_items)
        ARRAY_PUSH(gl.items, (struct gl_item){*record});
    struct json json = {&reply->body};
    json_open(&json, NULL, '{');
    put_gl_shaders(&json, &gl, true);
    json_close(&json, '}');
    reply->type = "application/json";
    gl_deinit(&gl);
}

void answer_edit(struct gl_desk *desk, struct reply *reply) {
    char *rest = NULL;
    unsigned long pid = strtoul(reply->request, &rest, 10), shader = strtoul(rest, &rest, 10);
    struct error error = {"An edit starts with a line that has a pid and a shader's number."};
    uint32_t version = *rest == '\n' && pid <= INT32_MAX && shader - 1 < UINT32_MAX
                           ? gl_edit_shader(desk, (pid_t)pid, (uint32_t)shader, rest + 1, &error)
                           : 0;
    reply->status = version ? HTTP_OK : HTTP_BAD_REQUEST;
    if (version)
        buffer_format(&reply->body, "%u", version);
    else
        buffer_append(&reply->body, error.message);
}
