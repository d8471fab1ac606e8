/* A message for one recipient, as it is kept until it has arrived. It holds neither code nor
 * address: after a restart those come from the configuration. */
#pragma once

#include "base/string_list.h"

struct delivery {
    const char
        *recipient;    /* a checksum of its `notify` target or its rule; NULL if it is not kept */
    const char *queue; /* those with one name are made in order */
    const char *input; /* may be NULL */
    struct string_list variables; /* NAME=value */
};

typedef void delivery_visitor(void *visitor, const struct delivery *delivery);
