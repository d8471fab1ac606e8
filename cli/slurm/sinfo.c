#include <errno.h>
#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "base/host_list.h"
#include "batch/slurm.h"
#include "control/label.h"
#include "slurm/columns.h"
#include "slurm/slurm.h"

/* Nodes that are alike in all the columns share a row. Those whose key starts with + are its sums.
 */
static const struct field FIELDS[] = {{"PARTITION", "marked partition", .letter = 'P'},
                                      {"PARTITION", "partition", .letter = 'R'},
                                      {"AVAIL", "available", .letter = 'a'},
                                      {"TIMELIMIT", "limit", .letter = 'l'},
                                      {"STATE", "short state", .letter = 't'},
                                      {"STATE", "state", .letter = 'T'},
                                      {"REASON", "reason", .letter = 'E'},
                                      {"HOSTNAMES", "name", .letter = 'n'},
                                      {"CPUS", "cpus", .letter = 'c'},
                                      {"MEMORY", "memory", .letter = 'm'},
                                      {"FREE_MEM", "free memory", .letter = 'e'},
                                      {"GRES", "resources", .letter = 'G'},
                                      {"AVAIL_FEATURES", "labels", .letter = 'f'},
                                      {"NODELIST", "+names", .letter = 'N'},
                                      {"NODES", "+count", .letter = 'D'},
                                      {"NODES(A/I/O/T)", "+nodes", .letter = 'F'},
                                      {"CPUS(A/I/O/T)", "+cpus", .letter = 'C'},
                                      {0}};

static const struct option OPTIONS[] = {
    {"all", no_argument, NULL, 'a'},       {"format", required_argument, NULL, 'o'},
    {"Node", no_argument, NULL, 'N'},      {"nodes", required_argument, NULL, 'n'},
    {"noheader", no_argument, NULL, 'h'},  {"partition", required_argument, NULL, 'p'},
    {"summarize", no_argument, NULL, 's'}, SLURM_COMMON_OPTIONS};

enum use { ALLOCATED, IDLE, OTHER, USES };

struct group {
    json_t *texts;
    struct pack names;
    unsigned nodes[USES], cpus[USES];
};

struct sinfo {
    struct pack partitions, nodes; /* that are asked for */
    const char *format;
    bool is_by_node, is_summary, lacks_header;
    struct layout layout;
    ARRAY(struct group) groups;
    json_t *places; /* in `groups`, by what their nodes have alike */
};

static const char *const *state_of(const json_t *node)
{
    static const char *const names[][2] = {{"idle", "idle"},       {"mix", "mixed"},
                                           {"alloc", "allocated"}, {"drng", "draining"},
                                           {"drain", "drained"},   {"down", "down"}};
    const char *state = json_get_text(node, "state");
    double used = json_get_number(node, "used");

    if (strcmp(state, "up") == 0)
        return names[(used > 0) + (used >= json_get_number(node, "slots"))];
    if (strstr("draining drained paused set-aside", state))
        return names[used > 0 ? 3 : 4];
    return names[5];
}

static json_t *take_list(struct pack *list)
{
    json_t *text =
        json_string(list->size > 0 && !list->failed ? (const char *)list->data : "(null)");

    pack_release(list);
    return text;
}

static json_t *describe(const json_t *node, const char *partition)
{
    const char *name, *reason = json_get_text(node, "reason");
    struct pack labels = {0}, resources = {0};
    char text[256];
    json_t *item;
    size_t i;

    json_array_foreach (json_object_get(node, "labels"), i, item)
        if (!label_value(json_string_value(item), PARTITION_LABEL))
            string_list_join(&labels, json_string_value(item));
    json_object_foreach (json_object_get(node, "resources"), name, item) {
        snprintf(text, sizeof text, "%s:%.0f", name, json_get_number(item, "total"));
        string_list_join(&resources, text);
    }
    /* clang-format off */
    return json_pack(
        "{s:s, s:s+, s:s, s:s, s:s, s:s, s:s, s:s, s:o, s:o, s:o, s:o, s:o}",
        "partition", partition,
        "marked partition", partition, strcmp(partition, SLURM_WHOLE_PARTITION) == 0 ? "*" : "",
        "available", "up",
        "limit", "infinite",
        "short state", state_of(node)[0],
        "state", state_of(node)[1],
        "reason", reason[0] ? reason : "none",
        "name", json_get_text(node, "name"),
        "cpus", json_sprintf("%.0f", json_get_number(node, "slots")),
        "memory", json_sprintf("%.0f", floor(json_get_number(node, "memory") / (1 << 20))),
        "free memory", json_sprintf("%.0f", floor(fmax(json_get_number(node, "memory_free"), 0) / (1 << 20))),
        "resources", take_list(&resources),
        "labels", take_list(&labels));
    /* clang-format on */
}

/* Takes over the texts. NULL for lack of memory. */
static struct group *find_group(struct sinfo *sinfo, json_t *texts)
{
    struct pack likeness = {0};

    string_list_join(&likeness, sinfo->is_by_node ? json_get_text(texts, "name") : "");
    ARRAY_EACH (column, &sinfo->layout.columns)
        if (column->field)
            string_list_join(&likeness, json_get_text(texts, column->field->key));

    const json_t *place =
        likeness.failed ? NULL : json_object_get(sinfo->places, (const char *)likeness.data);
    size_t index = place ? (size_t)json_integer_value(place) : sinfo->groups.count;
    if (place || likeness.failed ||
        json_object_set_new(sinfo->places, (const char *)likeness.data,
                            json_integer((json_int_t)index)) < 0 ||
        array_push(&sinfo->groups, (struct group){.texts = texts}) < 0)
        json_decref(texts);
    pack_release(&likeness);
    return index < sinfo->groups.count ? &sinfo->groups.items[index] : NULL;
}

static int add_node(struct sinfo *sinfo, const json_t *node, const char *partition)
{
    bool is_up = strcmp(json_get_text(node, "state"), "up") == 0;
    unsigned slots = (unsigned)json_get_number(node, "slots"),
             used = MIN((unsigned)json_get_number(node, "used"), slots);
    struct group *group = find_group(sinfo, describe(node, partition));

    if (!group)
        return -1;
    string_list_join(&group->names, json_get_text(node, "name"));
    group->nodes[!is_up ? OTHER : used > 0 ? ALLOCATED : IDLE]++;
    group->cpus[ALLOCATED] += used;
    group->cpus[is_up ? IDLE : OTHER] += slots - used;
    return 0;
}

static bool shows_partitions(const struct sinfo *sinfo)
{
    ARRAY_EACH (column, &sinfo->layout.columns)
        if (column->field && strstr(column->field->key, "partition"))
            return true;
    return false;
}

/* Without a column for it, a node in two partitions counts once. */
static int add_in_partitions(struct sinfo *sinfo, const json_t *node)
{
    const json_t *labels = json_object_get(node, "labels");

    for (size_t i = 0; i <= json_array_size(labels); i++) {
        const char *partition =
            i == 0 ? SLURM_WHOLE_PARTITION
                   : label_value(json_string_value(json_array_get(labels, i - 1)), PARTITION_LABEL);

        if (!partition || (i > 0 && strcmp(partition, SLURM_WHOLE_PARTITION) == 0) ||
            (sinfo->partitions.size > 0 &&
             !string_list_has(string_list_of(&sinfo->partitions), partition)))
            continue;
        if (add_node(sinfo, node, partition) < 0)
            return -1;
        if (!shows_partitions(sinfo))
            break;
    }
    return 0;
}

static json_t *describe_uses(const unsigned counts[USES])
{
    return json_sprintf("%u/%u/%u/%u", counts[ALLOCATED], counts[IDLE], counts[OTHER],
                        counts[ALLOCATED] + counts[IDLE] + counts[OTHER]);
}

/* In the usual formats, a column of names is as wide as the longest. */
static void widen(struct sinfo *sinfo)
{
    ARRAY_EACH (column, &sinfo->layout.columns)
        ARRAY_EACH (group, &sinfo->groups) {
            int length = column->field && column->width && strchr("PN", column->field->letter)
                             ? (int)strlen(json_get_text(group->texts, column->field->key))
                             : 0;

            if (length > abs(column->width))
                column->width = column->width > 0 ? length : -length;
        }
}

static int by_partition(const void *left, const void *right)
{
    const json_t *a = ((const struct group *)left)->texts,
                 *b = ((const struct group *)right)->texts;
    int order = strcmp(json_get_text(a, "partition"), json_get_text(b, "partition"));

    return order ? order : strverscmp(json_get_text(a, "name"), json_get_text(b, "name"));
}

static void print(struct sinfo *sinfo)
{
    ARRAY_EACH (group, &sinfo->groups) {
        json_object_set_new(group->texts, "+names", take_list(&group->names));
        json_object_set_new(
            group->texts, "+count",
            json_sprintf("%u", group->nodes[ALLOCATED] + group->nodes[IDLE] + group->nodes[OTHER]));
        json_object_set_new(group->texts, "+nodes", describe_uses(group->nodes));
        json_object_set_new(group->texts, "+cpus", describe_uses(group->cpus));
    }
    if (!sinfo->is_by_node)
        array_sort(&sinfo->groups, by_partition);
    if (!sinfo->format)
        widen(sinfo);
    if (!sinfo->lacks_header)
        layout_print(&sinfo->layout, NULL, stdout);
    ARRAY_EACH (group, &sinfo->groups)
        layout_print(&sinfo->layout, group->texts, stdout);
}

static int list(struct sinfo *sinfo)
{
    json_t *nodes = ask_nodes(&(struct ask){0}), *node;
    int status = nodes ? EXIT_SUCCESS : EXIT_FAILURE;
    size_t i;

    json_array_foreach (nodes, i, node)
        if (json_get_number(node, "slots") > 0 &&
            (sinfo->nodes.size == 0 ||
             host_list_has(string_list_of(&sinfo->nodes), json_get_text(node, "name"))) &&
            add_in_partitions(sinfo, node) < 0)
            status = slurm_fail("out of memory");
    if (status == EXIT_SUCCESS)
        print(sinfo);
    json_decref(nodes);
    return status;
}

static int read_call(struct sinfo *sinfo, int argc, char **argv, struct error *error)
{
    for (int option;
         (option = slurm_next_option(&slurm_sinfo, argc, argv, "ao:Nn:hp:s", OPTIONS)) >= 0;) {
        if (option == 'n' && host_list_expand(optarg, &sinfo->nodes, error) < 0)
            return -1;
        if (option == 'p')
            slurm_add_items(&sinfo->partitions, optarg);
        sinfo->format = option == 'o' ? optarg : sinfo->format;
        sinfo->is_by_node |= option == 'N';
        sinfo->is_summary |= option == 's';
        sinfo->lacks_header |= option == 'h';
    }
    if (optind < argc)
        return error_set(error, EINVAL, "unexpected argument \"%s\"", argv[optind]);

    const char *usual = sinfo->is_by_node   ? "%9N %.6D %.9P %6t"
                        : sinfo->is_summary ? "%9P %.5a %.10l %.16F %N"
                                            : "%9P %.5a %.10l %.6D %.6t %N";
    return layout_add_format(&sinfo->layout, sinfo->format ? sinfo->format : usual, FIELDS, error);
}

static int run(int argc, char **argv)
{
    struct sinfo sinfo = {.places = json_object()};
    struct error error;
    int status =
        read_call(&sinfo, argc, argv, &error) < 0 ? slurm_fail("%s", error.text) : list(&sinfo);

    ARRAY_EACH (group, &sinfo.groups) {
        json_decref(group->texts);
        pack_release(&group->names);
    }
    array_release(&sinfo.groups);
    array_release(&sinfo.layout.columns);
    json_decref(sinfo.places);
    pack_release(&sinfo.partitions);
    pack_release(&sinfo.nodes);
    return status;
}

const struct slurm_command slurm_sinfo = {
    "sinfo",
    "Usage: sinfo [-h] [-N] [-s] [-o FORMAT] [-p PARTITIONS] [-n NODES]\n"
    "FORMAT has %P %R %a %l %t %T %E %n %N %D %F %C %c %m %e %G %f.\n",
    run};
