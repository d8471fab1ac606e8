/* Shared by `vagus mpirun` and vagus-mpi-seat, the program that runs as each task of its job
 * (dispatch/mpi/seat). */
#pragma once

#define SEAT_COMMAND "exec \"$VAGUS_PREFIX/libexec/vagus/vagus-mpi-seat\" --seat "

#define SEAT_MPI_VARIABLE "VAGUS_MPI"               /* "openmpi" or "mpich" */
#define SEAT_LAUNCHER_VARIABLE "VAGUS_MPI_LAUNCHER" /* in place of the usual one */
#define SEAT_OPTIONS_VARIABLE "VAGUS_MPI_OPTIONS"   /* further words for it, between spaces */
#define SEAT_MOVES_VARIABLE "VAGUS_MPI_MOVES"       /* 1: hosts out of reach end the job */

/* From the head: in a job that spans networks, the number of this task's; else -1. */
#define SEAT_NETWORK_VARIABLE "VAGUS_NETWORK_INDEX"

/* Task 0 exits with the program's status, which may be any of these too. So they mean something
 * only if another task has one. */
enum seat_exit {
    SEAT_CALLED_OFF = 112,  /* the hosts do not all reach each other */
    SEAT_UNREACHABLE = 113, /* the same, and this task's host is most to blame */
    SEAT_DESERTED = 114,    /* it lost task 0 */
};
