/* gstat: lists a gmond's hosts by load. Scripts parse its output, which is therefore Ganglia's. */
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/log.h"
#include "base/parse.h"
#include "tools/roll.h"

enum { EXIT_NO_ANSWER = 255 };

static const char HELP[] =
    "Usage: gstat [OPTION...]\n"
    "Lists the hosts that a gmond knows, the least loaded first.\n"
    "\n"
    "  -a, --all              all hosts that are up, not only those with gexec = yes\n"
    "  -d, --dead             the hosts that have been silent for a minute\n"
    "  -m, --mpifile          print HOST:CPUS lines\n"
    "  -1, --single_line      one line a host\n"
    "  -l, --list             no headings\n"
    "  -n, --numeric          addresses in place of names\n"
    "  -i, --gmond_ip=HOST    whom to ask [localhost]\n"
    "  -p, --gmond_port=PORT  [8649]\n"
    "  -h, --help\n"
    "  -V, --version\n";

static const struct option OPTIONS[] = {
    {"all", no_argument, NULL, 'a'},
    {"dead", no_argument, NULL, 'd'},
    {"mpifile", no_argument, NULL, 'm'},
    {"single_line", no_argument, NULL, '1'},
    {"list", no_argument, NULL, 'l'},
    {"numeric", no_argument, NULL, 'n'},
    {"gmond_ip", required_argument, NULL, 'i'},
    {"gmond_port", required_argument, NULL, 'p'},
    {"help", no_argument, NULL, 'h'},
    {"version", no_argument, NULL, 'V'},
    {0},
};

/* The values of the options, by their letters. */
struct call {
    const char *given[128];
};

static bool is_listed(const struct call *call, const struct roll_host *host)
{
    return !host->dead && (host->gexec || call->given['a']);
}

static const char *name_of(const struct call *call, const struct roll_host *host)
{
    return call->given['n'] ? host->address : host->name;
}

static const char *date_of(time_t when)
{
    static char text[32];

    return ctime_r(&when, text);
}

static void print_totals(const struct roll *roll)
{
    size_t dead = 0, gexec = 0;

    for (size_t i = 0; i < roll->hosts.count; i++) {
        dead += roll->hosts.items[i].dead;
        gexec += !roll->hosts.items[i].dead && roll->hosts.items[i].gexec;
    }
    printf("CLUSTER INFORMATION\n"
           "       Name: %s\n"
           "      Hosts: %zu\n"
           "Gexec Hosts: %zu\n"
           " Dead Hosts: %zu\n"
           "  Localtime: %s\n",
           roll->cluster ? roll->cluster : "", roll->hosts.count - dead, gexec, dead,
           date_of(roll->localtime));
}

static void print_dead(const struct call *call, const struct roll *roll)
{
    bool headings = !call->given['l'];
    size_t printed = 0;

    if (headings)
        puts("DEAD CLUSTER HOSTS");
    ARRAY_EACH (host, &roll->hosts) {
        if (!host->dead)
            continue;
        if (printed++ == 0 && headings)
            printf("%32s   Last Reported\n", "Hostname");
        printf("%32s   %s", host->name, date_of(host->reported));
    }
    if (printed == 0)
        puts("There are no hosts down at this time");
}

static void print_living(const struct call *call, const struct roll *roll)
{
    size_t printed = 0;

    for (size_t i = 0; i < roll->hosts.count; i++) {
        const struct roll_host *host = &roll->hosts.items[i];
        const double *figures = host->figures;

        if (!is_listed(call, host))
            continue;
        if (printed++ == 0 && !call->given['l'])
            puts("CLUSTER HOSTS\n"
                 "Hostname                     LOAD                       CPU              Gexec\n"
                 " CPUs (Procs/Total) [     1,     5, 15min] [  User,  Nice, System, Idle, Wio]\n");
        printf("%s%c", name_of(call, host), call->given['1'] ? ' ' : '\n');
        printf(" %4.0f (%5.0f/%5.0f) [%6.2f,%6.2f,%6.2f] [%6.1f,%6.1f,%6.1f,%6.1f,%6.1f] %s\n",
               figures[CPU_NUM], figures[PROC_RUN], figures[PROC_TOTAL], figures[LOAD_ONE],
               figures[LOAD_FIVE], figures[LOAD_FIFTEEN], figures[CPU_USER], figures[CPU_NICE],
               figures[CPU_SYSTEM], figures[CPU_IDLE], figures[CPU_WIO],
               host->gexec ? "ON" : "OFF");
    }
    if (printed == 0)
        printf("There are no hosts %s at this time\n", call->given['a'] ? "up" : "running gexec");
}

static void print(const struct call *call, const struct roll *roll)
{
    if (call->given['m']) {
        for (size_t i = 0; i < roll->hosts.count; i++) {
            if (is_listed(call, &roll->hosts.items[i]))
                printf("%s:%.0f\n", name_of(call, &roll->hosts.items[i]),
                       roll->hosts.items[i].figures[CPU_NUM]);
        }
        return;
    }
    if (!call->given['l'])
        print_totals(roll);
    if (call->given['d'])
        print_dead(call, roll);
    else
        print_living(call, roll);
}

int main(int argc, char **argv)
{
    struct call call = {{['i'] = "localhost", ['p'] = "8649"}};
    struct roll roll = {0};
    struct error error;
    long long port;

    log_open("gstat");
    for (int letter; (letter = getopt_long(argc, argv, "adm1lni:p:hV", OPTIONS, NULL)) != -1;)
        call.given[letter] = optarg ? optarg : "";
    if (call.given['?'])
        return EXIT_FAILURE;
    if (call.given['h'] || call.given['V'])
        return fputs(call.given['h'] ? HELP : "gstat " VAGUS_VERSION " (Vagus)\n", stdout) < 0;
    if (parse_integer(call.given['p'], 1, UINT16_MAX, &port, &error) < 0) {
        log_error("--gmond_port: %s", error.text);
        return EXIT_FAILURE;
    }

    int status = roll_fetch(call.given['i'], port, &roll, &error);
    if (status == 0)
        print(&call, &roll);
    else
        log_error("%s port %lld: %s", call.given['i'], port, error.text);
    roll_release(&roll);
    if (status < 0)
        return EXIT_NO_ANSWER;
    return fflush(stdout) == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
