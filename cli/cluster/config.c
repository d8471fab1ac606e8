#include "cluster/config.h"

#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/parse.h"
#include "control/state_folder.h"

enum { LARGEST_ADDITION = 1 << 20 };

struct draft {
    const char *name; /* such as "gmond.conf" */
    FILE *out;
    char *text;
    size_t size;
};

static int begin(struct draft *draft, const char *name, struct error *error)
{
    *draft = (struct draft){.name = name};
    draft->out = open_memstream(&draft->text, &draft->size);
    if (!draft->out)
        return error_no_memory(error);
    fprintf(draft->out,
            "# Written anew at each start. Put settings of your own in %s.d/NAME.conf, in the\n"
            "# state folder.\n",
            name);
    return 0;
}

static int is_addition(const struct dirent *entry)
{
    return fnmatch("*.conf", entry->d_name, FNM_PERIOD) == 0;
}

static int append_file(struct draft *draft, const char *folder, const char *name,
                       struct error *error)
{
    struct pack content = {0};
    char path[PATH_MAX];
    int result = -1;

    if (file_path(path, error, "%s/%s", folder, name) == 0 &&
        (result = file_read(path, LARGEST_ADDITION, &content, error)) == 0) {
        size_t skipped = parse_mark_size((char *)content.data);

        fprintf(draft->out, "\n# From %s.d/%.*s\n", draft->name, (int)strcspn(name, "\n"), name);
        fwrite(content.data + skipped, 1, content.size - skipped, draft->out);
        fputc('\n', draft->out);
    }
    pack_release(&content);
    return result;
}

static int append_additions(struct draft *draft, const char *state, struct error *error)
{
    char folder[PATH_MAX];
    struct dirent **entries;
    int result = 0;

    if (file_path(folder, error, "%s/%s.d", state, draft->name) < 0)
        return -1;

    int count = scandir(folder, &entries, is_addition, alphasort);
    if (count < 0)
        return errno == ENOENT ? 0 : error_system(error, "cannot read the folder %s", folder);
    for (int i = 0; i < count; i++) {
        if (result == 0)
            result = append_file(draft, folder, entries[i]->d_name, error);
        free(entries[i]);
    }
    free(entries);
    return result;
}

/* With a NULL `state`, nothing is added. */
static int finish(struct draft *draft, const char *state, const char *path, struct error *error)
{
    int result = state ? append_additions(draft, state, error) : 0;

    if (fclose(draft->out) != 0 && result == 0)
        result = error_no_memory(error);
    if (result == 0)
        result = file_replace(path, draft->text, draft->size, 0644, error);
    free(draft->text);
    return result;
}

static void put_escaped(FILE *out, const char *text, char quote)
{
    for (; *text; text++) {
        if (*text == quote || *text == '\\')
            fputc('\\', out);
        fputc(*text, out);
    }
}

static void put_setting(FILE *out, const char *start, const char *value, char quote)
{
    fprintf(out, "%s %c", start, quote);
    put_escaped(out, value, quote);
    fprintf(out, "%c\n", quote);
}

static void put_send_channel(FILE *out, const struct address *address, const char *interface)
{
    char host[ADDRESS_TEXT_SIZE];

    fprintf(out, "udp_send_channel {\n  %s = \"%s\"\n  port = %u\n",
            address_is_multicast(address) ? "mcast_join" : "host", address_host_text(address, host),
            address_port(address));
    if (address_is_multicast(address) && interface[0])
        put_setting(out, "  mcast_if =", interface, '\'');
    fputs("}\n", out);
}

int config_write_gmond(const char *path, const struct node *node, const struct address *tunnel,
                       struct error *error)
{
    struct draft draft;

    if (begin(&draft, "gmond.conf", error) < 0)
        return -1;

    /* A deaf gmond cannot be asked for metadata, so it repeats it for a head that has restarted.
     * Single quotes keep libconfuse from expanding ${...}. */
    fprintf(draft.out,
            "globals {\n"
            "  daemonize = no\n"
            "  deaf = yes\n"
            "  override_hostname = \"%s\"\n"
            "  send_metadata_interval = 20\n"
            "  default_metrics = yes\n"
            "  node_scope = \"cgroup\"\n",
            node->name);
    put_setting(draft.out, "  worker_dir =", node->worker_dir, '\'');
    if (*node->monitor->name)
        put_setting(draft.out, "  user =", node->monitor->name, '\'');
    else
        fputs("  setuid = no\n", draft.out);
    fputs("}\ncluster {\n", draft.out);
    put_setting(draft.out, "  name =", node->channel->cluster, '\'');
    fputs("}\n", draft.out);
    if (node->channel->address.any.sa_family != AF_UNSPEC)
        put_send_channel(draft.out, &node->channel->address, node->channel->interface);
    if (tunnel)
        put_send_channel(draft.out, tunnel, "");
    return finish(&draft, node->state_folder, path, error);
}

static void put_path(FILE *out, const char *directive, const char *folder, const char *name)
{
    fprintf(out, "%s \"", directive);
    put_escaped(out, folder, '"');
    fprintf(out, "/%s\"\n", name);
}

int config_write_gmetad(const char *path, const struct head *head, struct error *error)
{
    char address[ADDRESS_TEXT_SIZE];
    struct draft draft;

    if (begin(&draft, "gmetad.conf", error) < 0)
        return -1;

    FILE *out = draft.out;
    if (*head->monitor.name)
        put_setting(out, "setuid_username", head->monitor.name, '"');
    else
        fputs("setuid off\n", out);
    fputs("case_sensitive_hostnames 1\nkeep_maxima on\nrrd_start_small on\nrrd_budget 50%\n"
          "default_alerts on\nlisten \"",
          out);
    put_escaped(out, head->channel.cluster, '"');
    fprintf(out, "\" %u %s", head->step, address_text(&head->channel.address, address));
    fprintf(out, "%s%s\n", head->channel.interface[0] ? " " : "", head->channel.interface);

    put_path(out, "rrd_rootdir", head->folder, "rrds");
    put_path(out, "journal_dir", head->folder, "samples");
    put_path(out, "stream_socket", head->folder, STATE_STREAM_SOCKET);
    put_path(out, "dispatcher_socket", head->folder, STATE_CONTROL_SOCKET);
    put_setting(out, "follow_dispatcher", head->folder, '"');

    fprintf(out, "http_listen %s\n", address_text(&head->http, address));
    /* Commands may hold secrets, and HTTP knows no users. */
    fprintf(out, "http_show_commands %s\n", head->show_commands ? "on" : "off");
    fprintf(out, "xml_listen %s\nxml_port %u\ninteractive_port %u\n",
            address_host_text(&head->xml, address), head->xml_port, head->query_port);
    /* These files are included, not copied in, so that `vagus reload` sees changes to them. */
    fputs("Include gmetad.conf.d/*.conf\n", out);
    return finish(&draft, NULL, path, error);
}

bool config_may_show_commands(const struct head *head)
{
    struct draft additions;

    if (head->show_commands || begin(&additions, "gmetad.conf", NULL) < 0)
        return head->show_commands;
    append_additions(&additions, head->folder, NULL);

    bool is_named = fclose(additions.out) == 0 && strcasestr(additions.text, "http_show_commands");
    free(additions.text);
    return is_named;
}
