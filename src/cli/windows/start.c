#include "base/windows/command_line.h"
#include "base/windows/win32.h"
#include "cli/cli.h"
#include "record/windows/guardian.h"

#include <io.h>

struct arguments prepare_own_start(int count, char **words) {
    (void)count, (void)words; /* they have been through the code page */
    static ARRAY(char *) split;
    AUTO_FREE char *line = narrow_text(GetCommandLineW());
    const char *rest = line;
    do
        ARRAY_PUSH(split, command_line_next(&rest, !split.count));
    while (split.items[split.count - 1]);
    if (split.count == 4 && !strcmp(split.items[1], GUARDIAN_OPTION))
        exit(guardian_main(split.items[2]));
    _setmode(0, O_BINARY);
    return (struct arguments){(int)split.count - 1, split.items};
}
