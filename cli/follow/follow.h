/* Follows a job to its end: feeds it tasks, prints what comes back, and handles signals. */
#pragma once

#include "control/client/job.h"
#include "follow/joblog.h"
#include "follow/printer.h"
#include "input/input.h"
#include "listing/ask.h"

enum follow_option { FOLLOW_TAG = 384, FOLLOW_JOBLOG, FOLLOW_BAR, FOLLOW_NO_BAR, FOLLOW_SILENT };

/* clang-format off */
#define FOLLOW_LETTERS "k"
#define FOLLOW_OPTIONS                                     \
    {"keep-order", no_argument, NULL, 'k'},                \
    {"tag", no_argument, NULL, FOLLOW_TAG},                \
    {"joblog", required_argument, NULL, FOLLOW_JOBLOG},    \
    {"bar", no_argument, NULL, FOLLOW_BAR},                \
    {"eta", no_argument, NULL, FOLLOW_BAR},                \
    {"progress", no_argument, NULL, FOLLOW_BAR},           \
    {"no-bar", no_argument, NULL, FOLLOW_NO_BAR},          \
    {"silent", no_argument, NULL, FOLLOW_SILENT}

#define FOLLOW_HELP                                                                   \
    "  -k, --keep-order      print in the order of the input, not as tasks end\n"     \
    "  --tag                 start each line with the task's arguments and a tab\n"   \
    "  --joblog FILE         log each task that ends, as GNU parallel does\n"         \
    "  --bar, --no-bar       show progress always, or never (default: at a terminal)\n" \
    "  --silent              do not report the tasks that fail\n"
/* clang-format on */

struct follow_options {
    enum {
        FOLLOW_OWNER,    /* Ctrl-C cancels the job, and a hang-up leaves it going */
        FOLLOW_TIED,     /* the job cannot outlive this process, so a hang-up cancels it too */
        FOLLOW_ONLOOKER, /* nothing cancels it */
    } role;
    uint32_t watch_flags;
    enum tag_kind tag;
    bool unbuffered;
    enum { BAR_AT_TERMINAL, BAR_ALWAYS, BAR_NEVER } bar;
    bool silent;
    bool ignores_outcome; /* the exit status is 0 even for a job that has failed */
    const char *joblog_path;
    double deadline;         /* by clock_monotonic, when an onlooker stops; 0 is never */
    bool expects_dispatcher; /* it has just answered, so if it is gone it is restarting */
};

/* For a command that reports only how the job ends, and which tasks ran out of memory. */
#define FOLLOW_WAITING                                \
    ((struct follow_options){.role = FOLLOW_ONLOOKER, \
                             .watch_flags = WATCH_NO_OUTPUT | WATCH_OUT_OF_MEMORY})

/* Returns whether `option` is one of those above. */
bool follow_read_option(struct follow_options *options, int option, const char *value);

enum { EXIT_TIMED_OUT = 124 }; /* as from timeout(1) */

struct follow_ending {
    int status;
    int highest_code; /* of the tasks' exit statuses, with 128 more for a signal */
    int signal;       /* to die of instead, or 0 */
    bool unanswered;  /* the dispatcher was not reached, so nothing is known of the job */
};

/* `input` and `joblog` may be NULL. Reports its own errors. */
struct follow_ending follow_job(struct client *client, struct input *input, struct joblog *joblog,
                                const struct follow_options *options);

/* Attaches to a job, or one task of it, and follows it. */
struct follow_ending follow_attach(struct ask *ask, struct target target,
                                   const struct follow_options *options);

/* The same for one job after another. Returns the gravest ending. */
struct follow_ending follow_each(struct ask *ask, const uint64_t *jobs, size_t count,
                                 struct follow_options options);

/* Returns whether any task of the job was running to get it. */
bool follow_signal_tasks(const struct client *client, int signal);

/* Returns the exit status, or does not return. Call it once all is released. */
int follow_exit(struct follow_ending ending);
