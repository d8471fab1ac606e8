#include <math.h>
#include <stdio.h>
#include <string.h>

#include "dispatcher/state/apply.h"

static const struct {
    const char *metric;
    size_t offset;
    double scale, unknown;
} LOAD_FIELDS[] = {
    {"node_cores", offsetof(struct node_load, usable_cores), 1, 0},
    {METRIC_FOREIGN_RUNNABLE, offsetof(struct node_load, foreign_runnable), 1, 0},
    {"node_mem_total", offsetof(struct node_load, memory_total), 1024, 0},
    {"node_mem_available", offsetof(struct node_load, memory_available), 1024, NAN},
    {"node_mem_foreign", offsetof(struct node_load, foreign_memory), 1024, 0},
    {"node_pressure_memory", offsetof(struct node_load, memory_pressure), 1, 0},
    {"node_pressure_io", offsetof(struct node_load, io_pressure), 1, 0},
    {"node_link_speed", offsetof(struct node_load, link_speed), 1, 0},
    {"node_link_bytes", offsetof(struct node_load, link_bytes), 1, 0},
    {"node_link_use", offsetof(struct node_load, link_use), 1, NAN},
};

enum { LOAD_FIELD_COUNT = sizeof LOAD_FIELDS / sizeof *LOAD_FIELDS };

const char *node_load_metric(size_t index)
{
    return index < LOAD_FIELD_COUNT ? LOAD_FIELDS[index].metric : NULL;
}

static void set_presence(struct node *node, enum node_presence presence, const char *why)
{
    struct state *state = node->state;

    if (node->presence == NODE_MISSING) {
        state->nodes.missing--;
        state->last_return = state->now;
    }
    state->nodes.missing += presence == NODE_MISSING;
    node->presence = presence;
    snprintf(node->why_absent, sizeof node->why_absent, "%s", why);
    node_changed(node);
}

bool apply_node_joined(struct state *state, struct change *change)
{
    const Pb__NodeJoined *joined = change->event->node_joined;
    struct node *node = change->node;
    struct resources resources;

    if (!wire_info_is_sound(joined->info) ||
        resources_parse(&resources, joined->info->resources, joined->info->n_resources, NULL) < 0 ||
        !node_set_info(node, joined->info))
        return false;

    node->resources = resources;
    for (const struct attempt *attempt = node->attempts; attempt; attempt = attempt->next)
        if (attempt_holds_room(attempt))
            resources_mark(&node->resources, attempt_variables(attempt), true);
    node->listed = true;
    node->backlogged = node->tunnelled = node->closing = false;
    node->is_of_head = joined->of_head;
    node->ends =
        joined->info->ends > 0 && isfinite(joined->clock_skew)
            ? state->now + fmax(joined->info->ends - joined->clock_skew - state->time, 1e-3)
            : 0;
    node->paused &= joined->info->yield_seconds > 0;
    node->connection++;
    node->connected = state->now;
    node->clock_skew = joined->clock_skew;
    snprintf(node->peer, sizeof node->peer, "%s", text_of(joined->peer));
    set_presence(node, NODE_CONNECTED, "");
    return true;
}

bool apply_node_gone(struct state *state, struct change *change)
{
    const Pb__NodeGone *gone = change->event->node_gone;

    if (gone->presence < NODE_DROPPED || gone->presence > NODE_LEFT)
        return false;
    change->node->last_heard = state->now - gone->silent_seconds;
    set_presence(change->node, gone->presence, text_of(gone->why));
    return true;
}

bool apply_closing(struct state *state UNUSED, struct change *change)
{
    if (change->node->closing || !node_is_connected(change->node))
        return false;
    change->node->closing = true;
    node_changed(change->node);
    return true;
}

bool apply_forgotten(struct state *state UNUSED, struct change *change)
{
    struct node *node = change->node;

    node->listed = node->drained = node->closing = false;
    node->aside_until = 0;
    set_presence(node, NODE_LEFT, "it has left");
    return true;
}

void nodes_note_restart(struct state *state)
{
    NODES_EACH (node, state) {
        node->listed &= node->presence != NODE_LEFT;
        node->last_heard = state->now;
        node->clock_skew = NAN;
        set_presence(node, node->listed ? NODE_MISSING : NODE_LEFT,
                     "not seen since the head started");
    }
}

bool apply_drained(struct state *state, struct change *change)
{
    struct node *node = change->node;

    node->drained = change->event->drained->drained;
    snprintf(node->why_drained, sizeof node->why_drained, "%s",
             text_of(change->event->drained->why));
    node->forgiven = state->now;
    node->aside_until = 0;
    node_changed(node);
    return true;
}

bool apply_revoked(struct state *state UNUSED, struct change *change)
{
    change->node->revoked = change->event->revoked->revoked;
    if (change->node->revoked)
        set_presence(change->node, NODE_DROPPED, "its key was revoked");
    node_changed(change->node);
    return true;
}

bool apply_set_aside(struct state *state, struct change *change)
{
    double seconds = change->event->set_aside->seconds;

    change->node->aside_until = seconds > 0 ? state->now + seconds : 0;
    node_changed(change->node);
    return true;
}

bool apply_backlogged(struct state *state UNUSED, struct change *change)
{
    change->node->backlogged = change->event->backlogged->backlogged;
    node_changed(change->node);
    return true;
}

bool apply_foreign_gpus(struct state *state UNUSED, struct change *change)
{
    const Pb__ForeignGpus *foreign = change->event->foreign_gpus;

    resources_set_foreign_gpus(&change->node->resources, foreign->indices, foreign->n_indices);
    node_changed(change->node);
    return true;
}

static void set_load(struct node *node, const char *metric, double value)
{
    for (size_t i = 0; i < LOAD_FIELD_COUNT; i++) {
        if (strcmp(metric, LOAD_FIELDS[i].metric) == 0) {
            *(double *)((char *)&node->load + LOAD_FIELDS[i].offset) =
                value >= 0 && value < 1e15 ? value * LOAD_FIELDS[i].scale : LOAD_FIELDS[i].unknown;
            return;
        }
    }
}

bool apply_measured(struct state *state, struct change *change)
{
    const Pb__Measured *measured = change->event->measured;
    struct node *node = change->node;

    if (!isnan(measured->value) && measured->age < NODE_FRESH_SECONDS) {
        node->measured = fmax(node->measured, state->now - measured->age);
        node->fresh = true;
    }
    set_load(node, text_of(measured->metric), measured->value);
    metrics_set(state, text_of(measured->metric), node, measured->value);
    node_changed(node);
    return true;
}

bool apply_forward(struct state *state UNUSED, struct change *change)
{
    change->node->tunnelled = true;
    return true;
}

bool apply_pause(struct state *state UNUSED, struct change *change)
{
    change->node->paused = change->event->pause->paused;
    node_changed(change->node);
    return true;
}

bool apply_stale(struct state *state UNUSED, struct change *change)
{
    change->node->fresh = false;
    node_changed(change->node);
    return true;
}
