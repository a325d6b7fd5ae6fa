#include "remote/android_app.h"

#include "base/text.h"

/* The package's name has been checked, and needs no quoting. */
pid_t android_app_process(struct target target, struct error *error) {
    AUTO_FREE char *script =
        format_text("a=%s; pidof $a || { monkey -p $a -c android.intent.category.LAUNCHER 1 >/dev/null 2>&1; "
                    "i=0; until pidof $a || [ $i = 100 ]; do i=$((i + 1)); sleep 0.1; done; }",
                    target.app);
    AUTO_BUFFER output = {0};
    transport_run(&(struct transport){{target.name, true}}, script, &output);
    long pid = strtol(buffer_text(&output), NULL, 10);
    if (pid > 0 && pid <= INT32_MAX)
        return (pid_t)pid;
    error_format(
        error, "%.100s is not running, and has no launcher activity that starts it. Start it on the device.",
        target.app);
    return 0;
}
