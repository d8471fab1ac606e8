/* One task of `vagus mpirun`: see main.c. */
#pragma once

/* `program` is the rank's command, and ends with NULL. Returns the exit status. */
int seat_run(char **program);
