#include "control/request/request.h"

#include <errno.h>
#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/host_list.h"
#include "base/parse.h"
#include "base/when.h"
#include "control/ranks/protocol.h"
#include "control/request/halt.h"
#include "control/request/notify.h"
#include "control/request/parts.h"
#include "control/template/template.h"

enum { MOST_CPUS = 4096 };

typedef int item_reader(struct pack *list, const char *item, struct error *error);

void request_release(struct job_request *request)
{
    pack_release(&request->command);
    pack_release(&request->script);
    pack_release(&request->environment);
    pack_release(&request->weights);
    pack_release(&request->nodes);
    pack_release(&request->excluded);
    pack_release(&request->requirements);
    pack_release(&request->resources);
    for (int on = 0; on < AFTER_KINDS; on++)
        pack_release(&request->after[on]);
    pack_release(&request->inputs);
    pack_release(&request->returns);
    pack_release(&request->added_variables);
    pack_release(&request->task_variables);
    feed_release(&request->feed);
    arena_release(&request->lists);
    stage_release(&request->stage);
}

static int add_amount(struct pack *list, const char *item, struct error *error)
{
    char name[JOB_MAX_NAME];
    double amount;

    string_list_add(list, item);
    return job_parse_amount(item, name, &amount, error);
}

static int add_resource(struct pack *list, const char *item, struct error *error)
{
    const char *equals = strchr(item, '=');
    long long count;

    if (equals)
        return parse_integer(equals + 1, 1, INT32_MAX, &count, error) < 0
                   ? -1
                   : add_amount(list, item, error);
    pack_text(list, item);
    string_list_add(list, "=1");
    return 0;
}

static int add_job(struct pack *list, const char *item, struct error *error)
{
    long long job;

    string_list_add(list, item);
    if (parse_integer(item, 1, LLONG_MAX, &job, NULL) < 0)
        return error_set(error, EINVAL, "\"%s\" is not a job's number", item);
    return 0;
}

/* An empty list is refused: `--after "$job"` with an empty variable must not mean "at once". */
static int read_list(struct pack *list, const char *value, item_reader *add, struct error *error)
{
    char *copy = strdup(value), *rest;
    size_t before = list->size;
    int status = 0;

    if (!copy)
        return error_no_memory(error);
    for (char *item = strtok_r(copy, ", \n", &rest); item && status == 0;
         item = strtok_r(NULL, ", \n", &rest))
        status = add(list, item, error);
    free(copy);
    if (list->failed)
        return error_no_memory(error);
    return status == 0 && list->size == before ? error_set(error, EINVAL, "the list is empty")
                                               : status;
}

static int read_weights(struct pack *weights, const char *value, struct error *error)
{
    struct pack items = {0};
    int status = host_list_expand(value, &items, error);

    STRING_LIST_EACH (item, string_list_of(&items))
        if (status == 0)
            status = add_amount(weights, item, error);
    pack_release(&items);
    return weights->failed ? error_no_memory(error) : status;
}

static int read_count(const char *value, long long lowest, long long highest, uint32_t *count,
                      struct error *error)
{
    long long number;

    if (parse_integer(value, lowest, highest, &number, error) < 0)
        return -1;
    *count = (uint32_t)number;
    return 0;
}

static int read_at_once(struct job_request *request, const char *value, struct error *error)
{
    char *end;
    double percent = strtod(value, &end);
    bool is_share = strcmp(end, "%") == 0 && percent > 0 && percent <= 1e6;

    request->at_once.relative = is_share || value[0] == '+' || value[0] == '-';
    request->at_once.share = is_share ? percent / 100 : 1;
    request->at_once.more = 0;
    if (is_share)
        return 0;
    if (request->at_once.relative)
        return parse_integer(value, -JOB_MAX_TASKS, JOB_MAX_TASKS, &request->at_once.more, error);
    return read_count(value, 0, JOB_MAX_TASKS, &request->spec.most_running, error);
}

void request_scale(struct job_request *request, uint32_t slots)
{
    double most = slots * request->at_once.share + (double)request->at_once.more;

    if (request->at_once.relative)
        request->spec.most_running = (uint32_t)fmin(fmax(most, 1), JOB_MAX_TASKS);
}

static int read_priority(Pb__JobSpec *spec, const char *value, struct error *error)
{
    long long priority;

    if (parse_integer(value, -JOB_MAX_PRIORITY, JOB_MAX_PRIORITY, &priority, error) < 0)
        return -1;
    spec->priority = (int32_t)priority;
    return 0;
}

/* To Slurm a bare number is MiB. No task could run in so few bytes. */
static int read_memory(const char *value, uint64_t *bytes, struct error *error)
{
    enum { LEAST_BARE = 4 << 20 };
    double bare;

    if (parse_real(value, &bare, NULL) == 0 && bare > 0 && bare < LEAST_BARE)
        return error_set(error, EINVAL, "\"%s\" would be bytes; give a unit, as in %sM", value,
                         value);
    return parse_size(value, bytes, error);
}

static int read_policy(Pb__JobSpec *spec, const char *value, struct error *error)
{
    static const char *const policies[] = {"adaptive", "wrr", "pull", "static"};

    for (size_t i = 0; i < sizeof policies / sizeof *policies; i++) {
        if (strcasecmp(value, policies[i]) == 0) {
            spec->policy = policies[i];
            return 0;
        }
    }
    return error_set(error, EINVAL, "\"%s\" is not adaptive, wrr, pull or static", value);
}

static int read_warning(Pb__JobSpec *spec, const char *value, struct error *error)
{
    const char *at = strchr(value, '@');
    char name[32];

    if (!at)
        return error_set(error, EINVAL, "\"%s\" is not of the form SIGNAL@TIME, such as USR1@60",
                         value);
    snprintf(name, sizeof name, "%.*s", (int)(at - value), value);

    int number = parse_signal(name);
    if (number == 0 || number == SIGKILL || number == SIGSTOP)
        return error_set(error, EINVAL, "\"%s\" is not a signal that a task can catch", name);
    spec->warning_signal = (uint32_t)number;
    return parse_duration(at + 1, &spec->warning_seconds, error);
}

/* In a JobSpec 0 is the default, so no grace at all is sent as a millisecond. */
static int read_grace(Pb__JobSpec *spec, const char *value, struct error *error)
{
    if (parse_duration(value, &spec->grace, error) < 0)
        return -1;
    spec->grace = fmax(spec->grace, 0.001);
    return 0;
}

static int blame(const char *flag, int status, struct error *error)
{
    return status < 0 ? error_prefix(error, "%s: ", flag) : 1;
}

static int read_begin(Pb__JobSpec *spec, const char *value, struct error *error)
{
    double now = clock_wall(), time;

    if (when_parse_coming(value, now, &time, error) < 0)
        return -1;
    spec->begin = time > now ? (uint32_t)ceil(time) : 0;
    return 0;
}

static int read_text(const char **text, const char *value, struct error *error)
{
    *text = value;
    return value[0] ? 0 : error_set(error, EINVAL, "it is empty");
}

static bool is_dependency(int option)
{
    return option >= REQUEST_AFTER && option < REQUEST_AFTER + AFTER_KINDS;
}

static int read_queue_option(struct job_request *request, int option, const char *value,
                             struct error *error)
{
    static const char *const after_flags[] = {"--after", "--after-any", "--after-failure",
                                              "--after-each"};

    if (is_dependency(option))
        return blame(after_flags[option - REQUEST_AFTER],
                     read_list(&request->after[option - REQUEST_AFTER], value, add_job, error),
                     error);
    switch (option) {
    case REQUEST_BEGIN:
        return blame("--begin", read_begin(&request->spec, value, error), error);
    case REQUEST_NOTIFY:
        return blame("--notify", read_text(&request->notify.mail, value, error), error);
    case REQUEST_NOTIFY_COMMAND:
        return blame("--notify-command", read_text(&request->notify.command, value, error), error);
    case REQUEST_NOTIFY_ON:
        return blame("--notify-on", notify_parse_events(value, &request->notify.on, error), error);
    case REQUEST_EXCLUSIVE:
        request->spec.flags |= JOB_EXCLUSIVE;
        return 1;
    case REQUEST_HOLD:
        request->spec.flags |= JOB_HELD;
        return 1;
    default:
        return 0;
    }
}

static int read_scheduling_option(struct job_request *request, int option, const char *value,
                                  struct error *error)
{
    Pb__JobSpec *spec = &request->spec;

    switch (option) {
    case 'j':
    case 'P':
        return blame("-j", read_at_once(request, value, error), error);
    case REQUEST_POLICY:
        return blame("--policy", read_policy(spec, value, error), error);
    case REQUEST_WEIGHTS:
        return blame("--weights", read_weights(&request->weights, value, error), error);
    case REQUEST_CPUS:
        return blame("--cpus", read_count(value, 1, MOST_CPUS, &spec->cpus, error), error);
    case REQUEST_MEM:
        return blame("--mem", read_memory(value, &spec->memory, error), error);
    case REQUEST_USE:
        return blame("--use", read_list(&request->resources, value, add_resource, error), error);
    case REQUEST_RETRIES:
        return blame("--retries", read_count(value, 0, JOB_MAX_RETRIES, &spec->retries, error),
                     error);
    case REQUEST_HALT:
        return blame("--halt", halt_parse(value, spec, error), error);
    case REQUEST_PRIORITY:
        return blame("--priority", read_priority(spec, value, error), error);
    case REQUEST_REQUIRE:
        string_list_add(&request->requirements, value);
        return 1;
    case REQUEST_AUTO:
        spec->flags |= JOB_AUTO;
        return 1;
    case REQUEST_NET:
        spec->flags |= JOB_NET;
        return 1;
    case REQUEST_SPECULATE:
        spec->flags |= JOB_SPECULATE;
        return 1;
    case REQUEST_NO_RERUN:
        spec->flags |= JOB_NO_RERUN;
        return 1;
    default:
        return read_queue_option(request, option, value, error);
    }
}

int request_read_option(struct job_request *request, int option, const char *value,
                        struct error *error)
{
    switch (option) {
    case 'q':
        request->quote = true;
        return 1;
    case REQUEST_DIR:
        request->dir = value;
        return 1;
    case REQUEST_NAME:
        request->spec.name = value;
        return 1;
    case REQUEST_WORKDIR:
        request->workdir =
            strcmp(value, "...") == 0 ? NULL : value; /* GNU parallel's private one */
        request->spec.folder_mark = request->spec.parent_mark = 0;
        return 1;
    case REQUEST_STAGE:
        return stage_add(&request->stage, value, error) < 0 ? -1 : 1;
    case REQUEST_NODES:
        return blame("--nodes", host_list_expand(value, &request->nodes, error), error);
    case REQUEST_EXCLUDE:
        return blame("--exclude", host_list_expand(value, &request->excluded, error), error);
    case REQUEST_TIMEOUT:
        return blame("--timeout", parse_duration(value, &request->spec.timeout, error), error);
    case REQUEST_TIME:
        return blame("--time", parse_duration_with_unit(value, &request->spec.timeout, error),
                     error);
    case REQUEST_EXPORT:
        request->exports = value;
        return 1;
    case REQUEST_RANKS:
        return blame("-n", read_count(value, 1, RANKS_MOST_AT_ONCE, &request->ranks, error), error);
    case REQUEST_RANKS_PER_NODE:
        return blame("--ranks-per-node",
                     read_count(value, 1, RANKS_MOST_AT_ONCE, &request->spec.ranks_per_node, error),
                     error);
    case REQUEST_SIGNAL:
        return blame("--signal", read_warning(&request->spec, value, error), error);
    case REQUEST_GRACE:
        return blame("--grace", read_grace(&request->spec, value, error), error);
    case REQUEST_CPU_TIME:
        return blame("--cpu-time", parse_duration(value, &request->spec.cpu_time, error), error);
    default:
        return option >= REQUEST_TRANSFER_FILE && option <= REQUEST_ERROR
                   ? task_io_read_option(request, option, value, error)
                   : read_scheduling_option(request, option, value, error);
    }
}

void request_clear_list(struct job_request *request, int option)
{
    if (option == REQUEST_NODES)
        pack_reset(&request->nodes);
    else if (option == REQUEST_EXCLUDE)
        pack_reset(&request->excluded);
    else if (option == REQUEST_WEIGHTS)
        pack_reset(&request->weights);
    else if (option == REQUEST_USE)
        pack_reset(&request->resources);
    else if (is_dependency(option))
        pack_reset(&request->after[option - REQUEST_AFTER]);
}

/* Whether it has a hold, a time to begin, or jobs to come after. */
static bool waits(const struct job_request *request)
{
    for (int on = 0; on < AFTER_KINDS; on++)
        if (request->after[on].size > 0)
            return true;
    return request->spec.flags & JOB_HELD || request->spec.begin > 0;
}

bool request_has_terms(const struct job_request *request)
{
    const Pb__JobSpec *spec = &request->spec;

    return spec->timeout > 0 || spec->cpu_time > 0 || spec->grace > 0 || spec->cpus > 0 ||
           spec->memory > 0 || spec->within_job > 0 || request->nodes.size > 0 ||
           request->excluded.size > 0 || request->resources.size > 0 ||
           request->requirements.size > 0 || request->exports || request->io.output ||
           request->io.errors || waits(request);
}

int request_check_local(const struct job_request *request, struct error *error)
{
    Pb__Notify notify = request->notify;

    if (request->spec.flags & JOB_HELD)
        return error_set(error, EINVAL, "--hold needs a cluster, or nobody could release the job");
    if (notify_finish(&notify))
        return error_set(error, EINVAL, "notifications need a cluster");
    return 0;
}

void request_set_command(struct job_request *request, char *const *words, int count)
{
    for (int i = 0; i < count; i++) {
        if (i > 0)
            pack_u8(&request->command, ' ');
        if (request->quote)
            template_quote(&request->command, words[i]);
        else
            pack_text(&request->command, words[i]);
    }
    pack_u8(&request->command, '\0');
    request->spec.command = request->command.failed ? "" : (const char *)request->command.data;
}
