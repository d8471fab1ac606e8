/* Answers that are read from the disk, and so are made off the loop. */
#pragma once

#include "api/routes.h"

/* It may read the request's parameters, the view's archive and the folders of views. */
typedef json_t *file_reader(const struct api *api, const struct request *request,
                            struct error *error);

int files_answer(const struct api *api, struct request *request, file_reader *read,
                 struct error *error);
