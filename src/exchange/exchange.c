#include "exchange/exchange.h"

#include "base/buffer.h"

static const struct export_format formats[] = {
    {"folded", write_folded},
};

const struct export_format *export_format_named(const char *name, struct error *error) {
    AUTO_BUFFER names = {0};
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        if (name && !strcmp(name, formats[i].name))
            return &formats[i];
        buffer_format(&names, "%s%s", i ? ", " : "", formats[i].name);
    }
    if (name)
        error_format(error, "this version cannot export \"%.100s\". --format takes: %s.", name,
                     buffer_text(&names));
    else
        error_format(error, "export needs --format, which takes: %s.", buffer_text(&names));
    return NULL;
}
