#include "record/python/places.h"

#include "base/clock.h"
#include "base/file.h"

#include <sys/stat.h>

enum { MOST_REMEMBERED_FRAMES = 200000, MOST_KEYS = 2000000, MOST_CODES = 200000 };

void python_places_deinit(struct python_places *places) {
    struct known_code *known;
    for (size_t position = 0; (known = map_next_pointer(&places->codes_by_content, &position));) {
        free(known->code);
        free(known);
    }
    map_deinit(&places->codes);
    map_deinit(&places->codes_by_content);
    map_deinit(&places->modules);
    map_deinit(&places->frames);
}

static struct recorded_module *module_of(struct python_places *places, pid_t pid, const char *file) {
    AUTO_FREE char *link = *file == '/' || *file == '<' ? NULL : format_text("/proc/%d/cwd", pid);
    AUTO_FREE char *folder = link ? realpath(link, NULL) : NULL;
    AUTO_FREE char *path =
        *file == '<' || !*file ? copy_text(*file ? file : "<unknown>") : path_resolve(folder, file);
    uint64_t key = hash_text(path);
    struct recorded_module *module = map_pointer(&places->modules, key);
    if (module)
        return module;
    module = module_table_add(places->stacks->modules, MODULE_PYTHON, path, (struct span){0});
    struct stat status;
    module->record.modified_unix_ns = places->read_by_unix_ns                ? places->read_by_unix_ns
                                      : *path == '/' && !stat(path, &status) ? timespec_ns(status.st_mtim)
                                                                             : clock_ns(CLOCK_REALTIME);
    map_put_pointer(&places->modules, key, module);
    return module;
}

bool python_places_add(struct python_places *places, pid_t pid, const struct python_code *code, size_t size) {
    const size_t head_size = offsetof(struct python_code, bytes);
    if (size < head_size || code->name_size > MOST_PYTHON_TEXT || code->file_size > MOST_PYTHON_TEXT ||
        code->table_size > MOST_LINE_TABLE || python_code_size(code) != size)
        return false;
    uint64_t content = hash_bytes(0, &code->minor, size - offsetof(struct python_code, minor));
    struct known_code *known = map_pointer(&places->codes_by_content, content);
    if (!known && places->codes_by_content.count < MOST_CODES) {
        AUTO_FREE char *name = copy_text_part((const char *)code->bytes, code->name_size);
        AUTO_FREE char *file = copy_text_part((const char *)code->bytes + code->name_size, code->file_size);
        known = NEW(struct known_code);
        *known = (struct known_code){module_of(places, pid, file),
                                     intern_label(places->stacks, LABEL_PYTHON_FUNCTION, name),
                                     copy_bytes(code, size)};
        map_put_pointer(&places->codes_by_content, content, known);
    }
    if (known && places->codes.count < MOST_KEYS)
        map_put_pointer(&places->codes, code->key, known);
    return true;
}

const struct known_code *python_known_code(const struct python_places *places, uint64_t key) {
    return map_pointer(&places->codes, key);
}

uint32_t python_frame_id(struct python_places *places, struct python_frame frame) {
    uint64_t key = frame.code + (uint64_t)frame.offset * 0x9e3779b97f4a7c15U;
    uint32_t id = map_id(&places->frames, key);
    const struct known_code *known = id ? NULL : python_known_code(places, frame.code);
    if (!known)
        return id;
    struct code_region file = {.owner = known->module};
    id = intern_frame(places->stacks,
                      &(struct unwound_frame){
                          &file, python_address(known->function, python_line_at(known->code, frame.offset))});
    if (places->frames.count == MOST_REMEMBERED_FRAMES)
        map_deinit(&places->frames);
    map_put_id(&places->frames, key, id);
    return id;
}
