/* The one error convention: a function that fails returns -1 or NULL, sets errno, and, if it takes
 * a struct error, leaves there a message that names the thing, the cause and the way out.
 * Every function here accepts a NULL error and returns -1, so `return error_set(...)` fails a call.
 */
#pragma once

#define PRINTF_LIKE(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))

/* Marks a parameter that a callback's signature demands and its body does not need. */
#define UNUSED __attribute__((unused))

struct error {
    char text[1024];
};

/* Sets errno to `code`. */
int error_set(struct error *error, int code, const char *format, ...) PRINTF_LIKE(3);

/* After a failed system call: "cannot open /x" becomes "cannot open /x: Permission denied". */
int error_system(struct error *error, const char *format, ...) PRINTF_LIKE(2);

/* Puts context before the message already there: "gmond.conf:12: " + message. Keeps errno. */
int error_prefix(struct error *error, const char *format, ...) PRINTF_LIKE(2);

/* Sets errno to ENOMEM. */
int error_no_memory(struct error *error);
