#pragma once
#include "remote/target.h"

/* The app's main process, which is started if it is not running. 0 if that fails. */
pid_t android_app_process(struct target target, struct error *error);
