/* Random numbers that follow from a seed, and are the same whenever they are asked for. */
#pragma once

#include <stdint.h>

/* Uniform in (0, 1). Any other subject, item or round gives an independent number. */
double draw_uniform(uint64_t seed, unsigned subject, uint64_t item, uint64_t round);

/* Log-normal with a mean of 1, and a logarithm whose standard deviation is `spread`. It uses up
 * `subject` and the next. */
double draw_log_normal(uint64_t seed, unsigned subject, uint64_t item, uint64_t round,
                       double spread);
