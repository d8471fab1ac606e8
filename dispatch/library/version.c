#include "vagus/runtime.h"

const char *vagus_version(void)
{
    return VAGUS_VERSION;
}
