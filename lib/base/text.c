#include "base/text.h"

bool comma_list_has(const char *list, const char *word)
{
    for (;;) {
        size_t length = strcspn(list, ",");

        if (length == strlen(word) && strncmp(list, word, length) == 0)
            return true;
        if (!list[length])
            return false;
        list += length + 1;
    }
}
