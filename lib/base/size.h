/* Sizes as people read them, and as parse_size takes them: "512", "30M", "1.1G". */
#pragma once

enum { SIZE_TEXT_SIZE = 16 };

const char *text_size(double bytes, char text[SIZE_TEXT_SIZE]);
