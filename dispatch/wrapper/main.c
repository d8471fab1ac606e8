/* The worker writes its command line, in dispatch/worker/wrapping.c:
 *
 *     vagus-wrapper [OPTION...] -- [PROGRAM WORD...] SHELL WORD... */
#include <getopt.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/exit.h"
#include "base/log.h"
#include "control/control.h"
#include "wrapper/wrapper.h"

static const struct option OPTIONS[] = {
    {"input", required_argument, NULL, 'i'},
    {"return", required_argument, NULL, 'r'},
    {"set", required_argument, NULL, 's'},
    {"output", required_argument, NULL, 'o'},
    {"error", required_argument, NULL, 'e'},
    {"private", required_argument, NULL, 'p'},
    {"staged-at", required_argument, NULL, 'S'},
    {"cleanup", no_argument, NULL, 'c'},
    {"append", no_argument, NULL, 'a'},
    {"stdin", no_argument, NULL, '0'},
    {"hang-up", no_argument, NULL, 'h'},
    {"rows", required_argument, NULL, 'R'},
    {"columns", required_argument, NULL, 'C'},
    {"ignore", required_argument, NULL, 'I'},
    {"rank-cpus", required_argument, NULL, 'k'},
    {"direct", required_argument, NULL, 'd'},
    {0},
};

static int read_option(struct wrapper *wrapper, int option, long *direct_words)
{
    long number = optarg ? strtol(optarg, NULL, 10) : 0;

    switch (option) {
    case 'i':
        string_list_add(&wrapper->inputs, optarg);
        break;
    case 'r':
        string_list_add(&wrapper->returns, optarg);
        break;
    case 's':
        string_list_add(&wrapper->variables, optarg);
        break;
    case 'o':
    case 'e':
        wrapper->stream_paths[option == 'o' ? STREAM_OUTPUT : STREAM_ERRORS] = optarg;
        break;
    case 'p':
        wrapper->private_folder = optarg;
        break;
    case 'S':
        wrapper->copies = true;
        wrapper->staged_at = number;
        break;
    case 'c':
        wrapper->cleans_up = true;
        break;
    case 'a':
        wrapper->appends = true;
        break;
    case '0':
        wrapper->reads_input = true;
        break;
    case 'h':
        wrapper->hangs_up = true;
        break;
    case 'R':
        wrapper->has_terminal = true;
        wrapper->rows = (unsigned short)number;
        break;
    case 'C':
        wrapper->columns = (unsigned short)number;
        break;
    case 'I':
        wrapper->ignored_signal = (int)number;
        break;
    case 'k':
        wrapper->rank_cpus = (unsigned long)number;
        break;
    case 'd':
        *direct_words = number;
        break;
    default:
        return -1;
    }
    return wrapper->inputs.failed || wrapper->returns.failed || wrapper->variables.failed ? -1 : 0;
}

static int read_call(struct wrapper *wrapper, int argc, char **argv)
{
    long direct_words = 0;

    for (int option; (option = getopt_long(argc, argv, "+", OPTIONS, NULL)) >= 0;)
        if (read_option(wrapper, option, &direct_words) < 0)
            return -1;
    if (optind < 2 || direct_words < 0 || optind + direct_words >= argc)
        return -1;
    wrapper->shell = argv + optind + direct_words;

    /* They move over the "--", to make room for their NULL. */
    if (direct_words > 0) {
        wrapper->direct = memmove(argv + optind - 1, argv + optind, direct_words * sizeof *argv);
        wrapper->direct[direct_words] = NULL;
    }
    return 0;
}

/* Returns how to end, as from wait(2). */
static int wrap(struct wrapper *wrapper)
{
    const int trouble = W_EXITCODE(EXIT_TROUBLE, 0);
    struct error error;
    int status = -1;

    if (sandbox_enter(wrapper, &error) < 0 || fetch_inputs(wrapper, &error) < 0 ||
        places_set_variables(wrapper, &error) < 0 || (status = command_run(wrapper, &error)) < 0 ||
        returns_send(wrapper, &error) < 0) {
        log_error("on %s: %s", getenv("VAGUS_NODE"), error.text);
        return status > 0 ? status : trouble;
    }
    return status;
}

int main(int argc, char **argv)
{
    static struct wrapper wrapper = {.channel.connection.socket = -1};

    log_open("vagus");
    if (read_call(&wrapper, argc, argv) < 0) {
        log_error("vagus-wrapper is run by vagus-worker");
        return EXIT_TROUBLE;
    }

    int status = wrap(&wrapper);
    sandbox_leave(&wrapper);
    return exit_as(status);
}
