/* What the commands add to control/request/request.h: the help for its options, and what only they
 * ask of it. */
#pragma once

#include "control/request/request.h"
#include "listing/ask.h"

/* clang-format off */
#define WARNING_HELP                                                                      \
    "  --signal SIGNAL@TIME  send that so long before a time limit or a move: USR1@60\n"  \
    "  --grace TIME          how long SIGKILL waits after SIGTERM (default 2s)\n"

#define NODES_HELP                                                                        \
    "  --nodes NODE,...      use only these nodes, such as n[01-16],gpu*\n"               \
    "  --exclude NODE,...    use none of these\n"

#define REQUIRE_HELP                                                                      \
    "  --require CONDITION   use only nodes where it holds, by their labels or metrics:\n" \
    "                        ssd, 'os=debian|os=rocky', 'cpu_temp<85'; may repeat\n"

#define QUEUE_HELP                                                                        \
    "  --exclusive           take whole nodes, and share them with no other job\n"        \
    "  --notify ADDRESS,...  send a mail when the job ends\n"                             \
    "  --notify-command CODE  run that then, with the news in $VAGUS_NOTIFY_TEXT\n"       \
    "  --notify-on EVENT,...  when: begin, end (default), fail, all or none\n"            \
    "  --begin TIME          start no sooner, such as +2h, 16:00 or 2030-01-31T12:00\n"   \
    "  --hold                start only after `vagus release`\n"                          \
    "  --after JOB,...       start once those jobs have succeeded\n"                      \
    "  --after-any JOB,...   start once they have ended, in whatever way\n"               \
    "  --after-failure JOB,...  start once they have ended without success\n"

#define STREAM_HELP                                                                       \
    "  --output PATTERN      write each task's output to a file, such as log/%j.%a.out\n" \
    "  --error PATTERN       the same for its errors\n"

#define FILE_HELP                                                                         \
    "  --transferfile PATH   send a task this file, where its node lacks the folder\n"    \
    "  --transfer            the same as --transferfile {}\n"                             \
    "  --return PATTERN      bring these files back from such a node, such as {.}.out\n"  \
    "  --cleanup             do not keep a transferred file there for later tasks\n"      \
    "  --trc PATTERN         --transfer --return PATTERN --cleanup\n"                     \
    "  --basefile PATH       the same as --stage\n"                                       \
    STREAM_HELP

#define REQUEST_HELP                                                                      \
    "  -q, --quote           take the words of COMMAND as they are, not as shell code\n"  \
    TASK_HELP

#define TASK_HELP                                                                         \
    "  --name NAME           what listings call the job\n"                                \
    "  --workdir FOLDER      run there, not in the current folder\n"                      \
    "  --stage PATH          send a file or folder to nodes that lack it; may repeat\n"   \
    NODES_HELP                                                                            \
    "  --timeout TIME        end a task after this long, such as 90, 1h30m or 1:30:00\n"  \
    "  --export VARIABLE,... give tasks only these, or NAME=VALUE; also ALL or NONE\n"    \
    "  --cpu-time TIME       end a task that has used this much CPU time\n"               \
    WARNING_HELP                                                                          \
    "  --dir FOLDER          the cluster's state folder (default: $VAGUS_DIR)\n"

#define SCHEDULING_HELP                                                                   \
    "  --auto                tasks are safe to start again: pack, order and move them\n"  \
    "                        by what they are measured to use\n"                          \
    "  -j, --jobs N          at most N tasks at a time; N%, +N, -N go by all the slots\n" \
    "  --policy NAME         adaptive (default), wrr, pull or static\n"                   \
    "  --weights NODE=W,...  fixed weights; other nodes get no work\n"                    \
    "  --cpus N              slots for each task; sets OMP_NUM_THREADS\n"                 \
    "  --mem SIZE            memory for each task, such as 512M\n"                        \
    "  --use NAME=COUNT      a counted resource for each task, such as gpu=1\n"           \
    REQUIRE_HELP                                                                          \
    "  --net                 weigh nodes by their free link capacity too\n"               \
    "  --priority N          among your own jobs, higher goes first (default 0)\n"        \
    QUEUE_HELP                                                                            \
    "  --after-each JOB,...  start each task once those with its number have succeeded\n" \
    "  --retries N           try a failed task up to N more times, on other nodes\n"      \
    "  --halt WHEN,WHAT=N    such as now,fail=1 or soon,fail=10% or now,success=1\n"      \
    "  --speculate           run second copies of stragglers; tasks must be repeatable\n" \
    "  --no-rerun            fail the tasks of a lost node, do not run them again\n"
/* clang-format on */

/* Starts from an earlier job's description, which must last, less all that it waited for. Its
 * staged files are read anew, from the current folder. */
int request_repeat(struct job_request *request, const Pb__JobSpec *earlier, struct error *error);

/* request_scale with the cluster's slots. Prints the error if it cannot count them. */
int request_scale_to_cluster(struct job_request *request, struct ask *ask);
