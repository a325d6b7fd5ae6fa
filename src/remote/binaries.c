#include "remote/binaries.h"

#include "base/file.h"
#include "base/output_file.h"
#include "base/shell.h"
#include "base/text.h"
#include "binary/archive.h"
#include "finish/finish.h"

#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

static bool is_at_hand(const struct module_record *module, const struct search_paths *paths) {
    struct file_search search = {module, paths, .stays_local = true};
    struct elf_file binary;
    bool is_found = find_binary(&search, &binary);
    if (is_found)
        elf_file_close(&binary);
    buffer_deinit(&search.problem);
    return is_found;
}

static int fetch_file(const struct transport *transport, const char *remote_path) {
    AUTO_BUFFER script = {0};
    buffer_append(&script, "cat 2>/dev/null <");
    shell_put_word(&script, remote_path);
    int fd = memory_file((struct span){0});
    if (transport_wait(
            transport_start(transport, buffer_text(&script), (struct command_streams){-1, fd, true, true})))
        close_fd(&fd);
    return fd;
}

/* Whatever arrives is checked against the build id when it is used. */
static void fetch(const struct transport *transport, const struct module_record *module, const char *folder) {
    const char *separator = strstr(module->path, ARCHIVE_SEPARATOR);
    AUTO_FREE char *outer =
        copy_text_part(module->path, separator ? (size_t)(separator - module->path) : strlen(module->path));
    AUTO_CLOSE int fetched = fetch_file(transport, outer);
    struct span file = map_file(fetched);
    struct archive_member member = {.bytes = file};
    AUTO_FREE char *path = format_text("%s/%s", folder, path_name(module->path));
    struct output_file copy = {.fd = -1};
    struct error ignored;
    if (file.size &&
        (!separator || archive_member_named(file, separator + strlen(ARCHIVE_SEPARATOR), &member))) {
        mkdir(folder, 0700);
        if (output_file_open(path, &copy, &ignored) && write_all(copy.fd, member.bytes))
            output_file_commit(&copy, &ignored);
    }
    output_file_close(&copy);
    unmap_file(&file);
}

void name_remote_capture(const struct transport *transport, const struct search_paths *given,
                         struct capture_writer *writer) {
    struct capture capture;
    struct error ignored;
    if (lseek(writer->chunks.fd, 0, SEEK_SET) ||
        !capture_read(writer->chunks.fd, CAPTURE_USUAL, &capture, &ignored))
        return;
    struct search_paths paths = *given;
    memset(&paths.symbol_folders, 0, sizeof paths.symbol_folders);
    ARRAY_EACH (folder, given->symbol_folders)
        ARRAY_PUSH(paths.symbol_folders, *folder);
    AUTO_FREE char *cache = own_cache_folder();
    ARRAY_EACH (module, capture.modules) {
        const struct module_record *record = &module->record;
        if (!cache || record->kind != MODULE_FILE || is_at_hand(record, &paths))
            continue;
        char *folder =
            format_text("%s/binary-%016" PRIx64, cache,
                        hash_bytes(record->fingerprint, record->build_id.bytes, record->build_id.size));
        ARRAY_PUSH(paths.symbol_folders, folder);
        if (transport && !is_at_hand(record, &paths))
            fetch(transport, record, folder);
    }
    finish_capture(&capture, &paths);
    ARRAY_EACH (module, capture.modules) {
        AUTO_BUFFER body = {0};
        names_encode(&module->names, &body);
        if (module->has_names)
            chunk_writer_add(&writer->chunks, RECORD_NAMES, buffer_span(&body));
    }
    for (size_t i = given->symbol_folders.count; i < paths.symbol_folders.count; i++)
        free((char *)paths.symbol_folders.items[i]);
    ARRAY_FREE(paths.symbol_folders);
    capture_deinit(&capture);
}
