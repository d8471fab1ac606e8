#include "request/options.h"

int request_scale_to_cluster(struct job_request *request, struct ask *ask)
{
    long slots = request->at_once.relative ? ask_slots(ask) : 0;

    if (slots < 0)
        return -1;
    request_scale(request, (uint32_t)slots);
    return 0;
}
