#include "base/spreadsheet.h"

#include <string.h>

#include "base/json.h"

void spreadsheet_add_text(struct pack *out, const char *text)
{
    const char first = text[strspn(text, " ")];
    const bool needs_quotes = strpbrk(text, ",;\"\t\r\n");

    if (needs_quotes)
        pack_u8(out, '"');
    if (first && strchr("=+-@\t\r\n", first))
        pack_u8(out, '\'');
    while (*text) {
        size_t length = strcspn(text, "\"");

        pack_as_utf8(out, text, length);
        text += length;
        for (; *text == '"'; text++)
            pack_raw(out, "\"\"", 2);
    }
    if (needs_quotes)
        pack_u8(out, '"');
}
