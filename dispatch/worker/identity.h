/* The user whom a job runs as. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "base/error.h"

/* Start it zeroed, which stands for the worker's own user. */
struct identity {
    bool foreign;
    uid_t user;
    gid_t group;
    gid_t *groups;
    int group_count;
};

/* Blocks on the user database. */
int identity_look_up(const char *name, struct identity *identity, struct error *error);
void identity_release(struct identity *identity);

/* Between these calls this thread, and no other, touches files as that user. */
int identity_borrow(const struct identity *identity);
void identity_give_back(const struct identity *identity);

/* For good. Makes system calls only, so it may be called between clone and exec. */
int identity_assume(const struct identity *identity);

/* Removes a folder with its owner's rights, so that no link in it leads root astray. Blocks. */
void identity_remove_folder(const char *path);
