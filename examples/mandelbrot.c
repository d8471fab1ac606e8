/* Draws the Mandelbrot set. Each row is a task, dealt by weighted round-robin with live weights.
 *
 *     cc mandelbrot.c -o mandelbrot $(pkg-config --cflags --libs vagus)
 *     vagus launch ./mandelbrot picture.ppm */
#include <err.h>
#include <getopt.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <vagus/dispatch.h>

static const char USAGE[] =
    "usage: mandelbrot [OPTION...] PICTURE.ppm\n"
    "  -w WIDTH       in pixels (default 1200)\n"
    "  -i ITERATIONS  the most for one pixel (default 1000)\n"
    "  -p POLICY      wrr (default), adaptive, pull or static\n"
    "  -t TASKS       each draws an equal share of the rows (default: one task for each row)\n"
    "  -e             give every rank the same weight\n"
    "  -s             use no farm: split the rows equally before the start\n"
    "  -q             do not draw it again serially, to compare";

enum { CHANNELS = 3, MOST_WIDTH = 20000, MOST_ITERATIONS = 100000000 };

/* Every rank has the same command line, so a task needs no input but its number. */
struct settings {
    int width, height, iterations, tasks;
    const char *policy, *path;
    bool equal, split, unchecked;
};

static void check(int64_t status)
{
    if (status < 0)
        errx(1, "%s", vagus_last_error());
}

static int steps_to_escape(double real, double imaginary, int most)
{
    double x = 0, y = 0;
    int steps = 0;

    for (; steps < most && x * x + y * y <= 4; steps++) {
        double next_x = x * x - y * y + real;

        y = 2 * x * y + imaginary;
        x = next_x;
    }
    return steps;
}

static size_t row_size(const struct settings *settings)
{
    return (size_t)settings->width * CHANNELS;
}

static void draw_row(const struct settings *settings, int64_t row, uint8_t *pixels)
{
    double pitch = 3.2 / settings->width;
    double imaginary = pitch * ((double)row - settings->height / 2.0);

    for (int column = 0; column < settings->width; column++, pixels += CHANNELS) {
        int steps = steps_to_escape(pitch * column - 2.2, imaginary, settings->iterations);
        double glow = steps < settings->iterations ? steps / (steps + 12.0) : 0;

        pixels[0] = (uint8_t)(255 * glow * glow * glow);
        pixels[1] = (uint8_t)(255 * glow * glow);
        pixels[2] = (uint8_t)(255 * glow);
    }
}

/* Of N tasks, each draws every Nth row. */
static int rows_task(struct vagus_task *task, const void *input, size_t size, void *context)
{
    const struct settings *settings = context;
    uint8_t pixels[MOST_WIDTH * CHANNELS];

    for (int64_t row = vagus_task_number(task); row < settings->height; row += settings->tasks) {
        draw_row(settings, row, pixels);
        if (vagus_task_reply(task, pixels, row_size(settings)) < 0)
            return -1;
    }
    return 0;
}

static void farm_out(struct vagus_farm *farm, const struct settings *settings, uint8_t *picture)
{
    const struct vagus_result *result;
    int status;

    for (int task = 0; task < settings->tasks; task++)
        check(vagus_farm_submit(farm, "rows", NULL, 0));
    while ((status = vagus_farm_next(farm, VAGUS_FOREVER, &result)) > 0) {
        const uint8_t *pixels = result->output;

        if (result->status < 0)
            errx(1, "task %d failed on %s", (int)result->task, result->node);
        for (int64_t row = result->task; row < settings->height; row += settings->tasks) {
            memcpy(picture + row * row_size(settings), pixels, row_size(settings));
            pixels += row_size(settings);
        }
    }
    check(status);
}

static void save(const struct settings *settings, const uint8_t *picture)
{
    FILE *file = fopen(settings->path, "wb");

    if (!file || fprintf(file, "P6\n%d %d\n255\n", settings->width, settings->height) < 0 ||
        fwrite(picture, row_size(settings) * settings->height, 1, file) != 1 || fclose(file) != 0)
        err(1, "%s", settings->path);
}

static void compare_with_serial(const struct settings *settings, const uint8_t *picture)
{
    uint8_t pixels[MOST_WIDTH * CHANNELS];

    for (int row = 0; row < settings->height; row++) {
        draw_row(settings, row, pixels);
        if (memcmp(pixels, picture + row * row_size(settings), row_size(settings)) != 0)
            errx(1, "row %d differs from the serial one", row);
    }
    puts("it matches the serial picture");
}

static uint8_t *blank_picture(const struct settings *settings)
{
    uint8_t *picture = calloc(settings->height, row_size(settings));

    if (!picture)
        err(1, "no room for the picture");
    return picture;
}

static void present(const struct settings *settings, uint8_t *picture, int workers)
{
    save(settings, picture);
    printf("%d workers drew %s\n", workers, settings->path);
    if (!settings->unchecked)
        compare_with_serial(settings, picture);
    free(picture);
}

static void draw_in_farm(struct settings *settings)
{
    struct vagus_farm *farm = vagus_farm_create(0);

    check(farm ? vagus_farm_register(farm, "rows", rows_task, settings) : -1);
    check(vagus_farm_set_policy(farm, settings->policy));
    if (settings->equal)
        check(vagus_farm_set_weight(farm, NULL, 1));

    int role = vagus_farm_start(farm);
    check(role);
    if (role == VAGUS_FARM_LEADER) {
        uint8_t *picture = blank_picture(settings);

        farm_out(farm, settings, picture);
        present(settings, picture, vagus_farm_workers(farm));
    }
    vagus_farm_destroy(farm);
}

/* For comparison. Each of N ranks takes every Nth row, which evens out the costly middle. */
static void draw_split(const struct settings *settings)
{
    struct vagus_group *world = vagus_init(0);

    check(world ? 0 : -1);

    int rank = vagus_rank(world), ranks = vagus_size(world);
    size_t size = row_size(settings);
    uint8_t *picture = blank_picture(settings);
    for (int row = rank; row < settings->height; row += ranks)
        draw_row(settings, row, picture + row * size);
    for (int row = 0; row < settings->height; row++) {
        uint8_t *pixels = picture + row * size;

        if (rank == 0 && row % ranks != 0)
            check(vagus_recv(world, pixels, size, VAGUS_BYTE, row % ranks, 0, VAGUS_FOREVER, NULL));
        else if (rank != 0 && row % ranks == rank)
            check(vagus_send(world, pixels, size, VAGUS_BYTE, 0, 0));
    }
    if (rank == 0)
        present(settings, picture, ranks);
    else
        free(picture);
    vagus_finalize(world);
}

static int read_number(const char *text, int most)
{
    char *rest;
    long number = strtol(text, &rest, 10);

    if (*rest || number < 2 || number > most)
        errx(2, "\"%s\" is not a number from 2 to %d", text, most);
    return (int)number;
}

static struct settings read_settings(int argc, char **argv)
{
    struct settings settings = {.width = 1200, .iterations = 1000, .policy = "wrr"};

    for (int option; (option = getopt(argc, argv, "w:i:t:p:esq")) >= 0;) {
        if (option == 'w')
            settings.width = read_number(optarg, MOST_WIDTH);
        else if (option == 'i')
            settings.iterations = read_number(optarg, MOST_ITERATIONS);
        else if (option == 't')
            settings.tasks = read_number(optarg, MOST_WIDTH);
        else if (option == 'p')
            settings.policy = optarg;
        else if (option == '?')
            errx(2, "%s", USAGE);
        settings.equal |= option == 'e';
        settings.split |= option == 's';
        settings.unchecked |= option == 'q';
    }
    if (optind != argc - 1)
        errx(2, "%s", USAGE);
    settings.path = argv[optind];
    settings.height = settings.width * 3 / 4;
    if (settings.tasks == 0)
        settings.tasks = settings.height;
    return settings;
}

int main(int argc, char **argv)
{
    struct settings settings = read_settings(argc, argv);

    if (settings.split)
        draw_split(&settings);
    else
        draw_in_farm(&settings);
}
