/* Figures as people read them. Each returns `text`. */
#pragma once

enum { TEXT_SIZE = 32 };

/* "0.25s", "42s", "3m05s", "2h14m", "3d02h". */
const char *text_duration(double seconds, char text[TEXT_SIZE]);

/* "512", "1.5K", "23G": powers of 1024, as --mem takes them. */
const char *text_size(double bytes, char text[TEXT_SIZE]);

/* Local time: "14:02:11" within a day of now, else "2024-03-01 14:02". */
const char *text_time(double epoch_seconds, char text[TEXT_SIZE]);

/* In columns; 0 for what is no terminal. */
unsigned text_terminal_width(int descriptor);
