/* vagus-painter; see painter.h. */
#include <math.h>
#include <rrd.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/array.h"
#include "base/file.h"
#include "graph/painter.h"

enum { MOST_SECONDS = 30 };

/* librrd exports this, and its header leaves it out. A DEF whose file is cb//NAME calls back. */
typedef int fetch_callback(const char *name, int function, time_t *start, time_t *end,
                           unsigned long *step, unsigned long *source_count, char ***sources,
                           rrd_value_t **values);
int rrd_fetch_cb_register(fetch_callback *callback);

/* The callback takes no context. */
static struct {
    time_t start;
    time_t step;
    size_t count;
    const uint8_t *values;
} curves;

/* Not through exit(), where a sanitizer would report what librrd leaks. */
static _Noreturn void answer(const void *bytes, size_t size, int status)
{
    _exit(file_write_all(STDOUT_FILENO, bytes, size) < 0 ? EXIT_FAILURE : status);
}

static _Noreturn void give_up(const char *why)
{
    answer(why, strlen(why), EXIT_FAILURE);
}

/* librrd frees what this returns. */
static int supply_values(const char *name, UNUSED int function, time_t *start, time_t *end,
                         unsigned long *step, unsigned long *source_count, char ***sources,
                         rrd_value_t **values)
{
    const size_t place = strtoul(name + strlen("cb//"), NULL, 10);
    const size_t size = curves.count * sizeof **values;

    *start = curves.start;
    *end = curves.start + (time_t)curves.count * curves.step;
    *step = (unsigned long)curves.step;
    *source_count = 1;
    *sources = malloc(sizeof **sources);
    /* As with a file, there is one row more than the span has steps. */
    *values = malloc(size + sizeof **values);
    if (!*sources || !*values || !(**sources = strdup("value")))
        give_up("out of memory");
    memcpy(*values, curves.values + place * size, size);
    (*values)[curves.count] = NAN;
    return 0;
}

typedef ARRAY(const char *) word_array;

/* Returns the arguments. */
static word_array read_order(void)
{
    const size_t size = (size_t)lseek(STDIN_FILENO, 0, SEEK_END);
    void *bytes = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE, STDIN_FILENO, 0);
    word_array words = {0};
    size_t length;

    if (bytes == MAP_FAILED)
        give_up("vagus-painter has no order to read; gmetad gives it one\n");
    struct unpack order = unpack_from(bytes, size);
    if (unpack_u8(&order) != PAINTER_VERSION)
        give_up("vagus-painter is of another version; restart gmetad");
    curves.start = (time_t)unpack_u64(&order);
    curves.step = (time_t)unpack_u64(&order);
    curves.count = unpack_u64(&order);
    const char *text = (const char *)unpack_bytes(&order, &length);
    curves.values = order.next;
    if (order.failed)
        give_up("the order is cut off");

    for (const char *word = text; word < text + length; word += strlen(word) + 1)
        if (array_push(&words, word) < 0)
            give_up("out of memory");
    return words;
}

int main(void)
{
    const word_array words = read_order();

    alarm(MOST_SECONDS);
    rrd_fetch_cb_register(supply_values);
    const rrd_info_t *info = rrd_graph_v((int)words.count, (void *)words.items);
    while (info && strcmp(info->key, "image") != 0)
        info = info->next;
    if (!info)
        give_up(rrd_get_error());
    answer(info->value.u_blo.ptr, info->value.u_blo.size, EXIT_SUCCESS);
}
