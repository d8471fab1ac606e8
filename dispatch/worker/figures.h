/* Numbers in the small text files of /proc and of control groups. */
#pragma once

/* A `status` lists the process's groups ahead of its memory, and a user may be in thousands. */
enum { FIGURES_SIZE = 60 << 10 };

/* Reads the start of a file in the open folder, and returns `text`: "" if that fails. */
const char *figures_read(int folder, const char *name, char text[FIGURES_SIZE]);

/* The same for a file that is kept open, which costs a fifth as much. Accepts -1. */
const char *figures_reread(int file, char text[FIGURES_SIZE]);

/* What follows `label` at the start of a line, or NULL. */
const char *figures_find(const char *text, const char *label);

/* The number there, or NaN. The label "" stands for the first line. */
double figures_number(const char *text, const char *label);
