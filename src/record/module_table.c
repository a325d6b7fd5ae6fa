/* Keeps the modules, and writes them to the capture. */
#include "base/file.h"
#include "record/modules.h"

enum { MAX_CACHED = 200000 };

void mapped_file_close(struct mapped_file *file) {
    elf_image_deinit(&file->image);
    unmap_file(&file->bytes);
    close_fd(&file->fd);
    free(file->copy);
    *file = (struct mapped_file){.fd = -1};
}

void module_table_init(struct capture_writer *writer, struct module_table *table) {
    *table = (struct module_table){.writer = writer};
}

void module_release(struct recorded_module *module) {
    unwind_module_deinit(&module->unwinder);
    mapped_file_close(&module->file);
    module->can_unwind = false;
}

void module_table_deinit(struct module_table *table) {
    ARRAY_EACH (each, table->all) {
        struct recorded_module *module = *each;
        module_release(module);
        map_deinit(&module->frame_ids);
        map_deinit(&module->hits);
        free((void *)module->record.path);
        free((void *)module->record.build_id.bytes);
        free(module->generated);
        free(module);
    }
    ARRAY_FREE(table->all);
    map_deinit(&table->by_identity);
}

struct recorded_module *module_table_add(struct module_table *table, enum module_kind kind, const char *path,
                                         struct span build_id) {
    struct recorded_module *module = NEW(struct recorded_module);
    module->record =
        (struct module_record){.kind = kind,
                               .path = copy_text(path),
                               .build_id = {copy_bytes(build_id.bytes, build_id.size), build_id.size}};
    module->file.fd = -1;
    ARRAY_PUSH(table->all, module);
    return module;
}

uint32_t module_write(struct module_table *table, struct recorded_module *module) {
    if (module->record.id)
        return (uint32_t)module->record.id;
    module->record.id = ++table->written_count;
    if (module->file.image.file.size && !module->record.build_id.size)
        module->record.fingerprint = elf_code_fingerprint(&module->file.image);
    capture_write(table->writer, RECORD_MODULE, &module->record);
    if (module->record.kind == MODULE_VDSO)
        capture_write(table->writer, RECORD_BLOB,
                      &(struct blob_record){BLOB_MODULE_IMAGE, module->record.id, module->file.bytes});
    return (uint32_t)module->record.id;
}

bool module_next_frame(const struct recorded_module *module, size_t *position, struct frame *frame) {
    if (!map_next_pointer(&module->frame_ids, position))
        return false;
    uint64_t key = module->frame_ids.slots[*position - 1].key;
    *frame = (struct frame){key >> 1, (uint32_t)module->record.id, key & 1 ? FRAME_RETURN : FRAME_EXACT};
    return true;
}

void module_table_bound_caches(struct module_table *table) {
    size_t sites = 0, decoded = 0;
    ARRAY_EACH (each, table->all) {
        sites += (*each)->unwinder.sites.count;
        decoded += (*each)->unwinder.code.decoded.count + (*each)->unwinder.code.answers.count;
    }
    ARRAY_EACH (each, table->all) {
        struct recorded_module *module = *each;
        if (module->generated || sites > MAX_CACHED)
            unwind_module_forget(&module->unwinder);
        else if (decoded > MAX_CACHED) /* the rules that came of them are worth far more */
            code_forget(&module->unwinder.code);
    }
}

void module_count_hit(const struct unwound_frame *frame, enum thread_state state) {
    struct recorded_module *module = frame->region ? frame->region->owner : NULL;
    if (!module)
        return;
    uint64_t address = frame->address - frame->region->bias;
    module->self_samples++;
    if (state == STATE_USER && module->can_unwind && !module->generated)
        map_put_id(&module->hits, address, LESSER(map_id(&module->hits, address), UINT32_MAX - 1) + 1);
}
