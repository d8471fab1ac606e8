/* The network interface that has a given address. */
#pragma once

#include <net/if.h>

#include "base/net/address.h"

enum { NETWORK_TEXT_SIZE = ADDRESS_TEXT_SIZE + sizeof "/128" };

struct interface {
    char name[IF_NAMESIZE];          /* "" if none has the address */
    char network[NETWORK_TEXT_SIZE]; /* as in 10.0.0.0/24; then the address alone */
    bool multicasts;
    bool has_rivals; /* others than loopback have an address of that family */
};

struct interface interface_with(const struct address *own);
