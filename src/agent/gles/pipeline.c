/* A draw's textures, and the fixed state. */
#include "agent/gles/inspection.h"

enum { MOST_LEVELS = 15, MOST_LAYERS = 8, CUBE_FACES = 6 };

enum setting_kind { SETTING_SWITCH, SETTING_NAME, SETTING_FACTOR, SETTING_NUMBERS, SETTING_MASK };

#define SWITCH(name)                                                                                         \
    { #name, name, SETTING_SWITCH, 1 }
#define NAME(name)                                                                                           \
    { #name, name, SETTING_NAME, 1 }
#define FACTOR(name)                                                                                         \
    { #name, name, SETTING_FACTOR, 1 }
#define NUMBERS(name, count)                                                                                 \
    { #name, name, SETTING_NUMBERS, count }
#define MASK(name)                                                                                           \
    { #name, name, SETTING_MASK, 1 }
#define SINCE_3(name, kind)                                                                                  \
    { #name, name, SETTING_##kind, 1, 30 }

static const struct setting {
    const char *name;
    GLenum which;
    enum setting_kind kind;
    int count, version;
} settings[] = {
    NUMBERS(GL_FRAMEBUFFER_BINDING, 1),
    NUMBERS(GL_VIEWPORT, 4),
    SWITCH(GL_SCISSOR_TEST),
    NUMBERS(GL_SCISSOR_BOX, 4),
    SWITCH(GL_BLEND),
    FACTOR(GL_BLEND_SRC_RGB),
    FACTOR(GL_BLEND_DST_RGB),
    FACTOR(GL_BLEND_SRC_ALPHA),
    FACTOR(GL_BLEND_DST_ALPHA),
    NAME(GL_BLEND_EQUATION_RGB),
    NAME(GL_BLEND_EQUATION_ALPHA),
    NUMBERS(GL_BLEND_COLOR, 4),
    NUMBERS(GL_COLOR_WRITEMASK, 4),
    SWITCH(GL_DITHER),
    SWITCH(GL_DEPTH_TEST),
    NAME(GL_DEPTH_FUNC),
    NUMBERS(GL_DEPTH_WRITEMASK, 1),
    NUMBERS(GL_DEPTH_RANGE, 2),
    SWITCH(GL_CULL_FACE),
    NAME(GL_CULL_FACE_MODE),
    NAME(GL_FRONT_FACE),
    SWITCH(GL_POLYGON_OFFSET_FILL),
    NUMBERS(GL_POLYGON_OFFSET_FACTOR, 1),
    NUMBERS(GL_POLYGON_OFFSET_UNITS, 1),
    NUMBERS(GL_LINE_WIDTH, 1),
    SWITCH(GL_STENCIL_TEST),
    NAME(GL_STENCIL_FUNC),
    NUMBERS(GL_STENCIL_REF, 1),
    MASK(GL_STENCIL_VALUE_MASK),
    MASK(GL_STENCIL_WRITEMASK),
    FACTOR(GL_STENCIL_FAIL),
    FACTOR(GL_STENCIL_PASS_DEPTH_FAIL),
    FACTOR(GL_STENCIL_PASS_DEPTH_PASS),
    NAME(GL_STENCIL_BACK_FUNC),
    NUMBERS(GL_STENCIL_BACK_REF, 1),
    MASK(GL_STENCIL_BACK_VALUE_MASK),
    MASK(GL_STENCIL_BACK_WRITEMASK),
    FACTOR(GL_STENCIL_BACK_FAIL),
    FACTOR(GL_STENCIL_BACK_PASS_DEPTH_FAIL),
    FACTOR(GL_STENCIL_BACK_PASS_DEPTH_PASS),
    NUMBERS(GL_SAMPLES, 1),
    SWITCH(GL_SAMPLE_ALPHA_TO_COVERAGE),
    SWITCH(GL_SAMPLE_COVERAGE),
    NUMBERS(GL_COLOR_CLEAR_VALUE, 4),
    NUMBERS(GL_DEPTH_CLEAR_VALUE, 1),
    NUMBERS(GL_STENCIL_CLEAR_VALUE, 1),
    NUMBERS(GL_ELEMENT_ARRAY_BUFFER_BINDING, 1),
    SINCE_3(GL_VERTEX_ARRAY_BINDING, NUMBERS),
    SINCE_3(GL_RASTERIZER_DISCARD, SWITCH),
    SINCE_3(GL_PRIMITIVE_RESTART_FIXED_INDEX, SWITCH),
    SINCE_3(GL_TRANSFORM_FEEDBACK_ACTIVE, NUMBERS),
};

static void add_setting(struct text *text, const struct setting *setting) {
    GLfloat numbers[4] = {0};
    uint32_t value = setting->kind == SETTING_SWITCH    ? own.glIsEnabled(setting->which)
                     : setting->kind == SETTING_NUMBERS ? 0
                                                        : (uint32_t)integer_of(setting->which);
    text_add(text, "%s=", setting->name);
    if (setting->kind == SETTING_NUMBERS) {
        own.glGetFloatv(setting->which, numbers);
        for (int i = 0; i < setting->count; i++)
            text_add_number(text, i ? ", " : "", numbers[i]);
    } else if (setting->kind == SETTING_SWITCH) {
        text_add(text, value ? "on" : "off");
    } else if (setting->kind == SETTING_MASK) {
        text_add(text, "%#x", value);
    } else if (setting->kind == SETTING_FACTOR && value <= GL_ONE) {
        text_add(text, value ? "GL_ONE" : "GL_ZERO");
    } else {
        text_add_constant(text, 0, value);
    }
    text_add(text, "\n");
}

void inspect_state(const struct gl_call *call) {
    struct text text = {0};
    for (size_t i = 0; i < COUNT_OF(settings); i++)
        if (call->context->version >= settings[i].version)
            add_setting(&text, &settings[i]);
    capture_item(call, (struct item){GL_ITEM_STATE, .text = text.letters});
}

/* Of the active unit. A sampler object's settings come before the texture's. Returns the minifying filter. */
static GLint describe_sampling(const struct gl_context *context, GLenum target, struct text *about) {
    static const GLenum names[] = {GL_TEXTURE_MIN_FILTER, GL_TEXTURE_MAG_FILTER, GL_TEXTURE_WRAP_S,
                                   GL_TEXTURE_WRAP_T};
    static const char *const leads[] = {"filters ", " and ", ", wraps ", " and "};
    GLuint sampler = context->version >= 30 ? (GLuint)integer_of(GL_SAMPLER_BINDING) : 0;
    GLint values[COUNT_OF(names)] = {0};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (sampler)
            own.glGetSamplerParameteriv(sampler, names[i], &values[i]);
        else
            own.glGetTexParameteriv(target, names[i], &values[i]);
        text_add(about, "%s", leads[i]);
        text_add_constant(about, 0, (uint32_t)values[i]);
    }
    return values[0];
}

struct sampled_texture {
    const char *sampler, *sampling;
    GLint unit;
};

static void capture_part(const struct gl_call *call, const struct sampled_texture *texture,
                         struct texture_part part, struct texture_shape shape, const char *label) {
    struct picture picture =
        part.texture ? read_texture(call->context, part) : (struct picture){.problem = "no texture is bound"};
    struct text about = {0};
    if (shape.width)
        text_add(&about, "%d × %d, ", shape.width, shape.height);
    if (shape.width && shape.format) {
        text_add_constant(&about, 0, (uint32_t)shape.format);
        text_add(&about, ", ");
    }
    text_add(&about, "%s%s%s", texture->sampling, picture.problem ? ". Not shown: " : "",
             picture.problem ? picture.problem : "");
    capture_item(call, (struct item){GL_ITEM_TEXTURE,
                                     .name = texture->sampler,
                                     about.letters,
                                     {store_texture(call, picture), part.texture, (uint64_t)texture->unit,
                                      (uint64_t)part.level},
                                     label,
                                     strlen(label)});
}

static void capture_level(const struct gl_call *call, const struct sampled_texture *texture,
                          struct texture_part part, struct texture_shape shape) {
    static const char *const faces[CUBE_FACES] = {"+X", "-X", "+Y", "-Y", "+Z", "-Z"};
    bool is_cube = part.target == GL_TEXTURE_CUBE_MAP_POSITIVE_X;
    for (GLint i = 0; i < (is_cube           ? CUBE_FACES
                           : shape.depth < 1 ? 1
                                             : shape.depth) &&
                      i < MOST_LAYERS;
         i++) {
        struct text label = {0};
        if (is_cube)
            text_add(&label, "%s", faces[i]);
        else if (shape.depth > 1)
            text_add(&label, "layer %d of %d", i, shape.depth);
        capture_part(call, texture,
                     (struct texture_part){part.texture, part.target + (GLenum)(is_cube ? i : 0), part.level,
                                           is_cube ? 0 : i},
                     shape, label.letters);
    }
}

void inspect_texture(const struct gl_call *call, const struct variable *sampler, GLint element, GLint unit) {
    const struct gl_context *context = call->context;
    GLenum target = sampler->type->target, active = (GLenum)integer_of(GL_ACTIVE_TEXTURE);
    struct text name = {0}, sampling = {0};
    text_add(&name, "%s", sampler->name);
    if (sampler->size > 1)
        text_add(&name, "[%d]", element);
    own.glActiveTexture(GL_TEXTURE0 + (GLenum)unit);
    struct texture_part part = {(GLuint)integer_of(sampler->type->binding),
                                target == GL_TEXTURE_CUBE_MAP ? GL_TEXTURE_CUBE_MAP_POSITIVE_X : target};
    GLint filter = describe_sampling(context, target, &sampling);
    /* Where levels cannot be asked for, only the filter says that there are any. */
    GLint levels = part.texture && (context->version >= 31 || (filter != GL_NEAREST && filter != GL_LINEAR))
                       ? MOST_LEVELS
                       : 1;
    for (; part.level < levels; part.level++) {
        struct texture_shape shape = shape_of_texture(context, part);
        if (shape.width || !part.level)
            capture_level(call, &(struct sampled_texture){name.letters, sampling.letters, unit}, part, shape);
    }
    own.glActiveTexture(active);
}
