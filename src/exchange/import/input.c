#include "exchange/import/input.h"

#include "base/clock.h"
#include "base/encoding.h"
#include "base/file.h"
#include "base/host.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>
#include <zlib.h>

enum { START_SIZE = 256 << 10, PIECE_SIZE = 256 << 10, GZIP_ONLY = 16 + MAX_WBITS };
#define MAX_UNPACKED ((uint64_t)16 << 30)
#define MAX_WHOLE_INPUT ((size_t)1 << 30)
/* A pipe tells its size only at its end, so a longer one waits in a temporary file. */
#define MOST_HELD_OF_PIPE ((size_t)64 << 20)

bool input_open(const char *path, struct input *input) {
    *input = (struct input){path, strcmp(path, "-") ? open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY)
                                                    : dup(STDIN_FILENO)};
    if (input->fd < 0)
        return false;
    bool is_regular = identity_of_file(NULL, input->fd).is_regular;
    input->is_seekable = is_regular && lseek(input->fd, 0, SEEK_CUR) == 0;
    input->modified_unix_ns = is_regular ? file_modified_ns(input->fd) : clock_ns(CLOCK_REALTIME);
    return true;
}

void input_close(struct input *input) {
    close_fd(&input->fd);
    buffer_deinit(&input->start);
}

static bool read_more(struct input *input, size_t size, struct error *error) {
    return read_all(input->fd, size, &input->start) ||
           FAIL(error, "cannot be read: %s.%s", strerror(errno),
                errno == EISDIR ? " The folders of perf record --threads are not supported." : "");
}

static bool explain_temporary(struct error *error) {
    return FAIL(error, "needs a temporary copy, which cannot be written in %s: %s. Set %s.",
                temporary_folder(), strerror(errno), host_words.temporary_variable);
}

static bool fits_whole(uint64_t size, struct error *error) {
    return size <= MAX_WHOLE_INPUT ||
           FAIL(error, "is over the limit of %zu GB for its format. Import a shorter run.",
                MAX_WHOLE_INPUT >> 30);
}

/* Moves to the next piece, which is empty at the end. */
static bool read_piece(struct input *input, struct error *error) {
    input->start.count = 0;
    return read_more(input, PIECE_SIZE, error);
}

static bool go_over_to(struct input *input, int *copy, struct error *error) {
    close_fd(&input->fd);
    input->fd = *copy;
    *copy = -1;
    input->is_seekable = true;
    lseek(input->fd, 0, SEEK_SET);
    input->start.count = 0;
    return read_more(input, START_SIZE, error);
}

static bool copy_pipe(struct input *input, enum input_use use, struct error *error) {
    AUTO_CLOSE int copy = open_scratch_file();
    for (uint64_t size = 0; input->start.count;) {
        size += input->start.count;
        if (use == INPUT_READ_WHOLE && !fits_whole(size, error))
            return false;
        if (copy < 0 || !write_all(copy, buffer_span(&input->start)))
            return explain_temporary(error);
        if (!read_piece(input, error))
            return false;
    }
    return go_over_to(input, &copy, error);
}

bool input_make_seekable(struct input *input, struct error *error) {
    return input->is_seekable || copy_pipe(input, INPUT_STREAMED, error);
}

/* What a gzip stream has unpacked to so far. */
struct unpacked {
    int copy;
    uint64_t size;
    input_judge *judge;
    struct buffer start;
    enum input_use use; /* judged once the start is whole */
};

static bool add_unpacked(struct unpacked *unpacked, struct span piece, struct error *error) {
    if (unpacked->start.count < START_SIZE) {
        buffer_bytes(&unpacked->start, piece.bytes, LESSER(piece.size, START_SIZE - unpacked->start.count));
        if (unpacked->start.count == START_SIZE)
            unpacked->use = unpacked->judge(buffer_span(&unpacked->start));
    }
    unpacked->size += piece.size;
    if (unpacked->use == INPUT_READ_WHOLE && !fits_whole(unpacked->size, error))
        return false;
    if (unpacked->size > MAX_UNPACKED)
        return FAIL(error, "unpacks to more than %d GB. Unpack it yourself.", (int)(MAX_UNPACKED >> 30));
    return (unpacked->copy >= 0 && write_all(unpacked->copy, piece)) || explain_temporary(error);
}

static bool inflate_into(struct unpacked *unpacked, struct input *input, z_stream *stream,
                         struct error *error) {
    AUTO_FREE uint8_t *piece = allocate_zeroed(PIECE_SIZE, 1);
    stream->next_in = input->start.items;
    stream->avail_in = (uInt)input->start.count;
    while (unpacked->use != INPUT_UNUSED) {
        stream->next_out = piece;
        stream->avail_out = PIECE_SIZE;
        int outcome = inflate(stream, Z_NO_FLUSH);
        if (!add_unpacked(unpacked, (struct span){piece, PIECE_SIZE - stream->avail_out}, error))
            return false;
        if (!stream->avail_in) {
            if (!read_piece(input, error))
                return false;
            stream->next_in = input->start.items;
            stream->avail_in = (uInt)input->start.count;
        }
        if (outcome == Z_STREAM_END && stream->avail_in && *stream->next_in) { /* files were joined */
            inflateReset(stream);
        } else if (outcome != Z_OK) {
            input->is_cut = outcome != Z_STREAM_END;
            return unpacked->size || !input->is_cut ||
                   FAIL(error, "is gzipped, and too damaged to unpack. Copy it again.");
        }
    }
    return true;
}

static bool unpack(struct input *input, input_judge *judge, struct error *error) {
    AUTO_CLOSE int copy = open_scratch_file();
    z_stream stream = {0};
    if (inflateInit2(&stream, GZIP_ONLY) != Z_OK)
        return FAIL(error, "cannot be unpacked: %s.", strerror(ENOMEM));
    struct unpacked unpacked = {copy, .judge = judge, .use = INPUT_STREAMED};
    bool is_unpacked = inflate_into(&unpacked, input, &stream, error);
    buffer_deinit(&unpacked.start);
    inflateEnd(&stream);
    return is_unpacked && go_over_to(input, &copy, error);
}

bool input_begin(struct input *input, input_judge *judge, struct error *error) {
    if (!read_more(input, START_SIZE, error))
        return false;
    return input->start.count < 3 || memcmp(input->start.items, "\x1f\x8b\x08", 3) != 0 ||
           unpack(input, judge, error);
}

/* 0 if it cannot be told. */
static uint64_t size_of_file(int fd) {
    off_t position = lseek(fd, 0, SEEK_CUR), end = lseek(fd, 0, SEEK_END);
    lseek(fd, position, SEEK_SET);
    return end < 0 ? 0 : (uint64_t)end;
}

bool input_read_whole(struct input *input, struct error *error) {
    if (!input->is_seekable) {
        if (!read_more(input, MOST_HELD_OF_PIPE - input->start.count, error))
            return false;
        if (input->start.count < MOST_HELD_OF_PIPE)
            return true;
        if (!copy_pipe(input, INPUT_READ_WHOLE, error))
            return false;
    }
    /* The second check is for a file that grows meanwhile. */
    return fits_whole(size_of_file(input->fd), error) &&
           read_more(input, MAX_WHOLE_INPUT + 1 - input->start.count, error) &&
           fits_whole(input->start.count, error);
}

char *input_text(struct input *input, struct error *error) {
    if (!input_read_whole(input, error))
        return NULL;
    char *text = decode_text_file(buffer_span(&input->start));
    buffer_deinit(&input->start);
    return text;
}

char *text_if_text(struct span bytes) {
    char *text = decode_text_file(bytes);
    size_t length = 0, odd_count = 0;
    for (; text[length]; length++)
        odd_count += (uint8_t)text[length] < ' ' && text[length] != '\n' && text[length] != '\t';
    if (odd_count <= length / 50 + 1)
        return text;
    free(text);
    return NULL;
}
