/* What `gmetad --check` prints. */
#include "config/config.h"

#include <string.h>
#include <utlist.h>

#include "base/subprocess.h"

static void explain_endpoint(const struct endpoint *endpoint, FILE *out)
{
    char text[ADDRESS_TEXT_SIZE];
    struct address address;
    struct error error;

    if (address_parse(endpoint->host, endpoint->port, &address, NULL) == 0)
        fputs(address_text(&address, text), out);
    else if (address_resolve(endpoint->host, endpoint->port, AF_UNSPEC, &address, 1, &error) > 0)
        fprintf(out, "%s (%s)", endpoint->host, address_text(&address, text));
    else
        fprintf(out, "%s:%u (%s)", endpoint->host, endpoint->port, error.text);
}

static void explain_names(const char *heading, const struct names *names, FILE *out)
{
    fputs(heading, out);
    for (size_t i = 0; i < names->count; i++)
        fprintf(out, " %s", names->items[i]);
    fputc('\n', out);
}

static void explain_input(const struct config *config, FILE *out)
{
    const struct source_config *source;
    const struct channel_config *channel;

    DL_FOREACH (config->sources, source) {
        fprintf(out, "polls \"%s\" every %u s at ", source->label, source->step);
        for (size_t i = 0; i < source->host_count; i++) {
            fputs(i > 0 ? ", else " : "", out);
            explain_endpoint(&source->hosts[i], out);
        }
        fputc('\n', out);
    }
    DL_FOREACH (config->channels, channel) {
        fprintf(out, "hears \"%s\" at ", channel->cluster);
        explain_endpoint(&channel->endpoint, out);
        if (channel->interface)
            fprintf(out, " on %s", channel->interface);
        fprintf(out, ", and samples it every %u s\n", channel->step);
    }
    for (const struct expectation *each = config->expectations; each; each = each->next)
        fprintf(out, "expects %zu hosts in \"%s\"\n", string_list_count(each->hosts),
                each->cluster);
    if (config->channels && config->host_dmax > 0)
        fprintf(out, "forgets a host that it has not heard for %u s\n", config->host_dmax);
}

/* A port after the server's name overrides carbon_port. */
static void explain_carbon(const struct carbon_config *carbon, FILE *out)
{
    struct endpoint endpoint;

    if (!carbon->server ||
        endpoint_parse(carbon->server, (uint16_t)carbon->port, &endpoint, NULL) < 0)
        return;
    fputs("exports to Carbon at ", out);
    explain_endpoint(&endpoint, out);
    fprintf(out, ", by %s\n", carbon->uses_udp ? "UDP" : "TCP");
}

static void explain_output(const struct config *config, FILE *out)
{
    if (config->write_rrds) {
        fprintf(out, "writes RRDs in %s, at most %g s behind its journal in %s\n",
                config->rrd_rootdir, config->max_write_delay > 0 ? config->max_write_delay : 1800,
                config->journal_dir);
        explain_names(config->keep_maxima ? "gives new RRDs maxima and" : "gives new RRDs",
                      &config->rras, out);
    } else {
        fputs("writes no RRDs\n", out);
    }
    explain_carbon(&config->carbon, out);
    if (config->xml_port != CONFIG_PORT_OFF)
        fprintf(out, "dumps XML at %s, port %d\n", config->xml_listen, config->xml_port);
    if (config->interactive_port != CONFIG_PORT_OFF)
        fprintf(out, "answers queries at %s, port %d\n", config->xml_listen,
                config->interactive_port);
    if (config->all_trusted)
        fputs("trusts everyone\n", out);
    else
        explain_names("trusts loopback", &config->trusted_hosts, out);
    if (config->http_listen)
        fprintf(out, "serves the dashboard at %s\n", config->http_listen);
}

/* Checks that the program exists. Otherwise nobody would notice until the first alert. */
static void explain_program(enum receiver_kind kind, FILE *out)
{
    const char *program = kind == RECEIVER_MAIL ? "sendmail" : "curl";
    struct pack words = {0};

    string_list_add_all(&words, "sh", "-c", "PATH=$PATH:/usr/sbin command -v $0", program, NULL);

    struct subprocess search = {.words = string_list_of(&words)};
    if (kind != RECEIVER_COMMAND && subprocess_succeed(&search, NULL) < 0)
        fprintf(out, "  but cannot, since %s is not installed\n", program);
    subprocess_release(&search);
    pack_release(&words);
}

static void explain_alerts(const struct config *config, FILE *out)
{
    const struct alert_config *alert;
    const struct receiver_config *receiver;

    DL_FOREACH (config->alerts, alert) {
        const struct condition *condition = &alert->condition;

        fprintf(out, "alerts \"%s\" on %s%s%s%s\n", alert->name, alert->text,
                alert->drains ? ", drains" : "", alert->command ? ", and runs " : "",
                alert->command ? alert->command : "");
        if (condition->term_count == 1 && strpbrk(condition->terms[0].selector->name, " \t"))
            fprintf(out, "  where \"%s\" is the name of one metric\n",
                    condition->terms[0].selector->name);
    }
    DL_FOREACH (config->receivers, receiver) {
        fprintf(out, "notifies by %s (number %u): %s", receiver_kind_name(receiver->kind),
                receiver->number, receiver->target);
        explain_names(receiver->alerts.count > 0 ? ", of" : "", &receiver->alerts, out);
        explain_program(receiver->kind, out);
    }
}

void config_explain(const struct config *config, FILE *out)
{
    fprintf(out, "is the grid \"%s\" at %s\n", config->grid_name, config->authority);
    explain_input(config, out);
    if (config->slurm.followed)
        fprintf(out, "asks Slurm for its jobs every %g s, and keeps them for %g days in %s\n",
                config->slurm.interval, config->slurm.keep_seconds / 86400, config->journal_dir);
    explain_output(config, out);
    explain_alerts(config, out);
    if (config->setuid)
        fprintf(out, "runs as %s if root starts it\n", config->setuid_username);
}
