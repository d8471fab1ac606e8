/* Answers that are read from the disk, and so are made off the loop. */
#pragma once

#include "api/routes.h"

/* A reader may use the request's parameters, the view's archive and the folders of views.
 * NULL from it without a message stands for a lack of memory. */
struct reading {
    const struct api *api;
    const struct request *request;
    json_t *given; /* what the route took from the live state */
    json_t *(*read)(const struct reading *reading, struct error *error);
};

/* Takes over `given`, which may be NULL. */
int files_answer(const struct api *api, struct request *request,
                 json_t *(*read)(const struct reading *reading, struct error *error), json_t *given,
                 struct error *error);
