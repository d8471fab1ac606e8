/* vagus modify: changes jobs that are in the queue. */
#include "base/json.h"
#include "request/options.h"

extern const struct command command_modify;

enum { OPTION_ANYWHERE = 512 };

static const struct option options[] = {
    ASK_DIR_OPTION,
    {"priority", required_argument, NULL, REQUEST_PRIORITY},
    {"begin", required_argument, NULL, REQUEST_BEGIN},
    {"timeout", required_argument, NULL, REQUEST_TIMEOUT},
    {"time", required_argument, NULL, REQUEST_TIME},
    {"cpu-time", required_argument, NULL, REQUEST_CPU_TIME},
    {"mem", required_argument, NULL, REQUEST_MEM},
    {"cpus", required_argument, NULL, REQUEST_CPUS},
    {"jobs", required_argument, NULL, 'j'},
    {"retries", required_argument, NULL, REQUEST_RETRIES},
    {"nodes", required_argument, NULL, REQUEST_NODES},
    {"exclude", required_argument, NULL, REQUEST_EXCLUDE},
    {"require", required_argument, NULL, REQUEST_REQUIRE},
    {"anywhere", no_argument, NULL, OPTION_ANYWHERE},
    {0},
};

static void set_list(json_t *query, const char *key, const struct pack *texts, bool even_if_empty)
{
    json_t *list = json_array();

    STRING_LIST_EACH (text, string_list_of(texts))
        json_append(&list, json_of_text(text));
    if (texts->size > 0 || even_if_empty)
        json_object_set(query, key, list);
    json_decref(list);
}

static void set_change(json_t *query, int option, const struct job_request *request)
{
    const Pb__JobSpec *spec = &request->spec;
    const struct {
        int option;
        const char *key;
        double value;
    } numbers[] = {{REQUEST_PRIORITY, "priority", spec->priority},
                   {REQUEST_BEGIN, "begin", spec->begin},
                   {REQUEST_TIMEOUT, "timeout", spec->timeout},
                   {REQUEST_TIME, "timeout", spec->timeout},
                   {REQUEST_CPU_TIME, "cpu_time", spec->cpu_time},
                   {REQUEST_MEM, "memory", (double)spec->memory},
                   {REQUEST_CPUS, "cpus", spec->cpus},
                   {'j', "most_running", spec->most_running},
                   {REQUEST_RETRIES, "retries", spec->retries}};

    for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++)
        if (numbers[i].option == option)
            json_object_set_new(query, numbers[i].key, json_of_number(numbers[i].value));
    set_list(query, "only_nodes", &request->nodes, option == OPTION_ANYWHERE);
    set_list(query, "excluded", &request->excluded, option == OPTION_ANYWHERE);
    set_list(query, "requirements", &request->requirements, option == OPTION_ANYWHERE);
}

static int modify(struct job_request *request, json_t *query, int argc, char **argv)
{
    struct ask ask = {.command = &command_modify};
    struct error error;

    for (int option; (option = ask_next_option(&ask, argc, argv, "j:", options)) >= 0;) {
        if (request_read_option(request, option, optarg, &error) < 0)
            return command_misused(&command_modify, "%s", error.text);
        set_change(query, option, request);
    }
    if (optind == argc || json_object_size(query) == 1)
        return command_misused(&command_modify, "name a job, and what to change");
    if (request_scale_to_cluster(request, &ask) < 0)
        return EXIT_CANNOT_RUN;
    if (request->at_once.relative)
        set_change(query, 'j', request);
    return ask_about_each(&ask, json_incref(query), argc, argv, false, NULL);
}

static int run(int argc, char **argv)
{
    struct job_request request = {0};
    json_t *query = json_pack("{s:s}", "op", "modify");
    int status = modify(&request, query, argc, argv);

    json_decref(query);
    request_release(&request);
    return status;
}

const struct command command_modify = {
    .name = "modify",
    .topic = TOPIC_JOBS,
    .summary = "change the priority, limits or nodes of jobs",
    .help = "Usage: vagus modify OPTION... JOB...\n"
            "Changes jobs that have not ended. A new --timeout holds for running tasks too; the\n"
            "rest is for those that start from now on. A list replaces the job's own, and 0 lifts\n"
            "a limit.\n"
            "\n"
            "  --priority N          among your own jobs, higher goes first\n"
            "  --begin TIME          start no task sooner, such as now, +2h or 16:00\n"
            "  --timeout TIME        end a task this long after its start\n"
            "  --cpu-time TIME       end a task that has used this much CPU time\n"
            "  --mem SIZE            memory for each task\n"
            "  --cpus N              slots for each task; only while none runs\n"
            "  -j, --jobs N          at most N tasks at a time\n"
            "  --retries N           try a failed task up to N more times\n" NODES_HELP REQUIRE_HELP
            "  --anywhere            drop the job's --nodes, --weights, --exclude and "
            "--require\n" ASK_DIR_HELP,
    .run = run,
};
