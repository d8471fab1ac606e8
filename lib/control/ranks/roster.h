/* What the parts of the coordinator share: coordinator.c keeps the members, forming.c the groups,
 * and snapshot.c saves both. */
#pragma once

#include "control/ranks/coordinator.h"
#include "control/ranks/protocol.h"
#include "control/ranks/unconfirmed.h"

enum presence { ABSENT, EXPECTED, PRESENT, DEPARTED };

/* A member waits for at most one new group at a time. */
struct wish {
    struct roll *parent; /* NULL while it waits for none */
    enum form_kind kind;
    int32_t colour;
    int32_t key;
};

struct recruitment {
    uint32_t recruiter; /* NO_MEMBER for a rank that came in another way */
    uint32_t ticket;
    uint32_t context;
};

struct member {
    enum presence presence;
    bool lost, excused;
    void *session; /* NULL while it is away */
    bool resumes;
    uint32_t heard, repeats; /* counted frames; those still to come that were heard before */
    struct unconfirmed told;
    double patience, missed_at; /* while it is away; the second is 0 until the next tick */
    struct pack introduction;   /* the body of its MEMBER frame */
    struct pack departure;      /* and of its GONE */
    struct wish wish;
    struct recruitment recruitment;
    bool suspected; /* its connection to `suspect` broke */
    uint32_t suspect;
    double verdict_due; /* 0 until the next tick */
};

/* A group. One that is gathering waits for new tasks to join, and has not been announced. */
struct roll {
    struct roll *prev, *next;
    uint32_t context;
    bool gathering;
    bool broken;
    uint32_t veterans; /* how many of the members were in the job before this group */
    uint32_t size;
    struct {
        uint32_t count;
        char *node;
        char *command;
    } spawn; /* what rank 0 has asked for */
    struct roll_entry {
        uint32_t member;
        bool released;
    } entries[];
};

struct coordinator {
    const struct coordinator_host *host;
    void *context;
    uint8_t secret[RANK_SECRET_SIZE];
    bool has_first_version; /* among its members */
    uint32_t epoch;
    uint32_t next_context;
    struct member *members;
    uint32_t member_count, member_room;
    uint32_t living[RANKS_MOST_AT_ONCE]; /* the members that are expected or present */
    uint32_t living_count;
    struct roll *rolls;
    uint32_t roll_count;
    struct pack scratch;
};

/* Pack a body into what roster_begin returns, then send it to any number of members. */
struct pack *roster_begin(struct coordinator *coordinator);
void roster_send(struct coordinator *coordinator, uint32_t id, uint16_t type);
void roster_refuse(struct coordinator *coordinator, uint32_t member, int code, const char *message);

/* Has the host start a task. Moves `members`. */
int roster_start(struct coordinator *coordinator, const struct rank_order *order, uint32_t *member,
                 struct error *error);

/* One with no members, and room for that many. */
struct coordinator *roster_create(const struct coordinator_host *host, void *context,
                                  uint32_t members);

/* It takes the next context. */
struct roll *forming_add_roll(struct coordinator *coordinator, uint32_t room);
struct roll *forming_find_roll(const struct coordinator *coordinator, uint32_t context);

int forming_launch(struct coordinator *coordinator, uint32_t tasks);
void forming_wish(struct coordinator *coordinator, uint32_t member, struct unpack *body);
void forming_release(struct coordinator *coordinator, uint32_t member, uint32_t context);
void forming_break(struct coordinator *coordinator, uint32_t context);

/* Settles whatever waited for a member that has now joined or gone. */
void forming_review(struct coordinator *coordinator);
void forming_clear(struct coordinator *coordinator);
