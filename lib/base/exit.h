/* For a program that stands in for another process. */
#pragma once

/* Takes a status from wait(2). Dies of the same signal, or returns the status to exit with. */
int exit_as(int status);

/* The status of a worker that has left its cluster for good, and is not to be started again. */
enum { EXIT_LEFT = 3 };
