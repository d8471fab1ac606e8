/* The user that gmetad and gmond become when root starts them, since they read the network. */
#pragma once

#include <limits.h>
#include <sys/types.h>

#include "base/error.h"

struct account {
    char name[LOGIN_NAME_MAX]; /* empty if they stay what we are */
    gid_t group;
};

/* `named`, from --monitor-user, unless it is NULL; else ganglia, else nobody, else none. */
int account_choose(const char *named, struct account *account, struct error *error);

/* Lets the account pass through a folder of ours that a strict umask has closed to others. */
void account_admit(const struct account *account, const char *folder);
