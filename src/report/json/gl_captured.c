/* Captured frames. A draw's items follow its call, up to the next call. */
#include "base/clock.h"
#include "report/json/code.h"
#include "report/json/gles.h"

struct items {
    const struct gl_item *first, *end;
};

#define EACH_OF_KIND(each, items, wanted)                                                                    \
    for (const struct gl_item *item_ = (items).first; item_ < (items).end; item_++)                          \
        for (const struct gl_item_record *each = &item_->record; each && each->kind == (wanted); each = NULL)

static char *bytes_as_text(const struct gl_item_record *record) {
    return record->bytes.size ? copy_text_part((const char *)record->bytes.bytes, record->bytes.size) : NULL;
}

static void put_doubles(struct json *json, const char *key, struct span bytes) {
    json_open(json, key, '[');
    for (size_t at = 0; at + sizeof(double) <= bytes.size; at += sizeof(double)) {
        double value;
        memcpy(&value, bytes.bytes + at, sizeof value);
        json_number(json, NULL, value);
    }
    json_close(json, ']');
}

static void put_inputs(struct json *json, struct items items) {
    json_open(json, "uniforms", '{');
    EACH_OF_KIND (uniform, items, GL_ITEM_UNIFORM)
        put_doubles(json, uniform->name, uniform->bytes);
    json_close(json, '}');
    json_open(json, "uniform_types", '{');
    EACH_OF_KIND (uniform, items, GL_ITEM_UNIFORM)
        json_text(json, uniform->name, uniform->text);
    json_close(json, '}');
    json_open(json, "attributes", '[');
    EACH_OF_KIND (attribute, items, GL_ITEM_ATTRIBUTE) {
        json_open(json, NULL, '{');
        json_text(json, "name", attribute->name);
        json_text(json, "about", attribute->text);
        json_count(json, "components", attribute->values[0]);
        put_doubles(json, "values", attribute->bytes);
        json_close(json, '}');
    }
    json_close(json, ']');
    json_open(json, "textures", '[');
    EACH_OF_KIND (texture, items, GL_ITEM_TEXTURE) {
        json_open(json, NULL, '{');
        json_text(json, "sampler", texture->name);
        json_count(json, "unit", texture->values[2]);
        json_count(json, "texture", texture->values[1]);
        json_count(json, "level", texture->values[3]);
        json_owned_text(json, "part", bytes_as_text(texture));
        json_text(json, "about", texture->text);
        json_count(json, "image", texture->values[0]);
        json_close(json, '}');
    }
    json_close(json, ']');
}

static void put_state(struct json *json, const char *lines) {
    AUTO_FREE char *copy = copy_text(lines);
    json_open(json, "state", '{');
    for (char *rest = copy, *value; (value = strsep(&rest, "\n"));) {
        const char *name = strsep(&value, "=");
        if (value)
            json_text(json, name, value);
    }
    json_close(json, '}');
}

static void put_draw(struct json *json, const struct profile *profile, const struct gl_item *draw,
                     struct items details) {
    const struct gl_item_record *call = &draw[-1].record;
    const uint64_t *values = draw->record.values;
    json_open(json, NULL, '{');
    json_text(json, "call", call->name);
    json_count(json, "number", call->call);
    json_count(json, "program", values[1]);
    json_number(json, "device_s", values[2] ? ns_seconds(values[2]) : NAN);
    json_bool(json, "by_host_clock", values[3]);
    json_number(json, "primitives", values[4] ? (double)(values[4] - 1) : NAN);
    put_callers(json, profile, draw->node);
    EACH_OF_KIND (target, details, GL_ITEM_TARGET) {
        json_open(json, "target", '{');
        json_text(json, "name", target->name);
        json_text(json, "problem", unless_empty(target->text));
        json_count(json, "image_before", target->values[0]);
        json_count(json, "image", target->values[1]);
        json_number(json, "changed_pixels",
                    target->values[0] && target->values[1] ? (double)target->values[2] : NAN);
        json_close(json, '}');
    }
    json_open(json, "shaders", '[');
    EACH_OF_KIND (shader, details, GL_ITEM_STAGE)
        json_count(json, NULL, shader->values[0]);
    json_close(json, ']');
    put_inputs(json, details);
    EACH_OF_KIND (state, details, GL_ITEM_STATE)
        put_state(json, state->text);
    json_close(json, '}');
}

static void put_draws(struct json *json, const struct profile *profile, struct items items) {
    json_open(json, "draws", '[');
    for (const struct gl_item *item = items.first + 1; item < items.end; item++) {
        if (item->record.kind != GL_ITEM_DRAW || item[-1].record.kind != GL_ITEM_CALL)
            continue;
        struct items details = {item, item};
        while (details.end < items.end && details.end->record.kind != GL_ITEM_CALL)
            details.end++;
        put_draw(json, profile, item, details);
    }
    json_close(json, ']');
}

static void put_calls(struct json *json, struct items items) {
    json_open(json, "calls", '[');
    EACH_OF_KIND (call, items, GL_ITEM_CALL) {
        json_open(json, NULL, '{');
        json_count(json, "number", call->call);
        json_text(json, "call", call->name);
        json_text(json, "arguments", call->text);
        json_owned_text(json, "error", bytes_as_text(call));
        json_count(json, "context", call->values[0]);
        json_close(json, '}');
    }
    json_close(json, ']');
}

static void put_resources(struct json *json, struct items items, struct gl_extras extras) {
    json_open(json, "shaders", '[');
    EACH_OF_KIND (shader, items, GL_ITEM_STAGE) {
        if (!*shader->text)
            continue;
        json_open(json, NULL, '{');
        json_count(json, "number", shader->values[0]);
        json_text(json, "stage", shader->name);
        json_bool(json, "edited", shader->values[1]);
        json_text(json, "source", extras.omits_source ? NULL : shader->text);
        json_close(json, '}');
    }
    json_close(json, ']');
    json_open(json, "images", '[');
    EACH_OF_KIND (image, items, GL_ITEM_IMAGE) {
        json_open(json, NULL, '{');
        json_count(json, "id", image->values[0]);
        json_count(json, "width", image->values[2]);
        json_count(json, "height", image->values[3]);
        if (extras.images) {
            json_count(json, "base", image->values[1]);
            json_count(json, "offset", extras.images->count);
            json_count(json, "size", image->bytes.size);
            buffer_bytes(extras.images, image->bytes.bytes, image->bytes.size);
        }
        json_close(json, '}');
    }
    json_close(json, ']');
}

void put_captured_frames(struct json *json, const struct profile *profile, struct gl_extras extras) {
    json_open(json, "captured", '[');
    ARRAY_EACH (start, profile->gl.items) {
        if (start->record.kind != GL_ITEM_FRAME)
            continue;
        struct items items = {start, start + 1};
        while (items.end < profile->gl.items.items + profile->gl.items.count &&
               items.end->record.capture == start->record.capture && items.end->record.kind > GL_ITEM_FRAME)
            items.end++;
        const struct gl_item_record *last = &items.end[-1].record;
        json_open(json, NULL, '{');
        json_count(json, "frame", start->record.values[0]);
        json_count(json, "pid", start->record.pid);
        json_bool(json, "swapped", last->kind == GL_ITEM_FRAME_END);
        json_bool(json, "cut", last->kind == GL_ITEM_FRAME_END && last->values[0]);
        put_draws(json, profile, items);
        put_calls(json, items);
        put_resources(json, items, extras);
        json_close(json, '}');
    }
    json_close(json, ']');
}
