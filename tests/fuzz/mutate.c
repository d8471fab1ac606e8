/* Drives a fuzz target without libFuzzer: every sample in a folder, then seeded mutations of them
 * for a moment. */
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/file.h"
#include "fuzz/fuzz.h"

enum { MOST_MUTANTS = 20000, MOST_EDITS = 4, LONGEST_RUN = 16, LARGEST_SAMPLE = 1 << 20 };
static const double MOST_SECONDS = 1;

static size_t draw(size_t below)
{
    static unsigned short seed[3] = {1, 2, 3};

    return (size_t)nrand48(seed) % below;
}

static void edit(struct pack *input)
{
    static const uint8_t edges[] = {0, 1, 0x7f, 0x80, 0xff, '\n', '"', ' '};
    size_t at = draw(input->size), left = input->size - at;
    size_t run = 1 + draw(left < LONGEST_RUN ? left : LONGEST_RUN);

    switch (draw(8)) {
    case 0:
        input->size = at;
        break;
    case 1:
        memmove(input->data + at, input->data + at + run, left - run);
        input->size -= run;
        break;
    case 2:
        if (pack_extend(input, run))
            memmove(input->data + at + run, input->data + at, left);
        break;
    case 3:
    case 4:
        input->data[at] = edges[draw(sizeof edges)];
        break;
    default:
        input->data[at] ^= 1 << draw(8);
    }
}

/* A copy of just that size, so that a sanitizer sees a read past its end. */
static int try_sample(const char *path, size_t edits)
{
    struct pack input = {0};
    struct error error;

    if (file_read(path, LARGEST_SAMPLE, &input, &error) < 0) {
        fprintf(stderr, "%s\n", error.text);
        return -1;
    }
    for (; edits > 0 && input.size > 0; edits--)
        edit(&input);

    uint8_t *exact = malloc(input.size ? input.size : 1);
    if (exact)
        LLVMFuzzerTestOneInput(memcpy(exact, input.data, input.size), input.size);
    free(exact);
    pack_release(&input);
    return 0;
}

int main(int count, char **words)
{
    char pattern[PATH_MAX];
    glob_t samples;
    size_t mutants = 0;
    int status = 0;

    if (count != 2 || file_path(pattern, NULL, "%s/*", words[1]) < 0 ||
        glob(pattern, 0, NULL, &samples) != 0 || samples.gl_pathc == 0) {
        fprintf(stderr, "Usage: %s FOLDER-WITH-SAMPLES\n", words[0]);
        return 2;
    }
    for (size_t i = 0; i < samples.gl_pathc; i++)
        status |= try_sample(samples.gl_pathv[i], 0);

    double end = clock_monotonic() + MOST_SECONDS;
    for (; status == 0 && mutants < MOST_MUTANTS && clock_monotonic() < end; mutants++)
        status = try_sample(samples.gl_pathv[mutants % samples.gl_pathc], 1 + draw(MOST_EDITS));
    printf("%zu samples, %zu mutants\n", samples.gl_pathc, mutants);
    globfree(&samples);
    return status != 0;
}
