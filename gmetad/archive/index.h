/* Which series have an RRD, as the archive's folders tell: the way back from names.h. */
#pragma once

#include "ganglia/view.h"

struct view_archive archive_index(const char *root, bool lower_case_hosts);
