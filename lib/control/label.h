/* What an administrator says of a node: NAME, or NAME=VALUE. */
#pragma once

#include "base/string_list.h"

enum { LABELS_MOST = 64, LABEL_SIZE = 128 };

/* How many bytes at the start of `text` could be a label's name or value. */
size_t label_word_length(const char *text);

int label_check(const char *label, struct error *error);

/* Checks labels that commas or blanks separate, and adds them to a string list. */
int labels_add(struct pack *labels, const char *text, struct error *error);

/* NULL if the label has another name, in any letter case; "" if it has no value. */
const char *label_value(const char *label, const char *name);
