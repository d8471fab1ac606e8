/* What the wrapper (dispatch/wrapper) shares with the code that starts it, tells it about the job,
 * or cleans up after it. */
#pragma once

/* In the task that runs the script of `submit -n`: NAME/ADDRESS/RANKS for each of the job's nodes,
 * its own first, with commas between; and their subnet. */
#define WRAPPING_PLACES "VAGUS_PLACES"
#define WRAPPING_NETWORK "VAGUS_NETWORK"

/* The names of the variables that hold for this one task, with spaces between. */
#define WRAPPING_OWN_VARIABLES "VAGUS_OWN_VARIABLES"

/* In a private folder, where the staged files are. They and their folders have the same time. */
#define WRAPPING_STAGED_FOLDER "files"

/* The numbers are sent, so they never change. */
enum task_request {
    REQUEST_STANDARD_INPUT = 0,
    REQUEST_LIST_FILES = 1,
    REQUEST_READ_FILE = 2,
    REQUEST_WRITE_FILE = 3,
};

/* The data in one request or reply. */
enum { WRAPPING_PART_SIZE = 256 << 10 };
