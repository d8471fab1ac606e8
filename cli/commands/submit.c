/* vagus submit: puts a job in the queue, and returns once it is safe there. */
#include "submit/submit.h"

const struct command command_submit = {
    .name = "submit",
    .topic = TOPIC_RUNNING,
    .summary = "put a script or a command in the queue",
    .help =
        "Usage: vagus submit [OPTION...] [SCRIPT [ARGUMENT...] | COMMAND...] [::: ARGUMENT...]\n"
        "Queues a job and prints its number. A SCRIPT, or one on standard input, is copied now,\n"
        "so later edits do not reach the job; #VAGUS, #SBATCH or #PBS lines at its top may hold\n"
        "options. A COMMAND is shell code, as for `vagus run`. `vagus logs` prints the output.\n"
        "\n"
        "  first=$(vagus submit --array 1-100 simulate.sh)\n"
        "  vagus submit --after $first 'cat result.* > all'\n"
        "\n"
        "  --array RANGES        a task for each number, as in 1-100, 0-90:10 or 1,4,7-9, which\n"
        "                        is in $VAGUS_TASK and {}; 1-100%5 runs five at a time\n"
        "  -n, --ranks N         reserve room for N ranks at once, and run the script on the\n"
        "                        first; mpirun and `vagus run` in it use that room\n"
        "  --ranks-per-node N    put just so many on each node\n"
        "  --wait                go on as `vagus wait` does\n"
        "\nArguments\n" INPUT_HELP "\nScheduling\n" SCHEDULING_HELP "\nTasks\n" REQUEST_HELP
        "\nFiles\n" FILE_HELP,
    .run = submit_run,
};
