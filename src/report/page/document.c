#include "report/page/document.h"

#include "base/text.h"

#include <zlib.h>

extern const char page_assets[];
__asm__(".data\n" /* ELF and PE have no name in common for constants */
        "page_assets: .incbin \"" PAGE_ASSETS "\"\n"
        ".byte 0\n"
        ".text");

/* Even if markup did get in, it could load nothing, and reach no other site. */
static const char head[] =
    "<!DOCTYPE html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
    "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; script-src 'unsafe-inline'; "
    "style-src 'unsafe-inline'; img-src data:; connect-src 'self'; base-uri 'none'; form-action 'none'\">\n"
    "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
    "<link rel=\"icon\" href=\"data:image/svg+xml,%3Csvg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 16 "
    "16'%3E"
    "%3Cpath fill='%230072b2' d='M1 2h14v3H1zM1 6.5h9v3H1z'/%3E%3Cpath fill='%23e69f00' d='M1 11h5v3H1z'/%3E"
    "%3C/svg%3E\">\n";

static void put_escaped(const char *text, struct buffer *page) {
    AUTO_BUFFER printable = {0};
    text_put_printable(&printable, text);
    ARRAY_EACH (byte, printable) {
        if (*byte == '<' || *byte == '&')
            buffer_format(page, "&#%d;", *byte);
        else
            buffer_byte(page, *byte);
    }
}

static void put_base64(struct span bytes, struct buffer *page) {
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    for (size_t at = 0; at < bytes.size; at += 3) {
        size_t count = LESSER(bytes.size - at, 3);
        uint32_t bits = 0;
        for (size_t i = 0; i < 3; i++)
            bits = bits << 8 | (i < count ? bytes.bytes[at + i] : 0U);
        for (size_t i = 0; i < 4; i++)
            buffer_byte(page, (uint8_t)(i <= count ? digits[bits >> (18 - 6 * i) & 63] : '='));
    }
}

/* In this form no name can end the element, whatever it holds. */
static void put_packed(const char *id, struct span bytes, struct buffer *page) {
    uLongf size = compressBound((uLong)bytes.size);
    AUTO_FREE uint8_t *packed = NEW_ARRAY(uint8_t, size);
    if (compress2(packed, &size, bytes.bytes, (uLong)bytes.size, 4) != Z_OK)
        memory_is_exhausted();
    buffer_format(page, "<script type=\"application/zlib\" id=\"%s\">", id);
    put_base64((struct span){packed, size}, page);
    buffer_append(page, "</script>\n");
}

void put_document(const char *title, struct span model, struct span columns, struct buffer *page) {
    buffer_append(page, head);
    buffer_append(page, "<title>");
    put_escaped(title, page);
    buffer_append(page, " · whyslow</title>\n<body>\n<noscript>This report needs JavaScript.</noscript>\n");
    buffer_append(page, page_assets);
    put_packed("model", model, page);
    put_packed("columns", columns, page);
}
