#include "cluster/remote.h"

#include <errno.h>
#include <limits.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>

#include "base/folder.h"
#include "base/subprocess.h"
#include "control/template/template.h"

enum { MOST_HOSTS = 4096, MOST_AT_ONCE = 32, SECONDS_FOR_EACH = 120 };

/* The other machine's own installation does the work. It is looked for first where ours is. */
static const char FIND_INSTALLATION[] =
    "vagus=$(PATH=$prefix/bin:$PATH:/usr/local/bin command -v vagus) ||\n"
    "    { echo \"Vagus is not installed there, in $prefix or on PATH\" >&2; exit 2; }\n"
    "exec \"$(dirname \"$(readlink -f \"$vagus\")\")/../libexec/vagus/vagus-enlist\"";

struct round {
    const char *ssh;
    struct string_list words;
    remote_hosts *hosts;
    void (*report)(void *context, struct remote_host *host);
    void *context;
    atomic_size_t next;
    pthread_mutex_t reporting;
};

/* The script goes to ssh's standard input, so no key shows in a command line, and any login shell
 * will do. */
static void write_script(struct pack *script, struct string_list words, const char *key)
{
    char prefix[PATH_MAX] = "";

    folder_of_installation(prefix, NULL);
    pack_text(script, "prefix=");
    template_quote(script, prefix);
    pack_text(script, "\n");
    pack_text(script, FIND_INSTALLATION);
    STRING_LIST_EACH (word, words) {
        pack_text(script, " ");
        template_quote(script, word);
    }
    pack_format(script, " <<END\n%sEND\n", key);
}

static void visit(const struct round *round, struct remote_host *host)
{
    struct pack words = {0}, script = {0};

    string_list_add_all(&words, "/bin/sh", "-c", NULL);
    pack_format(&words,
                "exec %s -o BatchMode=yes -o ConnectTimeout=10 -o LogLevel=ERROR \"$0\" sh -s",
                round->ssh ? round->ssh : "ssh");
    string_list_add(&words, host->name);
    write_script(&script, round->words, host->key);

    struct subprocess ssh = {.words = string_list_of(&words),
                             .input = (const char *)script.data,
                             .seconds = SECONDS_FOR_EACH};
    host->succeeded = (words.failed || script.failed ? error_no_memory(&host->said)
                                                     : subprocess_succeed(&ssh, &host->said)) == 0;
    if (host->succeeded) {
        char *printed = (char *)ssh.output.data, *last = printed;

        /* The user's start-up files may have printed things first. */
        for (char *line; (line = strsep(&printed, "\n"));)
            last = line[0] ? line : last;
        error_set(&host->said, 0, "%s", last);
    }
    subprocess_release(&ssh);
    pack_release(&words);
    pack_release(&script);
}

static void *take_turns(void *context)
{
    struct round *round = context;

    for (size_t index; (index = round->next++) < round->hosts->count;) {
        visit(round, &round->hosts->items[index]);
        pthread_mutex_lock(&round->reporting);
        round->report(round->context, &round->hosts->items[index]);
        pthread_mutex_unlock(&round->reporting);
    }
    return NULL;
}

void remote_enlist(const char *ssh, struct string_list words, remote_hosts *hosts,
                   void (*report)(void *context, struct remote_host *host), void *context)
{
    struct round round = {ssh, words, hosts, report, context, 0, PTHREAD_MUTEX_INITIALIZER};
    pthread_t threads[MOST_AT_ONCE - 1];
    size_t started = 0;

    while (started + 1 < hosts->count && started < MOST_AT_ONCE - 1 &&
           pthread_create(&threads[started], NULL, take_turns, &round) == 0)
        started++;
    take_turns(&round);
    while (started > 0)
        pthread_join(threads[--started], NULL);
}

int remote_read_names(int count, char **words, struct pack *names, struct error *error)
{
    struct pack typed = {0};
    int status = count > 0 ? 0 : error_set(error, EINVAL, "name the machines");

    for (int i = 0; i < count && status == 0; i++)
        status = key_expand_node_names(words[i], &typed, error);
    if (status == 0 && string_list_count(string_list_of(&typed)) > MOST_HOSTS)
        status = error_set(error, E2BIG, "it takes %d machines at a time", MOST_HOSTS);
    STRING_LIST_EACH (name, string_list_of(&typed))
        if (status == 0 && !string_list_has(string_list_of(names), name))
            string_list_add(names, name);
    pack_release(&typed);
    return status;
}
