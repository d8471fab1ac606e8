#include "worker/gpus.h"

#include <errno.h>
#include <glob.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "gpu/gpu.h"
#include "wire/wire.h"

#define NVIDIA_MASK "CUDA_VISIBLE_DEVICES"
#define HELD "VAGUS_RESOURCE_GPU" /* the head's numbers, as in "0,1" */
#define AMD_MASK "ROCR_VISIBLE_DEVICES"

/* On AMD these choose among the GPUs that AMD_MASK has left, and the first that is set counts. */
static const char *const AMD_CHOICES[] = {"HIP_VISIBLE_DEVICES", NVIDIA_MASK, "GPU_DEVICE_ORDINAL"};

enum { AMD_CHOICE_COUNT = sizeof AMD_CHOICES / sizeof *AMD_CHOICES };

/* ---- What the machine has. A cgroup may deny us some of it. ---- */

static int count_nvidia(void)
{
    glob_t devices = {0};
    int count = 0;

    glob("/dev/nvidia[0-9]*", 0, NULL, &devices);
    for (size_t i = 0; i < devices.gl_pathc; i++)
        count += access(devices.gl_pathv[i], R_OK | W_OK) == 0;
    globfree(&devices);
    return count;
}

static int count_amd(void)
{
    gpu_list all = {0};
    int count = 0;

    gpu_list_amd(&all, "/sys", NULL);
    ARRAY_EACH (gpu, &all)
        count += gpu->usable;
    array_release(&all);
    return count;
}

/* ---- Masks ---- */

/* As for the runtimes, an entry that names no GPU ends the list: "-1", or Slurm's "NoDevFiles". */
static void split_mask(const char *mask, struct pack *ids)
{
    for (size_t length; *(mask += strspn(mask, ", ")); mask += length) {
        length = strcspn(mask, ", ");
        if (strspn(mask, "0123456789") != length && strncmp(mask, "GPU-", 4) != 0 &&
            strncmp(mask, "MIG-", 4) != 0)
            return;
        pack_format(ids, "%.*s", (int)length, mask);
    }
}

/* `numbers` count in `ids`. */
static void add_chosen(struct string_list ids, const char *numbers, struct pack *chosen)
{
    struct pack wanted = {0};

    split_mask(numbers, &wanted);
    STRING_LIST_EACH (number, string_list_of(&wanted)) {
        long left = strtol(number, NULL, 10);

        STRING_LIST_EACH (id, ids)
            if (left-- == 0)
                string_list_add(chosen, id);
    }
    chosen->failed |= wanted.failed;
    pack_release(&wanted);
}

static const char *own_amd_choice(void)
{
    for (int i = 0; i < AMD_CHOICE_COUNT; i++)
        if (getenv(AMD_CHOICES[i]))
            return getenv(AMD_CHOICES[i]);
    return NULL;
}

static void read_own_masks(struct gpus *gpus)
{
    const char *mask = getenv(gpus->are_amd ? AMD_MASK : NVIDIA_MASK);
    const char *choice = gpus->are_amd ? own_amd_choice() : NULL;
    struct pack visible = {0};

    gpus->are_granted = mask || choice;
    if (mask && choice) {
        split_mask(mask, &visible);
        add_chosen(string_list_of(&visible), choice, &gpus->ids);
    } else if (gpus->are_granted) {
        split_mask(mask ? mask : choice, &gpus->ids);
    }
    pack_release(&visible);
}

int gpus_find(struct gpus *gpus, int declared, struct error *error)
{
    int nvidia = count_nvidia(), amd = count_amd();

    /* Slurm may set the masks of both, so the hardware goes first. */
    gpus->are_amd = nvidia == 0 &&
                    (amd > 0 || (!getenv(NVIDIA_MASK) && (getenv(AMD_MASK) || own_amd_choice())));
    read_own_masks(gpus);

    int granted = (int)string_list_count(string_list_of(&gpus->ids));
    if (gpus->are_granted && declared > granted)
        return error_set(error, EINVAL, "--resource gpu=%d is more than the %d that %s leaves it",
                         declared, granted, gpus->are_amd ? "its mask of AMD GPUs" : NVIDIA_MASK);

    int count = declared >= 0 ? declared : gpus->are_amd ? amd : nvidia;
    for (int number = 0; !gpus->are_granted && number < count; number++)
        pack_format(&gpus->ids, "%d", number);
    return gpus->ids.failed ? error_no_memory(error) : 0;
}

/* ---- A task's ---- */

static void add_mask(struct pack *variables, const char *name, struct string_list ids)
{
    pack_format(variables, "%s=", name);
    STRING_LIST_EACH (id, ids) {
        variables->size -= !variables->failed;
        pack_format(variables, "%s%s", id == ids.bytes ? "" : ",", id);
    }
}

static void add_amd_choices(struct pack *variables, size_t count)
{
    struct pack numbers = {0};

    for (size_t number = 0; number < count; number++)
        pack_format(&numbers, "%zu", number);
    for (int i = 0; i < AMD_CHOICE_COUNT; i++)
        add_mask(variables, AMD_CHOICES[i], string_list_of(&numbers));
    variables->failed |= numbers.failed;
    pack_release(&numbers);
}

/* The user's own mask may narrow the worker's, and no more. */
static void add_allowed(struct string_list ids, const char *mask, struct pack *allowed)
{
    struct pack wanted = {0};

    if (!mask) {
        pack_raw(allowed, ids.bytes, ids.size);
        return;
    }
    split_mask(mask, &wanted);
    STRING_LIST_EACH (id, string_list_of(&wanted))
        if (string_list_has(ids, id))
            string_list_add(allowed, id);
    pack_release(&wanted);
}

uint64_t gpus_held(struct string_list given)
{
    uint64_t held = 0;

    for (const char *next = string_list_value(given, HELD); next; next = strchr(next, ',')) {
        unsigned long number = strtoul(next += *next == ',', NULL, 10);

        if (number < WIRE_MAX_WATCHED_GPUS)
            held |= 1ULL << number;
    }
    return held;
}

void gpus_add_masks(const struct gpus *gpus, struct string_list given,
                    struct string_list environment, struct pack *variables)
{
    const char *name = gpus->are_amd ? AMD_MASK : NVIDIA_MASK;
    const char *held = string_list_value(given, HELD);
    struct pack chosen = {0};

    if (!held && !gpus->are_granted)
        return;
    if (held)
        add_chosen(string_list_of(&gpus->ids), held, &chosen);
    else
        add_allowed(string_list_of(&gpus->ids), string_list_value(environment, name), &chosen);
    add_mask(variables, name, string_list_of(&chosen));
    if (held && gpus->are_amd)
        add_amd_choices(variables, string_list_count(string_list_of(&chosen)));
    /* CUDA would count from the fastest GPU, and NVML counts along the bus. */
    if (held && !gpus->are_amd && !gpus->are_granted)
        string_list_add(variables, "CUDA_DEVICE_ORDER=PCI_BUS_ID");
    variables->failed |= chosen.failed;
    pack_release(&chosen);
}
