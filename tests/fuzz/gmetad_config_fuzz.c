/* gmetad.conf, and the conditions of its alerts. */
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/file.h"
#include "config/config.h"
#include "fuzz/fuzz.h"

/* An Include would read this machine's files. Quotes and backslashes may stand inside the word. */
static bool may_include(const uint8_t *data, size_t size)
{
    static const char word[] = "include";
    size_t matched = 0;

    for (size_t i = 0; i < size && word[matched]; i++)
        if (isalpha(data[i]))
            matched = tolower(data[i]) == word[matched] ? matched + 1 : tolower(data[i]) == *word;
    return !word[matched];
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct error error = {0};
    char path[32];

    if (may_include(data, size))
        return 0;

    int file = memfd_create("gmetad.conf", MFD_CLOEXEC);
    if (file_write_all(file, data, size) < 0)
        abort();
    snprintf(path, sizeof path, "/proc/self/fd/%d", file);

    struct config *config = config_read(path, &error);
    if (!config && !*error.text)
        abort();
    config_release(config);
    close(file);
    return 0;
}
