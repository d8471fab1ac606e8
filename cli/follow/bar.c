#include "follow/bar.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "listing/text.h"

enum { SHORTEST_BAR = 8, LONGEST_BAR = 30, FIGURES_SIZE = 160 };

static void format_figures(char figures[FIGURES_SIZE], const struct client_progress *progress)
{
    uint32_t ended = progress->succeeded + progress->failed;
    char percent[16] = "", failed[32] = "", left[TEXT_SIZE + 16] = "", time[TEXT_SIZE];

    if (progress->input_closed && progress->tasks > 0)
        snprintf(percent, sizeof percent, "%.0f%% ", floor(100.0 * ended / progress->tasks));
    if (progress->failed > 0)
        snprintf(failed, sizeof failed, ", %u failed", progress->failed);
    if (progress->input_closed && isfinite(progress->seconds_left))
        snprintf(left, sizeof left, ", %s left", text_duration(ceil(progress->seconds_left), time));
    snprintf(figures, FIGURES_SIZE, "%s%u/%u%s, %u running%s%s", percent, ended, progress->tasks,
             progress->input_closed ? "" : "+", progress->running, failed, left);
}

void bar_format(char line[BAR_SIZE], unsigned width, uint64_t job,
                const struct client_progress *progress)
{
    char figures[FIGURES_SIZE];
    int size = snprintf(line, BAR_SIZE, "job %ju ", (uintmax_t)job);

    format_figures(figures, progress);

    int room = (int)fmin((double)width - size - (int)strlen(figures) - 3, LONGEST_BAR);
    if (room >= SHORTEST_BAR && progress->tasks > 0) {
        double share = (double)(progress->succeeded + progress->failed) / progress->tasks;

        line[size++] = '[';
        for (int i = 1; i <= room; i++)
            line[size++] = i <= share * room ? '#' : '.';
        line[size++] = ']';
        line[size++] = ' ';
    }
    snprintf(line + size, (size_t)(BAR_SIZE - size), "%s", figures);
    if (width < strlen(line))
        line[width] = '\0';
}
