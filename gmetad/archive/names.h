/* Where a series lives below the archive's root: CLUSTER/HOST/METRIC.rrd, as in Ganglia.
 *
 * A name that is not safe as a file name goes, percent-encoded, into a folder __Escaped__ at its
 * level. Ganglia has nothing at that depth, so two series never share a file. */
#pragma once

#include <limits.h>
#include <stdbool.h>

/* The prefix of gmetad's own files. No cluster, host or metric gets a file name that begins with
 * it. */
#define NAMES_OWN_PREFIX ".vagus"
#define NAMES_DRAFT_PREFIX NAMES_OWN_PREFIX "-draft"

#define NAMES_SUMMARY_FOLDER "__SummaryInfo__"
#define NAMES_ESCAPED_FOLDER "__Escaped__"
#define NAMES_FILE_SUFFIX ".rrd"

struct series_name {
    const char *cluster; /* NULL for the summary of the whole grid */
    const char *host;    /* NULL for a summary */
    const char *metric;  /* NULL for the folder that holds the place's files */
};

/* Returns -1 with errno ENAMETOOLONG if the path does not fit. */
int names_path(const struct series_name *name, bool lower_case_host, char path[PATH_MAX]);
