/* The tables as an SQLite database. Values are bound to statements, and are never part of their text. */
#include "base/file.h"
#include "base/host.h"
#include "exchange/export/export.h"
#include "exchange/export/tables.h"

#include <errno.h>
#include <sqlite3.h>
#include <unistd.h>

#define EACH_FUNCTION(DO)                                                                                    \
    DO(open_v2)                                                                                              \
    DO(close)                                                                                                \
    DO(exec)                                                                                                 \
    DO(errmsg)                                                                                               \
    DO(system_errno)                                                                                         \
    DO(file_control)                                                                                         \
    DO(prepare_v2) DO(step) DO(reset) DO(finalize) DO(bind_null) DO(bind_int64) DO(bind_double) DO(bind_text)

struct library {
#define DECLARE(name) __typeof__(sqlite3_##name) *name;
    EACH_FUNCTION(DECLARE)
};

struct database {
    struct row_sink sink;
    struct stream *stream;
    struct library sqlite;
    sqlite3 *connection;
    sqlite3_stmt *insert;
    struct buffer text;
    const char *scratch_folder; /* NULL if it is built where it belongs */
};

/* Loaded late, so that no other command waits for it or needs it. */
static bool load(struct library *sqlite, struct error *error) {
    void *library = host_load_sqlite(error);
    bool is_loaded = library;
#define LOOK_UP(name)                                                                                        \
    is_loaded =                                                                                              \
        is_loaded && (sqlite->name = (__typeof__(sqlite->name))host_function(library, "sqlite3_" #name));
    EACH_FUNCTION(LOOK_UP)
    return is_loaded || (library && FAIL(error, "this system's SQLite is too old. Use --format csv."));
}

static void fail_in_scratch(struct database *database, int cause) {
    database->stream->cause = cause;
    error_format(&database->stream->error,
                 "cannot build the database in %s: %s. Give a file with -o, or another folder in %s.",
                 database->scratch_folder, strerror(cause), host_words.temporary_variable);
}

/* An errno, or 0. After a failed commit, only the file remembers it. */
static int cause_of(const struct database *database, int result) {
    if (result != SQLITE_IOERR && result != SQLITE_CANTOPEN)
        return result == SQLITE_FULL ? ENOSPC : 0;
    int cause = database->sqlite.system_errno(database->connection);
    if (!cause && result == SQLITE_IOERR)
        database->sqlite.file_control(database->connection, "main", SQLITE_FCNTL_LAST_ERRNO, &cause);
    return cause;
}

static bool check(struct database *database, int result) {
    struct stream *stream = database->stream;
    if (stream->cause || result == SQLITE_OK || result == SQLITE_DONE)
        return !stream->cause;
    int cause = cause_of(database, result);
    stream->cause = cause ? cause : EIO;
    if (!cause)
        error_format(&stream->error,
                     "SQLite cannot write the database: %s. Choose another place with -o FILE.",
                     database->sqlite.errmsg(database->connection));
    else if (database->scratch_folder)
        fail_in_scratch(database, cause);
    return false;
}

static bool execute(struct database *database, const char *statements) {
    return !database->stream->cause &&
           check(database, database->sqlite.exec(database->connection, statements, NULL, NULL, NULL));
}

static int bind_cell(struct database *database, int position, const struct cell *cell) {
    const struct library *sqlite = &database->sqlite;
    if (cell->type == CELL_INTEGER)
        return sqlite->bind_int64(database->insert, position, cell->integer);
    if (cell->type == CELL_REAL)
        return sqlite->bind_double(database->insert, position, cell->real);
    if (cell->type == CELL_NULL)
        return sqlite->bind_null(database->insert, position);
    database->text.count = 0;
    put_valid_text(&database->text, cell->text);
    // NOLINTNEXTLINE(performance-no-int-to-ptr): SQLite's own constant
    return sqlite->bind_text(database->insert, position, buffer_text(&database->text), -1, SQLITE_TRANSIENT);
}

static void put_row(struct row_sink *sink, const struct cell *cells, size_t count) {
    struct database *database = (struct database *)sink;
    for (size_t i = 0; i < count; i++)
        if (database->stream->cause || !check(database, bind_cell(database, (int)i + 1, &cells[i])))
            return;
    check(database, database->sqlite.step(database->insert));
    database->sqlite.reset(database->insert);
}

static void put_table(struct database *database, const struct profile *profile,
                      const struct data_table *table) {
    AUTO_FREE char *create = format_text("CREATE TABLE %s (%s)", table->name, table->columns);
    AUTO_BUFFER insert = {0};
    buffer_format(&insert, "INSERT INTO %s VALUES (?", table->name);
    for (const char *comma = table->columns; (comma = strchr(comma + 1, ','));)
        buffer_append(&insert, ", ?");
    buffer_byte(&insert, ')');
    if (!execute(database, create) ||
        !check(database, database->sqlite.prepare_v2(database->connection, buffer_text(&insert), -1,
                                                     &database->insert, NULL)))
        return;
    table->put_rows(profile, &database->sink);
    database->sqlite.finalize(database->insert);
}

/* The file is nobody else's until it is complete, and is removed if it fails, so it needs no journal or lock.
 */
static void build(struct database *database, const struct export_request *request, const char *path) {
    AUTO_FREE char *unlike_uri = format_text("%s%s", path_is_absolute(path) ? "" : "./", path);
    check(database, database->sqlite.open_v2(unlike_uri, &database->connection, SQLITE_OPEN_READWRITE,
                                             host_words.lockless_sqlite));
    execute(database, "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; BEGIN");
    if (database->scratch_folder)
        unlink(path);
    for (const struct data_table *table = data_tables; table->name; table++)
        if (!request->table || request->table == table)
            put_table(database, request->profile, table);
    execute(database, "COMMIT");
    database->sqlite.close(database->connection);
    buffer_deinit(&database->text);
}

/* SQLite seeks, so a pipe gets a copy of a temporary file. */
static void build_and_copy(struct database *database, const struct export_request *request) {
    enum { COPY_SIZE = 1 << 16 };
    struct stream *stream = database->stream;
    database->scratch_folder = temporary_folder();
    AUTO_FREE char *path = format_text("%s/whyslow-XXXXXX", database->scratch_folder);
    AUTO_CLOSE int fd = mkstemp(path);
    if (fd < 0) {
        fail_in_scratch(database, errno);
        return;
    }
    build(database, request, path);
    uint8_t bytes[COPY_SIZE];
    for (ssize_t size; stream_drain(stream) && (size = read(fd, bytes, sizeof bytes));) {
        if (size < 0)
            fail_in_scratch(database, errno);
        else
            buffer_bytes(&stream->buffer, bytes, (size_t)size);
    }
    close_fd(&fd);
    unlink(path); /* on Windows that works only now */
}

void write_sqlite(const struct export_request *request, struct stream *stream) {
    struct database database = {{put_row}, stream};
    if (!load(&database.sqlite, &stream->error))
        stream->cause = ENOSYS;
    else if (stream->path)
        build(&database, request, stream->path);
    else
        build_and_copy(&database, request);
}
