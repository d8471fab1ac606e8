/* Apart from refusal.c for the reason given in message_link.c. */
#include "control/v1/refusal.h"

void message_refuse_any_version(struct link *link, int error, const char *text)
{
    struct pack *body = link_begin(link, V1_CLIENT_REFUSED);

    pack_u32(body, (uint32_t)error);
    pack_string(body, text);
    link_end(link);
}
