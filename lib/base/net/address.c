#include "base/net/address.h"

#include <arpa/inet.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/utsname.h>

#include "base/parse.h"

int endpoint_parse(const char *text, uint16_t default_port, struct endpoint *endpoint,
                   struct error *error)
{
    const char *host = text;
    const char *colon = strchr(text, ':');
    size_t length = strlen(text);
    long long port = default_port;

    if (text[0] == '[') {
        const char *bracket = strchr(++host, ']');

        colon = bracket && bracket[1] == ':' ? bracket + 1 : NULL;
        length = bracket && (colon || !bracket[1]) ? (size_t)(bracket - host) : 0;
    } else if (colon && strchr(colon + 1, ':')) {
        colon = NULL;
    } else if (colon) {
        length = (size_t)(colon - host);
    }
    if (length == 0 || length >= sizeof endpoint->host)
        return error_set(error, EINVAL, "\"%s\" is not a host or host:port", text);
    if (colon && parse_integer(colon + 1, 0, UINT16_MAX, &port, error) < 0)
        return error_prefix(error, "the port of \"%s\": ", text);
    snprintf(endpoint->host, sizeof endpoint->host, "%.*s", (int)length, host);
    endpoint->port = (uint16_t)port;
    return 0;
}

int endpoints_add(struct pack *list, const char *text, uint16_t default_port, struct error *error)
{
    struct endpoint endpoint = {0};
    char one[sizeof endpoint.host + sizeof "[]:65535"];

    for (const char *rest = text;; rest++) {
        size_t length = strcspn(rest += strspn(rest, " "), ", ");

        snprintf(one, sizeof one, "%.*s", (int)length, rest);
        if (endpoint_parse(one, default_port, &endpoint, error) < 0)
            return -1;
        snprintf(one, sizeof one, strchr(endpoint.host, ':') ? "[%s]:%u" : "%s:%u", endpoint.host,
                 endpoint.port);
        if (!string_list_has(string_list_of(list), one)) {
            if (string_list_count(string_list_of(list)) == ENDPOINTS_MOST)
                return error_set(error, E2BIG, "there are over %d addresses", ENDPOINTS_MOST);
            string_list_add(list, one);
        }
        rest += length + strspn(rest + length, " ");
        if (!*rest)
            return list->failed ? error_no_memory(error) : 0;
        if (*rest != ',')
            return error_set(error, EINVAL, "\"%s\" lacks a comma between its addresses", text);
    }
}

const char *address_public_text(const struct address *address, char text[ADDRESS_PUBLIC_SIZE])
{
    struct utsname machine;

    if (!address_is_wildcard(address) || uname(&machine) < 0)
        return address_text(address, text);
    snprintf(text, ADDRESS_PUBLIC_SIZE, "%s:%u", machine.nodename, address_port(address));
    return text;
}

static int look_up(const char *host, uint16_t port, int family, int flags,
                   struct address *addresses, size_t most, struct error *error)
{
    struct addrinfo hints = {.ai_family = family, .ai_socktype = SOCK_STREAM, .ai_flags = flags};
    struct addrinfo *found;
    size_t count = 0;

    int status = getaddrinfo(host, NULL, &hints, &found);
    if (status == EAI_SYSTEM)
        return error_system(error, "cannot look up %s", host);
    if (status != 0)
        return error_set(error, EHOSTUNREACH, "cannot look up %s: %s", host, gai_strerror(status));
    for (const struct addrinfo *entry = found; entry && count < most; entry = entry->ai_next) {
        memset(&addresses[count], 0, sizeof *addresses);
        memcpy(&addresses[count], entry->ai_addr, entry->ai_addrlen);
        address_set_port(&addresses[count++], port);
    }
    freeaddrinfo(found);
    return (int)count;
}

int address_parse(const char *host, uint16_t port, struct address *address, struct error *error)
{
    if (look_up(host, port, AF_UNSPEC, AI_NUMERICHOST, address, 1, NULL) < 0)
        return error_set(error, EINVAL, "\"%s\" is not an IPv4 or IPv6 address", host);
    return 0;
}

int address_resolve(const char *host, uint16_t port, int family, struct address *addresses,
                    size_t most, struct error *error)
{
    return look_up(host, port, family, 0, addresses, most, error);
}

static bool is_v6(const struct address *address)
{
    return address->any.sa_family == AF_INET6;
}

socklen_t address_size(const struct address *address)
{
    return is_v6(address) ? sizeof address->v6 : sizeof address->v4;
}

uint16_t address_port(const struct address *address)
{
    return ntohs(is_v6(address) ? address->v6.sin6_port : address->v4.sin_port);
}

void address_set_port(struct address *address, uint16_t port)
{
    if (is_v6(address))
        address->v6.sin6_port = htons(port);
    else
        address->v4.sin_port = htons(port);
}

bool address_is_loopback(const struct address *address)
{
    if (is_v6(address))
        return IN6_IS_ADDR_LOOPBACK(&address->v6.sin6_addr);
    return ntohl(address->v4.sin_addr.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
}

bool address_is_wildcard(const struct address *address)
{
    if (is_v6(address))
        return IN6_IS_ADDR_UNSPECIFIED(&address->v6.sin6_addr);
    return address->v4.sin_addr.s_addr == htonl(INADDR_ANY);
}

bool address_is_multicast(const struct address *address)
{
    if (is_v6(address))
        return IN6_IS_ADDR_MULTICAST(&address->v6.sin6_addr);
    return IN_MULTICAST(ntohl(address->v4.sin_addr.s_addr));
}

void address_unmap(struct address *address)
{
    if (!is_v6(address) || !IN6_IS_ADDR_V4MAPPED(&address->v6.sin6_addr))
        return;

    struct sockaddr_in v4 = {.sin_family = AF_INET,
                             .sin_port = address->v6.sin6_port,
                             .sin_addr.s_addr = address->v6.sin6_addr.s6_addr32[3]};
    memset(address, 0, sizeof *address);
    address->v4 = v4;
}

const char *address_host_text(const struct address *address, char text[ADDRESS_TEXT_SIZE])
{
    if (is_v6(address))
        return inet_ntop(AF_INET6, &address->v6.sin6_addr, text, INET6_ADDRSTRLEN);
    return inet_ntop(AF_INET, &address->v4.sin_addr, text, INET6_ADDRSTRLEN);
}

const char *address_text(const struct address *address, char text[ADDRESS_TEXT_SIZE])
{
    char host[ADDRESS_TEXT_SIZE];

    snprintf(text, ADDRESS_TEXT_SIZE, is_v6(address) ? "[%.45s]:%u" : "%.45s:%u",
             address_host_text(address, host), address_port(address));
    return text;
}
