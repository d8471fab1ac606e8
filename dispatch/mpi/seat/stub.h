/* What MPI's launcher runs: see main.c. Both return the exit status, or die of the signal. */
#pragma once

/* `words` are rsh's: options, a host, and shell code. */
int stub_start_agent(char **words);

int stub_start_rank(void);
