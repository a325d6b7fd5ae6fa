#include "base/file.h"
#include "base/text.h"
#include "cli/cli.h"

#include <errno.h>
#include <unistd.h>

void complain(const char *format, ...) {
    AUTO_BUFFER message = {0};
    AUTO_BUFFER line = {0};
    va_list values;
    va_start(values, format);
    buffer_format_list(&message, format, values);
    va_end(values);
    buffer_append(&line, "whyslow: ");
    text_put_printable(&line, buffer_text(&message));
    buffer_byte(&line, '\n');
    write_all(STDERR_FILENO, buffer_span(&line));
}

int fail_with(int status, const struct error *error) {
    complain("%s", error->message);
    return status;
}

int explain_failed_write(const char *where, int cause) {
    if (cause == EPIPE) /* the reader has all that it wants */
        return 0;
    complain("cannot write to %s: %s.", where, strerror(cause));
    return STATUS_BAD_INPUT;
}

int print_result(struct span text) {
    return write_all(STDOUT_FILENO, text) ? 0 : explain_failed_write("the standard output", errno);
}

int command_version(int count, char **words) {
    (void)count, (void)words;
    static const char text[] = "whyslow " WHYSLOW_VERSION "\n";
    return print_result((struct span){(const uint8_t *)text, sizeof text - 1});
}

void exit_for_lack_of_memory(void) {
    static const char message[] =
        "whyslow: there is not enough memory to finish. Check `ulimit -v`, or give fewer or smaller files.\n";
    write_all(STDERR_FILENO, (struct span){(const uint8_t *)message, sizeof message - 1});
    _exit(STATUS_BAD_INPUT);
}
