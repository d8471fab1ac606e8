#include "control/request/notify.h"

#include <errno.h>
#include <string.h>

#include "base/user_name.h"

/* Tells "none" from an option that was not given. */
enum { NOTIFY_NONE = NOTIFY_ALL + 1 };

static uint32_t event_named(const char *name, size_t length)
{
    static const struct {
        const char *name;
        uint32_t on;
    } events[] = {{"begin", NOTIFY_BEGIN},
                  {"end", NOTIFY_END},
                  {"fail", NOTIFY_FAIL},
                  {"all", NOTIFY_ALL},
                  {"none", NOTIFY_NONE}};

    for (size_t i = 0; i < sizeof events / sizeof *events; i++)
        if (strlen(events[i].name) == length && strncasecmp(name, events[i].name, length) == 0)
            return events[i].on;
    return 0;
}

int notify_parse_events(const char *text, uint32_t *on, struct error *error)
{
    *on = 0;
    do {
        size_t length = strcspn(text, ", ");
        uint32_t event = event_named(text, length);

        if (event == 0)
            return error_set(error, EINVAL, "\"%.*s\" is not begin, end, fail, all or none",
                             (int)length, text);
        *on |= event;
        text += length + strspn(text + length, ", ");
    } while (*text);
    return 0;
}

Pb__Notify *notify_finish(Pb__Notify *notify)
{
    bool has_receiver = notify->mail || notify->command;

    if (notify->on == NOTIFY_NONE || (notify->on == 0 && !has_receiver))
        return NULL;
    notify->base = (ProtobufCMessage)PROTOBUF_C_MESSAGE_INIT(&pb__notify__descriptor);
    notify->on = notify->on == 0 ? NOTIFY_END : notify->on & NOTIFY_ALL;
    if (!has_receiver)
        notify->mail = user_own_name();
    return notify;
}
