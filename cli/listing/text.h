/* Figures as people read them. Each returns `text`. */
#pragma once

#include "base/size.h"
#include "base/when.h"

enum { TEXT_SIZE = 32 };

/* Local time: "14:02:11" within a day of now, else "2024-03-01 14:02". */
const char *text_time(double epoch_seconds, char text[TEXT_SIZE]);

/* In columns; 0 for what is no terminal. */
unsigned text_terminal_width(int descriptor);
