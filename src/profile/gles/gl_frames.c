/* Fills in a profile's GL from its capture. */
#include "profile/gles/gl_frames.h"

#include "base/clock.h"
#include "base/text.h"
#include "profile/devices/device_costs.h"
#include "profile/warnings.h"

static void add_frames(const struct capture *capture, struct profile_filter filter, struct profile_gl *gl) {
    AUTO_MAP positions = {0};
    ARRAY_EACH (record, capture->gl_frames) {
        uint64_t end_ns = record->start_ns + record->length_ns;
        if (end_ns < filter.from_ns || end_ns >= filter.to_ns || record->count > UINT32_MAX)
            continue;
        ARRAY_PUSH(gl->frames,
                   (struct gl_frames){
                       record->start_ns,
                       record->pid,
                       record->number,
                       record->count,
                       record->flags,
                       ns_seconds(record->longest_ns),
                       {ns_seconds(record->length_ns), NAN, ns_seconds(record->swap_ns),
                        ns_seconds(record->stall_ns), record->cpu_ns ? ns_seconds(record->cpu_ns) : NAN,
                        (double)record->draws, (double)record->primitives, (double)record->state_changes,
                        (double)record->uploaded, (double)record->read_back, (double)record->compiles}});
        map_put_id(&positions, record->id, (uint32_t)gl->frames.count);
    }
    ARRAY_EACH (record, capture->gl_gpu_times) {
        uint32_t position = map_id(&positions, record->frames);
        double *gpu_s = position ? &gl->frames.items[position - 1].sums[SERIES_GPU_S] : NULL;
        if (gpu_s)
            *gpu_s = record->is_unknown ? NAN : (isnan(*gpu_s) ? 0 : *gpu_s) + ns_seconds(record->gpu_ns);
        if (record->is_unknown)
            map_remove(&positions, record->frames);
    }
    ARRAY_SORT(gl->frames, compare_leading_keys);
}

static void add_totals(struct profile_gl *gl) {
    bool is_known[SERIES_COUNT] = {0};
    ARRAY_EACH (frames, gl->frames) {
        gl->frame_count += frames->count;
        gl->lacks_primitives |= frames->flags & GL_FRAME_LACKS_PRIMITIVES;
        for (size_t i = 0; i < SERIES_COUNT; i++) {
            is_known[i] |= !isnan(frames->sums[i]);
            gl->totals[i] += isnan(frames->sums[i]) ? 0 : frames->sums[i];
        }
    }
    gl->totals[SERIES_GPU_S] = is_known[SERIES_GPU_S] ? gl->totals[SERIES_GPU_S] : NAN;
}

struct numbered_item {
    uint64_t key; /* its frame, and then its place */
    const struct gl_item_record *record;
};

static void add_items(struct stack_builder *builder, struct profile_gl *gl) {
    const struct capture *capture = builder->capture;
    AUTO_FREE struct numbered_item *order = NEW_ARRAY(struct numbered_item, capture->gl_items.count);
    for (size_t i = 0; i < capture->gl_items.count; i++) {
        const struct gl_item_record *record = &capture->gl_items.items[i];
        order[i] = (struct numbered_item){
            key_pair(record->kind < GL_ITEM_FRAME ? 0 : (uint32_t)record->capture, (uint32_t)i), record};
    }
    qsort(order, capture->gl_items.count, sizeof *order, compare_leading_keys);
    for (size_t i = 0; i < capture->gl_items.count; i++) {
        struct gl_item item = {*order[i].record};
        struct gl_item_record *record = &item.record;
        record->name = profile_text(builder->profile, record->name);
        record->text = profile_text(builder->profile, record->text);
        record->bytes.bytes = arena_copy(&gl->storage, record->bytes.bytes, record->bytes.size);
        item.node = record->kind == GL_ITEM_DRAW ? node_for_device_call(builder, record->values[0]) : 0;
        ARRAY_PUSH(gl->items, item);
        if (record->kind == GL_ITEM_CONTEXT && !gl->renderer) {
            gl->renderer = record->name;
            gl->version = record->text;
            gl->is_software = record->values[0] & GL_IS_SOFTWARE;
        }
    }
}

void add_gl(struct stack_builder *builder, const struct stage_costs *stages) {
    struct profile_gl *gl = &builder->profile->gl;
    if (!builder->capture->gl_items.count)
        return;
    add_items(builder, gl);
    add_frames(builder->capture, stages->accounts->filter, gl);
    add_totals(gl);
    gl_find_limit(gl);
}

static void warn_of_edit(struct profile *profile, const struct gl_item_record *edit) {
    if (edit->values[2] == GL_EDIT_FAILED)
        warn(profile, "gl-shader",
             "The edit of shader %s did not build, so the shader stayed as it was: %.600s",
             grouped(edit->values[0]).text, edit->text);
    else
        warn(profile, "gl-edited",
             "Shader %s was edited from %.2f s on, so these are not all the program's own times.",
             grouped(edit->values[0]).text, ns_seconds(edit->time_ns));
}

void warn_of_gl(struct profile *profile) {
    AUTO_MAP warned = {0};
    uint64_t number = 0;
    ARRAY_EACH (item, profile->gl.items) {
        const struct gl_item_record *record = &item->record;
        uint64_t key = key_pair((uint32_t)record->values[0], (uint32_t)record->values[2]);
        number = record->kind == GL_ITEM_FRAME ? record->values[0] : number;
        if (record->kind == GL_ITEM_EDIT && record->values[2] != GL_EDIT_REVERTED && !map_id(&warned, key)) {
            map_put_id(&warned, key, 1);
            warn_of_edit(profile, record);
        } else if (record->kind == GL_ITEM_FRAME_END && record->values[0]) {
            warn(profile, "gl-limit",
                 "Frame %s has over %s. Capture a lighter frame, or make the window smaller.",
                 grouped(number).text,
                 record->values[0] & GL_CAPTURE_LACKS_CALLS
                     ? "200,000 calls, and the later ones are left out"
                     : "256 MB of images and details, so its later draws have only their calls and times");
        }
    }
}

void gl_deinit(struct profile_gl *gl) {
    ARRAY_FREE(gl->frames);
    ARRAY_FREE(gl->items);
    devices_deinit(&gl->calls);
    arena_deinit(&gl->storage);
}
