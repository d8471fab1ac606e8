#include "control/label.h"

#include <ctype.h>
#include <errno.h>
#include <string.h>

size_t label_word_length(const char *text)
{
    size_t length = 0;

    while (isalnum((unsigned char)text[length]) || (text[length] && strchr("._-+:/", text[length])))
        length++;
    return length;
}

int label_check(const char *label, struct error *error)
{
    size_t length = label_word_length(label);

    if (length > 0 && label[length] == '=' && label[length + 1])
        length += 1 + label_word_length(label + length + 1);
    if (length == 0 || length >= LABEL_SIZE || label[length])
        return error_set(error, EINVAL,
                         "\"%.200s\" is not NAME or NAME=VALUE, in up to %d letters, digits and "
                         "any of ._-+:/",
                         label, LABEL_SIZE - 1);
    return 0;
}

int labels_add(struct pack *labels, const char *text, struct error *error)
{
    do {
        size_t length = strcspn(text, ", "), start = labels->size;

        pack_format(labels, "%.*s", (int)length, text);
        if (labels->failed)
            return error_no_memory(error);
        if (label_check((const char *)labels->data + start, error) < 0)
            return -1;
        if (string_list_count(string_list_of(labels)) > LABELS_MOST)
            return error_set(error, E2BIG, "a node may have %d labels", LABELS_MOST);
        text += length + strspn(text + length, ", ");
    } while (*text);
    return 0;
}

const char *label_value(const char *label, const char *name)
{
    size_t length = strcspn(label, "=");

    if (strncasecmp(label, name, length) != 0 || name[length])
        return NULL;
    return label + length + (label[length] == '=');
}
