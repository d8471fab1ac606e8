#include "base/machine_id.h"

#include <stdio.h>
#include <sys/stat.h>

#include "base/file.h"

const char *machine_id(char text[MACHINE_ID_SIZE])
{
    struct pack boot = {0};
    struct stat network = {0};
    bool known = file_read("/proc/sys/kernel/random/boot_id", MACHINE_ID_SIZE, &boot, NULL) == 0;

    stat("/proc/self/ns/net", &network);
    snprintf(text, MACHINE_ID_SIZE, "%.36s-%llx", known ? (const char *)boot.data : "",
             (unsigned long long)network.st_ino);
    pack_release(&boot);
    return text;
}
