/* What an attempt has used, as its worker measured it. vagus.proto explains the fields. */
#pragma once

#include "control/job/outcome.h"
#include "control/message.h"

struct use {
    uint64_t peak_memory, read_bytes, written_bytes;
    float cpu_seconds, wait_seconds, peak_at;
    float gpu_seconds, peak_gpu_memory;
    uint16_t gpus;
    uint8_t basis; /* enum use_basis */
    bool cut_short;
};

struct curve {
    float step;
    uint32_t count;
    float values[]; /* that many of CPU, and then of memory */
};

/* Both accept NULL. The second returns it too: for no curve, or for lack of memory. */
struct use use_of(const Pb__Use *message);
struct curve *curve_create(const Pb__Use *message);

/* Whether more than its CPU time is known. */
bool use_is_measured(const struct use *use);

/* NaN for one that had no GPU, or whose GPUs did not tell. */
double use_gpu_seconds(const struct use *use);
double use_peak_gpu_memory(const struct use *use);

/* The seconds of several attempts, and the memory of the largest. */
struct use_total {
    double cpu_seconds, gpu_seconds;
    uint64_t peak_memory, peak_gpu_memory;
};

void use_total_add(struct use_total *total, const struct use *use);

struct use_message {
    Pb__Use use;
    Pb__Curve curve;
};

/* Points into `storage` and `curve`, which may be NULL. NULL for a use that is unknown. */
Pb__Use *use_message(const struct use *use, const struct curve *curve, struct use_message *storage);
