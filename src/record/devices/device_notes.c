/* Warnings about what could not be seen of a program's OpenCL. */
#include "base/drivers.h"
#include "base/file.h"
#include "record/devices/device_link.h"

static const char *loaded_driver(const struct module_table *modules) {
    ARRAY_EACH (module, modules->all)
        if (is_opencl_driver(path_name((*module)->record.path)))
            return path_name((*module)->record.path);
    return NULL;
}

static void note_unseen(const struct device_link *link, const char *driver, const char *agent_obstacle) {
    AUTO_FREE char *why =
        *agent_obstacle ? format_text("that needs whyslow's agent in the program, and %s.", agent_obstacle)
        : link->layer_fd < 0
            ? copy_text("libwhyslow-opencl.so is neither beside whyslow nor in ../lib/whyslow.")
            : copy_text(
                  "its libOpenCL.so takes no layers, or whyslow's agent could not enter that process. Put "
                  "ocl-icd 2.3 or later, or Khronos's loader, first in LD_LIBRARY_PATH.");
    capture_write_note(link->log.recorder->writer, "opencl-unseen",
                       "The program loaded an OpenCL driver (%.100s), but no kernel or transfer was seen: %s",
                       driver, why);
}

static void note_troubles(struct capture_writer *writer, const struct device_troubles *troubles) {
    if (troubles->dropped_notes)
        capture_write_note(
            writer, "opencl-lost",
            "%s notes on OpenCL or GL calls were lost, because they came faster than whyslow could read "
            "them, or after %s queues. The counts and times of kernels and transfers are too low.",
            grouped(troubles->dropped_notes).text, grouped(MOST_QUEUES - 1).text);
    else if (troubles->unfinished)
        capture_write_note(
            writer, "opencl-unfinished",
            "%s of the OpenCL commands had not been seen to complete when their process ended, and have "
            "no device time. Call clFinish before the end, and set every user event.",
            grouped(troubles->unfinished).text);
    if (troubles->cut_off && !troubles->dropped_notes)
        capture_write_note(writer, "opencl-unfinished",
                           "%s of the OpenCL commands had not been seen to complete when the recording "
                           "ended, and have no device time. Record for longer.",
                           grouped(troubles->cut_off).text);
    if (troubles->failed)
        capture_write_note(
            writer, "opencl-failed",
            "%s of the OpenCL commands ended in an error, and have no device time. Check their events' "
            "CL_EVENT_COMMAND_EXECUTION_STATUS.",
            grouped(troubles->failed).text);
    if (troubles->badly_stamped)
        capture_write_note(
            writer, "opencl-timestamps",
            "The driver's time stamps were missing, made up or impossible for %s of the OpenCL commands, "
            "which have no device time. The calls and waits of the threads are still right. Try a newer "
            "driver.",
            grouped(troubles->badly_stamped).text);
}

void write_device_notes(const struct device_link *link, const char *agent_obstacle) {
    struct capture_writer *writer = link->log.recorder->writer;
    const char *driver = loaded_driver(&link->log.recorder->modules);
    bool is_unseen = driver && !(link->shared && link->shared->layers_loaded);
    if (is_unseen)
        note_unseen(link, driver, agent_obstacle);
    if (link->shared && link->shared->processes_left_out)
        capture_write_note(writer, "opencl-unseen",
                           "The OpenCL commands of %u processes were left out. whyslow follows %d at once.",
                           link->shared->processes_left_out, DEVICE_RING_COUNT);
    if (link->channel && link->channel->has_own_umat && link->channel->has_filled_umat && !link->has_kernel &&
        !is_unseen)
        capture_write_note(
            writer, "umat-no-kernel",
            "The program used cv::UMat, but no OpenCL kernel ran: OpenCV fell back to its CPU code. %s",
            link->queue_count ? "The functions that were called have no kernel for these arguments, or "
                                "theirs did not build."
            : driver ? "Unless OPENCV_OPENCL_DEVICE says otherwise (such as :CPU:), it takes only a GPU. "
                       "Check cv::ocl::useOpenCL()."
                     : "Install an OpenCL driver that clinfo lists, and check cv::ocl::useOpenCL().");
    note_troubles(writer, &link->troubles);
}
