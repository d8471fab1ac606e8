/* The public calls on the job and its groups. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "calls/request.h"
#include "control/template/template.h"

enum { KNOWN_FLAGS = VAGUS_ENCRYPT };

const char *vagus_last_error(void)
{
    return last_error()->text;
}

static bool is_switched_on(const char *variable, bool by_default)
{
    const char *value = getenv(variable);

    return value && *value ? strcmp(value, "0") != 0 : by_default;
}

struct vagus_group *vagus_init(unsigned flags)
{
    if (flags & ~KNOWN_FLAGS) {
        error_set(last_error(), EINVAL, "vagus_init does not know the flags %#x", flags);
        return NULL;
    }

    struct keeper_settings settings = {.encrypt = flags & VAGUS_ENCRYPT ||
                                                  is_switched_on(RANK_ENCRYPT_VARIABLE, false),
                                       .share_memory = is_switched_on("VAGUS_SHARED_MEMORY", true)};
    struct engine *engine = engine_create(settings, last_error());
    struct vagus_group *world = engine ? engine_await_group(engine, last_error()) : NULL;
    if (engine && !world)
        engine_destroy(engine);
    return world;
}

void vagus_finalize(struct vagus_group *world)
{
    if (world)
        engine_destroy(world->engine);
}

int vagus_rank(const struct vagus_group *group)
{
    return group->rank;
}

int vagus_size(const struct vagus_group *group)
{
    return group->size;
}

const char *vagus_node_of(const struct vagus_group *group, int rank)
{
    if (check_rank(group, rank) < 0)
        return NULL;

    const char *node = group->members[rank].peer->node;
    return node ? node : "";
}

int vagus_state_of(struct vagus_group *group, int rank)
{
    if (check_rank(group, rank) < 0)
        return -1;
    engine_progress(group->engine, NULL, 0);

    enum fate fate = group->members[rank].peer->fate;
    if (fate == FATE_ALIVE)
        return VAGUS_RANK_ALIVE;
    return fate == FATE_LEFT ? VAGUS_RANK_LEFT : VAGUS_RANK_LOST;
}

int vagus_descriptor(const struct vagus_group *group)
{
    return engine_descriptor(group->engine);
}

static struct pack *begin_forming(struct vagus_group *parent, enum form_kind kind, int colour,
                                  int key)
{
    struct pack *body = engine_begin(parent->engine, RANK_FORM);

    pack_u32(body, parent->context);
    pack_u8(body, kind);
    pack_u32(body, colour);
    pack_u32(body, key);
    return body;
}

static struct vagus_group *finish_forming(struct vagus_group *parent)
{
    engine_end(parent->engine);

    struct vagus_group *group = engine_await_group(parent->engine, last_error());
    if (group)
        group->timeout = parent->timeout;
    return group;
}

struct vagus_group *vagus_group_dup(struct vagus_group *group)
{
    return vagus_group_split(group, 0, 0);
}

struct vagus_group *vagus_group_split(struct vagus_group *group, int colour, int key)
{
    begin_forming(group, FORM_SPLIT, colour, key);
    return finish_forming(group);
}

struct vagus_group *vagus_group_shrink(struct vagus_group *group)
{
    begin_forming(group, FORM_SHRINK, 0, 0);
    return finish_forming(group);
}

static void quote_command(struct pack *code, const char *const *argv)
{
    if (argv)
        pack_text(code, "exec");
    for (; argv && *argv && code->size <= TEMPLATE_MAX_CODE; argv++) {
        pack_u8(code, ' ');
        template_quote(code, *argv);
    }
    pack_u8(code, '\0');
}

struct vagus_group *vagus_spawn(struct vagus_group *group, int count, const char *const *argv,
                                const char *node)
{
    struct pack code = {0};

    quote_command(&code, group->rank == 0 ? argv : NULL);

    /* The others wait for this rank, so a bad call goes on as one that fails everywhere. */
    bool sound = !code.failed && code.size <= TEMPLATE_MAX_CODE;
    struct pack *body = begin_forming(group, FORM_SPAWN, 0, 0);
    pack_u32(body, sound ? count : 0);
    pack_string(body, node);
    pack_string(body, sound ? (const char *)code.data : "");
    pack_release(&code);

    struct vagus_group *larger = finish_forming(group);
    if (!larger && !sound)
        error_set(last_error(), E2BIG, "the command to spawn is over %d bytes", TEMPLATE_MAX_CODE);
    return larger;
}

int vagus_was_spawned(const struct vagus_group *group)
{
    return group->engine->groups->origin != ORIGIN_LAUNCH;
}

void vagus_group_set_timeout(struct vagus_group *group, double timeout)
{
    group->timeout = timeout;
}

void vagus_group_free(struct vagus_group *group)
{
    /* The first group stays, since vagus_finalize takes it. */
    if (!group || group == group->engine->groups)
        return;
    engine_tell(group->engine, RANK_RELEASE, group->context);
    group_discard(group);
}
