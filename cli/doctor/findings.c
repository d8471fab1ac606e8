#include "doctor/findings.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/json.h"
#include "listing/table.h"

enum { LONGEST_TEXT = 2048 };

static const char *const verdict_names[] = {
    [VERDICT_OK] = "ok",
    [VERDICT_WARNING] = "warning",
    [VERDICT_PROBLEM] = "problem",
};

__attribute__((format(printf, 1, 0))) static json_t *sentence(const char *format, va_list arguments)
{
    char text[LONGEST_TEXT];

    vsnprintf(text, sizeof text, format, arguments);
    return json_of_text(text);
}

void findings_add(json_t *findings, const char *check, enum verdict verdict, const char *format,
                  ...)
{
    va_list arguments;

    va_start(arguments, format);
    json_array_append_new(findings, json_pack("{s:s, s:s, s:o, s:n}", "check", check, "verdict",
                                              verdict_names[verdict], "text",
                                              sentence(format, arguments), "advice"));
    va_end(arguments);
}

void findings_advise(json_t *findings, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    json_object_set_new(json_array_get(findings, json_array_size(findings) - 1), "advice",
                        sentence(format, arguments));
    va_end(arguments);
}

bool findings_have_problem(const json_t *findings)
{
    for (size_t i = 0; i < json_array_size(findings); i++)
        if (strcmp(json_get_text(json_array_get(findings, i), "verdict"),
                   verdict_names[VERDICT_PROBLEM]) == 0)
            return true;
    return false;
}

static void print_line(const char *margin, const char *text)
{
    printf("%-9s", margin);
    table_print_line(text);
}

void findings_print(const json_t *findings)
{
    for (size_t i = 0; i < json_array_size(findings); i++) {
        const json_t *finding = json_array_get(findings, i);

        print_line(json_get_text(finding, "verdict"), json_get_text(finding, "text"));
        if (json_get_text(finding, "advice")[0])
            print_line("", json_get_text(finding, "advice"));
    }
}
