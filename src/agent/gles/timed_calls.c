/* Uploads, reads, stalls, builds and swaps, each with its stack and its bytes. */
#include "agent/gles/gles.h"

enum {
    KNOWN_UPLOADS = 512,
    LEAST_COMPARED = 1024,
    TRUSTED_GAP = 7,
    LONGEST_GAP = 31,
    COMPARED_IN_A_FRAME = 32 << 10
};

static uint64_t pixel_size(uint64_t format, uint64_t type) {
    uint64_t components =
        format == GL_RGBA || format == GL_RGBA_INTEGER || format == GL_BGRA_EXT || format == GL_SRGB_ALPHA_EXT
            ? 4
        : format == GL_RGB || format == GL_RGB_INTEGER || format == GL_SRGB_EXT      ? 3
        : format == GL_RG || format == GL_RG_INTEGER || format == GL_LUMINANCE_ALPHA ? 2
                                                                                     : 1;
    switch (type) {
    case GL_UNSIGNED_BYTE:
    case GL_BYTE:
        return components;
    case GL_UNSIGNED_SHORT:
    case GL_SHORT:
    case GL_HALF_FLOAT:
    case GL_HALF_FLOAT_OES:
        return 2 * components;
    case GL_UNSIGNED_INT:
    case GL_INT:
    case GL_FLOAT:
        return 4 * components;
    case GL_UNSIGNED_SHORT_5_6_5:
    case GL_UNSIGNED_SHORT_4_4_4_4:
    case GL_UNSIGNED_SHORT_5_5_5_1:
        return 2;
    default:
        return type == GL_FLOAT_32_UNSIGNED_INT_24_8_REV ? 8 : 4;
    }
}

static uint64_t amount_in(const struct gl_call *call, enum gl_slot slot) {
    int64_t amount = (int64_t)argument(call, slot, 1);
    return amount > 0 ? (uint64_t)amount : 0;
}

static uint64_t bytes_of(const struct gl_call *call) {
    if (argument(call, SLOT_ACCESS, 0) & GL_MAP_FLUSH_EXPLICIT_BIT && call->function->slots[SLOT_SIZE])
        return 0;
    if (call->function->slots[SLOT_SIZE])
        return amount_in(call, SLOT_SIZE);
    if (call->function->role == ROLE_MAP) {
        GLint size = 0;
        own.glGetBufferParameteriv((GLenum)argument(call, SLOT_TARGET, 0), GL_BUFFER_SIZE, &size);
        return (uint64_t)size;
    }
    return amount_in(call, SLOT_WIDTH) * amount_in(call, SLOT_HEIGHT) * amount_in(call, SLOT_DEPTH) *
           pixel_size(argument(call, SLOT_FORMAT, 0), argument(call, SLOT_TYPE, 0));
}

/* 0 if it cannot be read. */
static uint64_t hash_upload(const char *data, uint64_t size) {
    static char piece[64 << 10];
    uint64_t hash = 0;
    for (uint64_t at = 0; at < size; at += sizeof piece) {
        size_t length = size - at < sizeof piece ? (size_t)(size - at) : sizeof piece;
        if (!read_safely(piece, data + at, length))
            return 0;
        hash = hash_of(hash, piece, length);
    }
    return hash | 1;
}

/* Reading every upload would double its cost. So those from one place and address are compared at growing
 * gaps, and only until they differ. Needs the lock. */
static bool repeats_upload(const struct gl_call *call, uint32_t site, uint64_t size) {
    static struct known_upload {
        uint64_t key, hash, next_frame, gap;
        bool changes;
    } known[KNOWN_UPLOADS];
    uint64_t data = argument(call, SLOT_DATA, 0), key = mix_word(mix_word(site, data), size);
    struct known_upload *upload = &known[key % KNOWN_UPLOADS];
    if (!data || size < LEAST_COMPARED || (call->function->slots[SLOT_WIDTH] && call->context->unpack_window))
        return false;
    if (upload->key != key)
        *upload = (struct known_upload){key, .next_frame = frame_number() + 1};
    if (!upload->changes && frame_number() >= upload->next_frame) {
        uint64_t hash = hash_upload(pointer_in(data), size);
        upload->changes = !hash || (upload->gap && hash != upload->hash);
        upload->hash = hash;
        upload->gap =
            upload->gap < LONGEST_GAP + size / COMPARED_IN_A_FRAME ? 2 * upload->gap + 1 : upload->gap;
        upload->next_frame = frame_number() + upload->gap;
    }
    return !upload->changes && upload->gap > TRUSTED_GAP;
}

/* A transfer between a texture or the screen and a buffer object does not pass the host. */
static enum device_operation_kind kind_of(const struct gl_call *call) {
    const struct gl_context *context = call->context;
    uint64_t access = call->function->slots[SLOT_SIZE] ? argument(call, SLOT_ACCESS, 0) : GL_MAP_WRITE_BIT;
    switch (call->function->role) {
    case ROLE_UPLOAD: /* a flush of a mapped range has no data */
        return argument(call, SLOT_DATA, 1) && !(call->function->slots[SLOT_WIDTH] && context->unpack_buffer)
                   ? OPERATION_UPLOAD
                   : OPERATION_NONE;
    case ROLE_READ:
        return context->pack_buffer ? OPERATION_NONE : OPERATION_DOWNLOAD;
    case ROLE_MAP:
        return !call->result              ? OPERATION_NONE
               : access & GL_MAP_READ_BIT ? OPERATION_DOWNLOAD
                                          : OPERATION_UPLOAD;
    case ROLE_STALL:
        return OPERATION_STALL;
    case ROLE_BUILD:
        return OPERATION_BUILD;
    default:
        return OPERATION_SWAP;
    }
}

void report_timed_call(const struct gl_call *call) {
    static uint64_t latest_command;
    enum device_operation_kind kind = kind_of(call);
    if (!kind || !watch_is_on())
        return;
    uint64_t bytes = is_transfer(kind) ? bytes_of(call) : 0;
    frame_add(kind == OPERATION_UPLOAD ? COUNT_UPLOADED : COUNT_READ_BACK, bytes);
    if (kind == OPERATION_DOWNLOAD || kind == OPERATION_STALL)
        frame_add(COUNT_STALL_NS, call->end_ns - call->start_ns);
    frame_add(COUNT_COMPILES, call->function->core_id == ID_glCompileShader ||
                                  call->function->core_id == ID_glCreateShaderProgramv);
    uint32_t operation = operation_named(kind, call->function->name);
    LOCKED;
    uint32_t site = site_of_call(call);
    uint16_t flags = kind == OPERATION_BUILD && frame_number() > 2 ? DEVICE_IN_MID_RUN
                     : call->function->role == ROLE_UPLOAD && repeats_upload(call, site, bytes)
                         ? DEVICE_REPEATS
                         : 0;
    watch_write(&(struct device_note){
        now_ns(), ++latest_command, DEVICE_CALLED, flags,
        .call = {call->start_ns, call->end_ns, bytes, (uint32_t)watch_tid(), site, operation}});
}
