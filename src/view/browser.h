/* Opens the user's browser. */
#pragma once

/* $BROWSER, or on a desktop xdg-open. NULL if there is none. */
const char *browser_command(void);
/* It gets none of our descriptors or signals, and is not our child. */
void browser_open(const char *command, const char *url);
