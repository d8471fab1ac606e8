/* Apart from message.c, so that a program with no event loop starts without loading libevent. */
#include "control/message.h"

void message_send(struct link *link, const void *message)
{
    message_pack_frame(link_begin(link, FRAME_MESSAGE), message);
    link_end(link);
}
