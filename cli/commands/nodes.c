/* vagus nodes: who is in the cluster, and what each can give. */
#include <string.h>

#include "base/when.h"
#include "listing/ask.h"

extern const struct command command_nodes;

static const struct option options[] = {ASK_DIR_OPTION, ASK_JSON_OPTION, {0}};

static void cell_slots(const json_t *node, const char *key, char cell[CELL_SIZE])
{
    cell_share(node, "used_exact", cell);
    cell_append(cell, "/", "%.0f", json_get_number(node, key));
}

static void cell_resources(const json_t *node, const char *key, char cell[CELL_SIZE])
{
    const char *name;
    json_t *counts;

    json_object_foreach (json_object_get(node, key), name, counts)
        cell_append(cell, ",", "%s=%.0f/%.0f", name, json_get_number(counts, "used"),
                    json_get_number(counts, "total"));
}

static void cell_labels(const json_t *node, const char *key, char cell[CELL_SIZE])
{
    const json_t *labels = json_object_get(node, key);

    for (size_t i = 0; i < json_array_size(labels); i++)
        cell_append(cell, ",", "%s", json_string_value(json_array_get(labels, i)));
}

static void cell_notes(const json_t *node, const char *key, char cell[CELL_SIZE])
{
    const char *metrics = json_get_text(node, "metrics");
    const json_t *gpus = json_object_get(json_object_get(node, "resources"), "gpu");
    double foreign_gpus = json_get_number(gpus, "foreign");
    char left[DURATION_TEXT_SIZE];

    cell_text(node, key, cell);
    if (json_is_true(json_object_get(node, "submit_host")))
        cell_append(cell, "; ", "submit host");
    if (strcmp(json_get_text(node, "state"), "up") != 0 || json_get_number(node, "slots") == 0)
        return;
    if (json_is_number(json_object_get(node, "seconds_left")))
        cell_append(cell, "; ", "leaves in %s",
                    text_duration(json_get_number(node, "seconds_left"), left));
    if (foreign_gpus > 0)
        cell_append(cell, "; ", "foreign processes use %.0f GPU%s", foreign_gpus,
                    foreign_gpus == 1 ? "" : "s");
    if (strcmp(metrics, "none") == 0)
        cell_append(cell, "; ", "no metrics: weighted by capacity");
    if (strcmp(metrics, "tunnelled") == 0)
        cell_append(cell, "; ", "metrics tunnelled");
    if (json_is_false(json_object_get(node, "memory_enforced")))
        cell_append(cell, "; ", "--mem only reserves");
    if (json_get_text(node, "user")[0])
        cell_append(cell, "; ", "only for %s", json_get_text(node, "user"));
}

static const struct column columns[] = {
    {"NODE", cell_text, "name", 0},
    {"STATE", cell_text, "state", 0},
    {"SLOTS", cell_slots, "slots", COLUMN_RIGHT},
    {"WEIGHT", cell_fraction, "weight", COLUMN_RIGHT},
    {"CORES", cell_fraction, "cores", COLUMN_RIGHT},
    {"FOREIGN", cell_fraction, "foreign", COLUMN_RIGHT},
    {"SPEED", cell_fraction, "speed", COLUMN_RIGHT},
    {"FREE", cell_size, "memory_free", COLUMN_RIGHT},
    {"RESOURCES", cell_resources, "resources", COLUMN_OPTIONAL},
    {"LABELS", cell_labels, "labels", COLUMN_OPTIONAL},
    {"NOTES", cell_notes, "reason", COLUMN_OPTIONAL},
    {0},
};

static int run(int argc, char **argv)
{
    struct ask ask = {.command = &command_nodes};

    ask_next_option(&ask, argc, argv, "", options);
    if (optind + 1 < argc)
        return command_misused(&command_nodes, "unexpected argument \"%s\"", argv[optind + 1]);

    json_t *nodes = ask_nodes(&ask);
    return ask_print(&ask, columns,
                     optind < argc ? ask_select_nodes(&ask, nodes, "name", argv[optind]) : nodes);
}

const struct command command_nodes = {
    .name = "nodes",
    .topic = TOPIC_CLUSTER,
    .summary = "list the nodes, their load and their weights",
    .help =
        "Usage: vagus nodes [OPTION...] [NODE,...]\n"
        "Lists the nodes. SLOTS are those taken and those there are. WEIGHT is how many tasks'\n"
        "worth of CPU a node can give now, from its usable CORES, the FOREIGN threads that want\n"
        "them and its measured SPEED. FREE is the memory that --mem could still reserve.\n"
        "\n" ASK_JSON_HELP ASK_DIR_HELP,
    .run = run,
};
