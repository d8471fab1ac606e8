/* Moves a job on when what it waited for has come: stops it, ends its attempts, or ends it. */
#pragma once

#include "dispatcher/plan/memory.h"

bool review_is_due(const struct job *job);
void review(struct job *job);
