#include "listing/ask.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/host_list.h"
#include "base/json.h"
#include "base/log.h"
#include "control/client/query.h"

int ask_next_option(struct ask *ask, int argc, char **argv, const char *letters,
                    const struct option *options)
{
    for (;;) {
        int option = command_next_option(ask->command, argc, argv, letters, options);

        if (option == ASK_DIR)
            ask->dir = optarg;
        else if (option == ASK_JSON)
            ask->json = true;
        else
            return option;
    }
}

int ask_find(struct ask *ask)
{
    struct error error;

    if (ask->socket[0] || client_find(ask->dir, ask->socket, &error) == 0)
        return 0;
    ask->socket[0] = '\0';
    command_failed(&error);
    return -1;
}

json_t *ask_dispatcher(struct ask *ask, json_t *query)
{
    struct error error;

    if (ask_find(ask) < 0) {
        json_decref(query);
        return NULL;
    }

    json_t *answer = client_query(ask->socket, query, &error);
    if (!answer)
        command_failed(&error);
    return answer;
}

int ask_order(struct ask *ask, json_t *query)
{
    json_t *answer = ask_dispatcher(ask, query);
    int status = answer ? EXIT_DONE : EXIT_CANNOT_RUN;

    json_decref(answer);
    return status;
}

int ask_print_json(json_t *answer)
{
    if (!answer)
        return EXIT_CANNOT_RUN;
    json_dumpf(answer, stdout, ASK_JSON_FORMAT);
    putchar('\n');
    json_decref(answer);
    return EXIT_DONE;
}

int ask_print(const struct ask *ask, const struct column *columns, json_t *answer)
{
    if (!answer || ask->json)
        return ask_print_json(answer);
    table_print(columns, answer);
    json_decref(answer);
    return EXIT_DONE;
}

static bool take_number(const char **text, uint64_t highest, uint64_t *number)
{
    char *end;

    if (!isdigit((unsigned char)**text))
        return false;
    *number = strtoull(*text, &end, 10);
    *text = end;
    return *number <= highest;
}

struct target ask_target(const struct ask *ask, const char *word, bool with_task)
{
    struct target target = {0};
    const char *rest = word;
    bool valid = take_number(&rest, INT64_MAX, &target.job);
    uint64_t task = 0;

    if (valid && with_task && *rest == '.') {
        rest++;
        target.has_task = true;
        valid = take_number(&rest, INT32_MAX, &task);
    }
    if (!valid || *rest)
        exit(command_misused(ask->command, "\"%s\" is not a job's number%s", word,
                             with_task ? ", or JOB.TASK" : ""));
    target.task = (uint32_t)task;
    return target;
}

json_t *ask_about(const char *op, struct target target)
{
    return json_pack("{s:s, s:I, s:o*}", "op", op, "job", (json_int_t)target.job, "task",
                     target.has_task ? json_integer(target.task) : NULL);
}

struct tally {
    char **words;
    ask_verdict *verdict;
    int worst;
};

static void take_answer(void *context, size_t index, json_t *answer, const struct error *error)
{
    struct tally *tally = context;
    int status = !answer          ? command_failed(error)
                 : tally->verdict ? tally->verdict(tally->words[index], answer)
                                  : EXIT_DONE;

    tally->worst = status > tally->worst ? status : tally->worst;
}

int ask_about_each(struct ask *ask, json_t *query, int argc, char **argv, bool with_task,
                   ask_verdict *verdict)
{
    struct tally tally = {argv + optind, verdict, EXIT_DONE};
    json_t *queries = json_array();
    struct error error;

    for (int i = optind; i < argc; i++) {
        json_t *each = ask_about(json_get_text(query, "op"), ask_target(ask, argv[i], with_task));

        if (json_object_update(each, query) < 0) {
            json_decref(each);
            each = NULL;
        }
        json_append(&queries, each);
    }
    if (ask_find(ask) < 0)
        tally.worst = EXIT_CANNOT_RUN;
    else if (client_query_each(ask->socket, queries, take_answer, &tally, &error) < 0)
        tally.worst = command_failed(&error);
    json_decref(queries);
    json_decref(query);
    return tally.worst;
}

struct target ask_target_or_newest(struct ask *ask, int argc, char **argv, bool with_task)
{
    if (optind + 1 < argc)
        exit(command_misused(ask->command, "unexpected argument \"%s\"", argv[optind + 1]));
    if (optind < argc)
        return ask_target(ask, argv[optind], with_task);

    struct job_cursor own = {.user = user_own_name(), .ended_too = true};
    json_t *jobs = ask_next_jobs(ask, &own, 1);
    if (!jobs)
        exit(EXIT_CANNOT_RUN);

    struct target newest = ask_listed_job(jobs, 0);
    json_decref(jobs);
    if (newest.job == 0)
        exit(command_misused(ask->command, "you have no job"));
    return newest;
}

json_t *ask_next_jobs(struct ask *ask, struct job_cursor *cursor, long long most)
{
    struct error error;

    if (ask_find(ask) < 0)
        return NULL;

    json_t *jobs = client_next_jobs(ask->socket, cursor, most, &error);
    if (!jobs)
        command_failed(&error);
    return jobs;
}

struct target ask_listed_job(const json_t *jobs, size_t index)
{
    json_int_t job = json_integer_value(json_object_get(json_array_get(jobs, index), "id"));

    return (struct target){.job = (uint64_t)job};
}

static int by_number(const void *left, const void *right)
{
    uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;

    return (a > b) - (a < b);
}

int ask_job_numbers(struct ask *ask, struct job_cursor cursor, uint64_t after, job_numbers *numbers)
{
    int status = 0;

    while (!cursor.at_end && status == 0) {
        json_t *page = ask_next_jobs(ask, &cursor, LLONG_MAX);

        if (!page)
            return -1;
        for (size_t i = 0; i < json_array_size(page) && status == 0; i++)
            if (ask_listed_job(page, i).job > after)
                status = array_push(numbers, ask_listed_job(page, i).job);
        json_decref(page);
    }
    if (status < 0)
        log_error("out of memory");
    array_sort(numbers, by_number);
    return status;
}

json_t *ask_nodes(struct ask *ask)
{
    return ask_dispatcher(ask, json_pack("{s:s}", "op", "nodes"));
}

const json_t *ask_listed_node(const json_t *nodes, const char *name)
{
    for (size_t i = 0; i < json_array_size(nodes); i++)
        if (strcmp(json_get_text(json_array_get(nodes, i), "name"), name) == 0)
            return json_array_get(nodes, i);
    return NULL;
}

static int add_matches(const json_t *nodes, const char *pattern, struct pack *names)
{
    size_t before = names->size;

    for (size_t i = 0; i < json_array_size(nodes); i++)
        if (host_matches(pattern, json_get_text(json_array_get(nodes, i), "name")))
            string_list_add(names, json_get_text(json_array_get(nodes, i), "name"));
    if (nodes && names->size == before)
        log_error("no node matches %s; `vagus nodes` lists them", pattern);
    return names->size > before ? EXIT_DONE : EXIT_CANNOT_RUN;
}

int ask_named_nodes(struct ask *ask, int argc, char **argv, struct pack *names)
{
    int status = optind < argc ? EXIT_DONE : command_misused(ask->command, "name a node");
    struct pack typed = {0};
    json_t *nodes = NULL;
    struct error error;

    for (int i = optind; i < argc && status == EXIT_DONE; i++)
        if (host_list_expand(argv[i], &typed, &error) < 0)
            status = command_misused(ask->command, "%s", error.text);
    STRING_LIST_EACH (name, string_list_of(&typed)) {
        if (!host_is_pattern(name))
            string_list_add(names, name);
        else if (status == EXIT_DONE)
            status = add_matches(nodes = nodes ? nodes : ask_nodes(ask), name, names);
    }
    json_decref(nodes);
    pack_release(&typed);
    return names->failed && error_no_memory(&error) < 0 ? command_failed(&error) : status;
}

json_t *ask_select_nodes(const struct ask *ask, json_t *rows, const char *key, const char *hosts)
{
    struct pack names = {0};
    json_t *selected = NULL;
    struct error error;

    if (host_list_expand(hosts, &names, &error) < 0)
        command_misused(ask->command, "%s", error.text);
    else if (rows)
        selected = json_array();
    for (size_t i = 0; selected && i < json_array_size(rows); i++)
        if (host_list_has(string_list_of(&names), json_get_text(json_array_get(rows, i), key)))
            json_append(&selected, json_incref(json_array_get(rows, i)));
    json_decref(rows);
    pack_release(&names);
    return selected;
}

long ask_slots(struct ask *ask)
{
    json_t *nodes = ask_nodes(ask);
    long slots = nodes ? 0 : -1;

    for (size_t i = 0; i < json_array_size(nodes); i++) {
        const json_t *node = json_array_get(nodes, i);

        if (strcmp(json_get_text(node, "state"), "up") == 0)
            slots += (long)json_integer_value(json_object_get(node, "slots"));
    }
    json_decref(nodes);
    return slots;
}
