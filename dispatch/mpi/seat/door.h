/* Where stubs reach a seat: a socket with an abstract name, for the same user alone. A stub
 * sends one frame, and gets DOOR_ENDED. */
#pragma once

#include "base/error.h"

/* The names' common part, and the path of this program, for the launcher's descendants. */
#define DOORS_VARIABLE "VAGUS_MPI_DOORS"
#define STUB_VARIABLE "VAGUS_MPI_CALLER"

enum door_frame {
    DOOR_AGENT = 1, /* string host, string shell code */
    DOOR_RANK = 2,  /* bytes: the environment, a string_list */
    DOOR_ENDED = 3, /* u32 status, as from wait(2) */
};

/* A seat's door has the number of its MPI rank. Both return a non-blocking socket. */
int door_open(const char *doors, int rank, struct error *error);
int door_knock(const char *doors, int rank, struct error *error);

/* Fails unless the other end is this user's. */
int door_check_user(int socket, struct error *error);
