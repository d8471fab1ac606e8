/* Runs libexec/vagus/vagus-enlist on other machines, through ssh, many at a time. */
#pragma once

#include "base/array.h"
#include "base/string_list.h"
#include "control/key.h"

#define REMOTE_SSH_HELP "  --ssh COMMAND         in place of ssh, such as 'ssh -l admin -p 2222'\n"

struct remote_host {
    const char *name;
    char key[KEY_TEXT_SIZE]; /* its standard input */

    /* Set by remote_enlist. */
    bool succeeded;
    struct error said;
};

typedef ARRAY(struct remote_host) remote_hosts;

/* `ssh` is shell code, or NULL. `words` are the arguments of vagus-enlist. `report` is called for
 * each host as it ends, from any thread but never from two at once. */
void remote_enlist(const char *ssh, struct string_list words, remote_hosts *hosts,
                   void (*report)(void *context, struct remote_host *host), void *context);

/* Adds the names in the host lists of a command line to a string list, each once. */
int remote_read_names(int count, char **words, struct pack *names, struct error *error);
