#include "dispatcher/v1/reader.h"

#include <string.h>

enum { LEAST_TASK_SIZE = 8 };

static void *check_memory(struct v1_reader *reader, void *memory)
{
    if (!memory)
        reader->out_of_memory = reader->in->failed = true;
    return memory;
}

void *v1_allocate(struct v1_reader *reader, size_t size)
{
    return check_memory(reader, arena_alloc(reader->arena, size));
}

void *v1_keep(struct v1_reader *reader, const void *message)
{
    size_t size = ((const ProtobufCMessage *)message)->descriptor->sizeof_message;
    void *copy = v1_allocate(reader, size);

    return copy ? memcpy(copy, message, size) : NULL;
}

void *v1_read_repeated(struct v1_reader *reader, size_t least_size, size_t *count)
{
    *count = unpack_u32(reader->in);
    reader->in->failed |= *count > reader->in->left / least_size;

    void *items = reader->in->failed ? NULL : v1_allocate(reader, *count * sizeof(void *));
    if (!items)
        *count = 0;
    return items;
}

ProtobufCBinaryData v1_read_bytes(struct v1_reader *reader)
{
    size_t size;
    const uint8_t *bytes = unpack_bytes(reader->in, &size);

    return message_bytes(bytes, size);
}

ProtobufCBinaryData v1_read_list(struct v1_reader *reader)
{
    return message_of_strings(string_list_unpack(reader->in));
}

const char **v1_read_strings(struct v1_reader *reader, size_t *count)
{
    struct string_list list = string_list_unpack(reader->in);

    return check_memory(reader, message_split_strings(list, count, reader->arena));
}

static Pb__Task *read_task(struct v1_reader *reader)
{
    Pb__Task task = PB__TASK__INIT;

    task.number = unpack_u32(reader->in);
    task.arguments = v1_read_list(reader);
    return v1_keep(reader, &task);
}

Pb__Tasks *v1_read_tasks(struct v1_reader *reader)
{
    Pb__Tasks tasks = PB__TASKS__INIT;

    tasks.first = unpack_u32(reader->in);
    tasks.tasks = v1_read_repeated(reader, LEAST_TASK_SIZE, &tasks.n_tasks);
    for (size_t i = 0; i < tasks.n_tasks; i++)
        tasks.tasks[i] = read_task(reader);
    return v1_keep(reader, &tasks);
}

static Pb__NodeInfo *read_node_info(struct v1_reader *reader)
{
    Pb__NodeInfo info = PB__NODE_INFO__INIT;

    info.first_release = true;
    info.instance = unpack_u64(reader->in);
    info.slots = unpack_u32(reader->in);
    info.cores = unpack_double(reader->in);
    info.memory = unpack_u64(reader->in);
    info.memory_enforced = unpack_u8(reader->in) != 0;
    info.user = unpack_string(reader->in);
    info.runs_root = unpack_u8(reader->in) != 0;
    info.address = unpack_string(reader->in);
    info.network = unpack_string(reader->in);
    info.machine = unpack_string(reader->in);
    info.resources = v1_read_strings(reader, &info.n_resources);
    return v1_keep(reader, &info);
}

Pb__Hello *v1_read_hello(struct v1_reader *reader)
{
    Pb__Hello hello = PB__HELLO__INIT;

    hello.version = unpack_u32(reader->in);
    hello.probe = unpack_u8(reader->in) != 0;
    hello.info = read_node_info(reader);
    hello.time = unpack_double(reader->in);
    return v1_keep(reader, &hello);
}

const Pb__Frame *v1_finish_frame(struct v1_reader *reader, const void *message)
{
    Pb__Frame frame = PB__FRAME__INIT;

    if (!message || reader->in->failed)
        return NULL;
    message_enclose(&frame, message);
    return v1_keep(reader, &frame);
}
