#include "record/windows/native_calls.h"

#include "base/file.h"
#include "base/text.h"
#include "binary/pe_image.h"

enum { STUB_SIZE = 32, CALL_AT = 8 };

static const struct {
    const char *prefix;
    enum thread_state state;
    bool may_be_working;
} waits[] = {
    {"NtDelayExecution", STATE_SLEEP},
    {"NtWaitForAlertByThreadId", STATE_LOCK},
    {"NtWaitForKeyedEvent", STATE_LOCK},
    {"NtReleaseKeyedEvent", STATE_LOCK, true},
    {"NtWaitForWorkViaWorkerFactory", STATE_LOCK},
    {"NtWaitFor", STATE_OBJECT},
    {"NtSignalAndWaitForSingleObject", STATE_OBJECT},
    {"NtRemoveIoCompletion", STATE_OBJECT},
    {"NtUserGetMessage", STATE_OBJECT},
    {"NtUserWait", STATE_OBJECT},
    {"NtUserMsgWait", STATE_OBJECT},
    {"NtUserRealInternalGetMessage", STATE_OBJECT},
    {"NtUserRealWaitMessage", STATE_OBJECT},
    {"NtGdiDdDDIWait", STATE_OBJECT},
    {"NtSuspendThread", STATE_STOPPED, true},
    {"NtReadFile", STATE_TRANSFER, true},
    {"NtWriteFile", STATE_TRANSFER, true},
    {"NtDeviceIoControlFile", STATE_TRANSFER, true},
    {"NtFsControlFile", STATE_TRANSFER, true},
    {"NtAlpc", STATE_STREAM, true},
    {"NtRequestWaitReplyPort", STATE_STREAM, true},
    {"NtReplyWaitReceivePort", STATE_STREAM, true},
    {"NtFlush", STATE_FILE, true},
    {"NtCreateFile", STATE_FILE, true},
    {"NtOpenFile", STATE_FILE, true},
    {"NtLockFile", STATE_FILE, true},
    {"NtCopyFileChunk", STATE_FILE, true},
    {"NtQueryDirectoryFile", STATE_FILE, true},
    {"NtQueryAttributesFile", STATE_FILE, true},
    {"NtQueryFullAttributesFile", STATE_FILE, true},
    {"NtQueryInformationFile", STATE_FILE, true},
    {"NtSetInformationFile", STATE_FILE, true},
    /* Any other may wait as well. */
    {"Nt", STATE_BLOCKED, true},
};

/* Each starts with `mov r10, rcx; mov eax, NUMBER`. */
static const char *stub_name(const struct elf_image *image, uint64_t address) {
    struct pe_export export;
    for (uint32_t position = 0; pe_next_export(image, &position, &export);) {
        if (address - export.address - CALL_AT > STUB_SIZE - CALL_AT - 1 || !starts_with(export.name, "Nt"))
            continue;
        struct span code = elf_bytes_at(image, export.address);
        if (code.size >= STUB_SIZE && !memcmp(code.bytes, "\x4c\x8b\xd1\xb8", 4))
            return export.name;
    }
    return NULL;
}

static bool follows_call(const struct code_region *region, uint64_t address) {
    uint64_t unused;
    struct code *code = &region->module->code;
    return code_matches(code, address - 2, "\x0f\x05", 2) || code_matches(code, address - 2, "\xcd\x2e", 2) ||
           code_call_before(code, address, &unused) != CALL_NONE; /* under Wine */
}

struct native_call native_call_at(const struct unwound_frame *innermost, struct map *known) {
    const struct code_region *region = innermost->region;
    const struct recorded_module *module = region ? region->owner : NULL;
    const char *file = module && module->can_unwind ? path_name(module->record.path) : "";
    if (strcasecmp(file, "ntdll.dll") != 0 && strcasecmp(file, "win32u.dll") != 0)
        return (struct native_call){0};
    uint64_t address = innermost->address - region->bias, key = address ^ (uint64_t)(uintptr_t)module << 24;
    struct native_call *call = map_pointer(known, key);
    if (call)
        return *call;
    map_put_pointer(known, key, call = NEW(struct native_call));
    const char *name = follows_call(region, address) ? stub_name(&module->file.image, address) : NULL;
    for (size_t i = 0; name && !call->name && i < COUNT_OF(waits); i++)
        if (starts_with(name, waits[i].prefix))
            *call = (struct native_call){copy_text(name), waits[i].state, waits[i].may_be_working};
    return *call;
}

void native_calls_forget(struct map *known) {
    struct native_call *call;
    for (size_t position = 0; (call = map_next_pointer(known, &position));) {
        free((void *)call->name);
        free(call);
    }
    map_deinit(known);
}
