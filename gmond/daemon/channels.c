#include "daemon/channels.h"

#include <stdio.h>
#include <string.h>

#include "base/log.h"
#include "plugin/finder.h"
#include "send/announcer.h"
#include "send/message.h"
#include "send/route.h"

static void print_sender(const struct config *config, const struct send_channel *channel)
{
    char text[ADDRESS_TEXT_SIZE];
    struct address address;
    struct error error;

    if (route_resolve(channel->host, channel->port, AF_INET, &address, &error) < 0) {
        printf("Sends to %s port %u, once that name resolves\n", channel->host, channel->port);
        log_warning("%s", error.text);
        return;
    }

    bool multicast = address_is_multicast(&address);
    printf("Sends by %s to %s", multicast ? "multicast" : "unicast", address_text(&address, text));
    if (strcmp(address_host_text(&address, text), channel->host) != 0)
        printf(" (%s)", channel->host);
    if (multicast)
        printf(", ttl %d, on %s", channel->ttl,
               channel->interface ? channel->interface : "the interface of its route");
    if (channel->bind || channel->bind_hostname)
        printf(", from %s", channel->bind ? channel->bind : "the address of this host's name");
    if (channel->ignored_host)
        printf(", and not to %s", channel->ignored_host);
    putchar('\n');
    if (multicast && !config->deaf && !config_hears_group(config, channel))
        log_warning(
            "no udp_recv_channel joins %s port %u, so this gmond does not hear itself there",
            channel->host, channel->port);
}

static void print_acl(const struct acl *acl)
{
    char text[ADDRESS_TEXT_SIZE];

    if (acl->entries.count == 0) {
        puts(", open to all");
        return;
    }
    for (size_t i = 0; i < acl->entries.count; i++)
        printf(", %s %s/%u", acl->entries.items[i].allow ? "allows" : "denies",
               address_host_text(&acl->entries.items[i].network, text),
               acl->entries.items[i].prefix_bits);
    printf(", %s others\n", acl->allow_others ? "allows" : "denies");
}

static void print_listener(const struct listen_channel *channel)
{
    const char *everywhere = channel->family == AF_INET6 ? "any IPv6 address" : "any IPv4 address";
    const char *place = channel->bind ? channel->bind : everywhere;

    if (channel->is_tcp)
        printf("Serves %sXML on %s", channel->gzip ? "gzipped " : "", place);
    else if (channel->group)
        printf("Hears the multicast group %s", channel->group);
    else
        printf("Hears datagrams to %s", place);
    printf(", port %u", channel->port);
    if (channel->interface)
        printf(", on %s", channel->interface);
    print_acl(&channel->acl);
}

static void print_plugin(void *context UNUSED, const struct extension *settings, const char *path)
{
    printf("Runs the plugin %s every %g s: %s\n", settings->name, settings->collect_every, path);
}

static void print_plugins(const struct config *config)
{
    struct pack files = {0};
    char folder[PATH_MAX];
    struct error error;

    if (finder_folder(config, folder) && finder_list_folder(folder, stat, &files, &error) < 0)
        log_warning("%s", error.text);
    find_plugins(config, string_list_of(&files), print_plugin, NULL);
    pack_release(&files);
}

static void print_collecting(const struct config *config, size_t metrics, size_t of_devices)
{
    double repeat_interval = announcer_repeat_interval(config);

    printf("Collects %zu metrics in %zu groups\n", metrics, config->groups.count);
    if (of_devices > 0)
        printf("Of those, %zu are of the devices found so far\n", of_devices);
    print_plugins(config);
    if (repeat_interval > 0)
        printf("Repeats everything every %g s, for receivers that have restarted\n",
               repeat_interval);
}

void channels_print(const struct config *config, size_t metrics, size_t of_devices)
{
    struct speaker speaker = speaker_of(config);

    printf("Cluster \"%s\", host %s\n", config->cluster,
           speaker.spoof ? strrchr(speaker.spoof, ':') + 1 : speaker.name);
    if (config->mute)
        printf("Is mute: it sends %s\n",
               config->senders.count > 0 ? "only requests for metadata" : "nothing");
    else
        print_collecting(config, metrics, of_devices);
    for (size_t i = 0; i < config->senders.count; i++)
        print_sender(config, &config->senders.items[i]);
    if (config->deaf)
        puts("Is deaf: it hears nothing and serves no XML");
    for (size_t i = 0; i < config->listeners.count && !config->deaf; i++)
        print_listener(&config->listeners.items[i]);
}
