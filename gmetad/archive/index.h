/* Finds which series have an RRD by reading the archive's folders. It is the inverse of names.h. */
#pragma once

#include "ganglia/view.h"

struct view_archive archive_index(const char *root, bool lower_case_hosts);
