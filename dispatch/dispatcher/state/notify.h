/* Tells a user that their job has begun or ended. The dispatcher runs nothing itself: each mail or
 * command is a small job of that user's, which gets all its texts as arguments. */
#pragma once

#include "dispatcher/state/job.h"

bool notify_begin_is_due(const struct job *job);
void notify_begin(struct job *job);

/* Just before the job ends, so that a crash cannot come between its end and the news. */
void notify_end(struct job *job);
