#include "record/windows/control_desk.h"

#include "base/clock.h"
#include "base/file.h"

#define PATIENCE (10 * SECOND)

/* Not by its volume, to which Wine gives another number in each process. */
static char *name_for(struct file_identity capture) {
    return format_text("Local\\whyslow-control-%llx", (unsigned long long)capture.number);
}

static void map_page(HANDLE mapping, struct control_desk *desk) {
    *desk = (struct control_desk){
        mapping, mapping ? MapViewOfFile(mapping, FILE_MAP_WRITE, 0, 0, sizeof *desk->page) : NULL};
}

static void unmap_page(struct control_desk *desk) {
    if (desk->page)
        UnmapViewOfFile(desk->page);
    close_handle(&desk->mapping);
    desk->page = NULL;
}

void control_desk_open(int capture_fd, struct control_desk *desk) {
    struct file_identity capture = identity_of_file(NULL, capture_fd);
    AUTO_FREE char *name = name_for(capture);
    map_page(capture.is_regular
                 ? CreateFileMappingA(INVALID_HANDLE_VALUE, NULL, PAGE_READWRITE, 0, sizeof *desk->page, name)
                 : NULL,
             desk);
    if (desk->page)
        *desk->page = (struct control_page){GetCurrentProcessId(), CONTROL_NONE, RECORDING_PAUSED};
}

void control_desk_close(struct control_desk *desk) {
    if (desk->page)
        __atomic_store_n(&desk->page->state, RECORDING_OVER, __ATOMIC_RELEASE);
    unmap_page(desk);
}

enum control_request control_desk_take(const struct control_desk *desk) {
    return desk->page ? __atomic_exchange_n(&desk->page->request, CONTROL_NONE, __ATOMIC_ACQ_REL)
                      : CONTROL_NONE;
}

void control_desk_announce(const struct control_desk *desk, bool is_paused) {
    if (desk->page)
        __atomic_store_n(&desk->page->state, is_paused ? RECORDING_PAUSED : RECORDING_ON, __ATOMIC_RELEASE);
}

static bool is_done(struct control_page *page, enum control_request request) {
    enum recording_state state = __atomic_load_n(&page->state, __ATOMIC_ACQUIRE);
    return state == RECORDING_OVER ||
           (request != CONTROL_STOP && __atomic_load_n(&page->request, __ATOMIC_ACQUIRE) != request &&
            (state == RECORDING_ON) == (request == CONTROL_RESUME));
}

bool control_has_recorder(const char *capture_path) {
    AUTO_FREE char *name = name_for(identity_of_file(capture_path, -1));
    AUTO_HANDLE mapping = OpenFileMappingA(FILE_MAP_READ, FALSE, name);
    return mapping != NULL;
}

bool control_send(const char *capture_path, enum control_request request, struct error *error) {
    AUTO_FREE char *name = name_for(identity_of_file(capture_path, -1));
    __attribute__((cleanup(unmap_page))) struct control_desk desk;
    map_page(OpenFileMappingA(FILE_MAP_READ | FILE_MAP_WRITE, FALSE, name), &desk);
    if (!desk.mapping && GetLastError() == ERROR_ACCESS_DENIED)
        return FAIL(error, "cannot reach the recorder of %s. Be the user who started it, and as elevated.",
                    capture_path);
    AUTO_HANDLE recorder = desk.page ? OpenProcess(SYNCHRONIZE, FALSE, desk.page->recorder) : NULL;
    if (!recorder)
        return FAIL(error,
                    "nothing is recording to %s. Give the FILE of a `whyslow record` that is still running.",
                    capture_path);
    __atomic_store_n(&desk.page->request, request, __ATOMIC_RELEASE);
    for (uint64_t deadline_ns = now_ns() + PATIENCE;
         !is_done(desk.page, request) && WaitForSingleObject(recorder, 1) == WAIT_TIMEOUT;)
        if (request != CONTROL_STOP && now_ns() > deadline_ns)
            return FAIL(error, "the recorder of %s does not answer. If it is suspended, let it go on.",
                        capture_path);
    return true;
}
