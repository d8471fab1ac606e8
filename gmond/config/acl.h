/* Which addresses a channel listens to. */
#pragma once

#include "base/array.h"
#include "base/net/address.h"

struct acl_entry {
    struct address network;
    unsigned prefix_bits;
    bool allow;
};

/* The first entry that matches decides. */
struct acl {
    ARRAY(struct acl_entry) entries;
    bool allow_others;
};

/* `mask` is a count of bits or a dotted mask. Without one, `ip` is a host or "network/bits". */
int acl_entry_parse(const char *ip, const char *mask, struct acl_entry *entry, struct error *error);

bool acl_allows(const struct acl *acl, const struct address *address);
