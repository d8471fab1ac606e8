#include "worker/usage.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

static const double SHORTEST_CURVE_SECONDS = 2;

void usage_release(struct usage *usage)
{
    free(usage->curve);
    usage->curve = NULL;
}

void usage_note_memory(struct usage *usage, double bytes, double seconds)
{
    /* So USAGE_RISES steps span more than a tenth. */
    static const double LEAST_RISE = 1.02;

    if (!(bytes > usage->peak_memory))
        return;
    usage->peak_memory = bytes;
    while (usage->rise_count > 0 && usage->rises[0].bytes < 0.9 * bytes)
        memmove(usage->rises, usage->rises + 1, --usage->rise_count * sizeof *usage->rises);
    if (usage->rise_count == 0 || bytes > LEAST_RISE * usage->rises[usage->rise_count - 1].bytes)
        usage->rises[usage->rise_count++] = (struct rise){seconds, bytes};
}

static void raise_spent(struct usage *usage, struct spent total)
{
    struct spent *spent = &usage->spent;

    if (usage->group)
        total.cpu_seconds = fmax(total.cpu_seconds, group_read_cpu_seconds(usage->group));
    spent->cpu_seconds = fmax(spent->cpu_seconds, total.cpu_seconds);
    spent->read_bytes = fmax(spent->read_bytes, total.read_bytes);
    spent->written_bytes = fmax(spent->written_bytes, total.written_bytes);
    spent->storage_bytes = fmax(spent->storage_bytes, total.storage_bytes);
}

/* Threads that came and went between two samples have left only their CPU time. They are taken to
 * have waited as those that were seen did, as far as that fits in the time that has passed. */
static void add_waits(struct usage *usage, struct thread_times seen, double span, unsigned runnable)
{
    static const double FADING = 0.5, LEAST_CPU_SECONDS = 1e-4;
    struct thread_times *recent = &usage->recent;

    recent->cpu_seconds = FADING * recent->cpu_seconds + seen.cpu_seconds;
    recent->wait_seconds = FADING * recent->wait_seconds + seen.wait_seconds;
    usage->cpu_accounted += seen.cpu_seconds;

    double unseen = fmax(usage->spent.cpu_seconds - usage->cpu_accounted, 0);
    double likely = unseen * recent->wait_seconds / fmax(recent->cpu_seconds, LEAST_CPU_SECONDS);
    double room = span * fmax(runnable, 1) - unseen - seen.cpu_seconds - seen.wait_seconds;
    usage->cpu_accounted += unseen;
    usage->wait_seconds += seen.wait_seconds + fmax(fmin(likely, room), 0);
}

/* The group's peak includes page cache. Of that there was at most what there is now, or what there
 * was at the last reading and has come since. `spike` is one process's, with its mapped files. */
static double read_group(struct usage *usage, double stored, double spike)
{
    /* The kernel charges each CPU in batches, so a small peak says little. */
    enum { LEAST_TELLING_PEAK = 6 << 20 };
    double peak = group_read_peak(usage->group), highest = fmin(spike, peak);

    if (peak < LEAST_TELLING_PEAK && !usage->curve)
        return highest;

    struct group_memory memory = group_read_memory(usage->group);
    if (peak > usage->group_peak && peak >= LEAST_TELLING_PEAK)
        highest = fmax(highest, peak - fmax(memory.other, usage->group_other + stored));
    usage->memory = memory.held;
    usage->group_peak = peak;
    usage->group_other = memory.other;
    return highest;
}

static void advance(struct usage *usage, struct spent total, double spike, double seconds)
{
    double stored_before = usage->spent.storage_bytes, peak_before = usage->peak_memory;

    raise_spent(usage, total);
    spike = fmax(spike, usage->reaped_resident - usage->sample.mapped_files);
    if (usage->group)
        spike = read_group(usage, usage->spent.storage_bytes - stored_before, spike);
    usage_note_memory(usage, fmax(usage->memory, spike), seconds);
    if (usage->curve)
        curve_extend(usage->curve, seconds, usage->spent.cpu_seconds, usage->memory,
                     usage->peak_memory > peak_before ? usage->peak_memory : usage->memory);
    usage->seconds = seconds;
}

static struct thread_times since(struct thread_times now, struct thread_times before)
{
    return (struct thread_times){fmax(now.cpu_seconds - before.cpu_seconds, 0),
                                 fmax(now.wait_seconds - before.wait_seconds, 0)};
}

void usage_take_sample(struct usage *usage, const struct sample *sample, struct spent reaped,
                       double seconds)
{
    struct thread_times seen = since(sample->threads, usage->sample.threads);
    double span = seconds - usage->seconds;

    if (!usage->curve)
        usage->curve = calloc(1, sizeof *usage->curve);
    usage->sample = *sample;
    usage->memory = sample->memory;
    spent_add(&reaped, sample->spent);
    advance(usage, reaped, sample->spike, seconds);
    add_waits(usage, seen, span, sample->runnable);
}

void usage_take_gpu_sample(struct usage *usage, struct gpu_sample sample, double seconds)
{
    /* After a driver's silence, one sample says little about all the time since. */
    static const double LONGEST_SPAN = 5;

    usage->gpu_seconds += sample.use * fmin(fmax(seconds - usage->gpu_sampled_at, 0), LONGEST_SPAN);
    usage->gpu_sampled_at = seconds;
    usage->gpu = sample;
    usage->most_gpus = MAX(usage->most_gpus, sample.gpus);
    usage->peak_gpu_memory = fmax(usage->peak_gpu_memory, sample.memory);
}

void usage_take_remains(struct usage *usage, const struct remains *remains, bool is_first)
{
    double *most = remains->resident_is_bound ? &usage->reaped_bound : &usage->reaped_resident;

    spent_add(&usage->reaped, remains->spent);
    *most = fmax(*most, remains->most_resident);
    if (is_first)
        usage->last_stretch = since(remains->first_thread, usage->sample.first_thread);
}

void usage_close(struct usage *usage, double seconds)
{
    struct spent total = usage->reaped;
    double span = seconds - usage->seconds;

    spent_add(&total, usage->sample.unclaimed);
    advance(usage, total, usage->peak_memory > 0 ? 0 : usage->reaped_bound, seconds);
    add_waits(usage, usage->last_stretch, span, usage->sample.runnable);
    usage_take_gpu_sample(usage, usage->gpu, seconds);
    if (seconds < SHORTEST_CURVE_SECONDS)
        usage_release(usage);
    if (usage->curve)
        curve_close(usage->curve);
}

Pb__Use usage_describe(const struct usage *usage)
{
    return (Pb__Use){MESSAGE(use),
                     .basis = usage->group ? USE_CGROUP : USE_SAMPLED,
                     .cpu_seconds = usage->spent.cpu_seconds,
                     .wait_seconds = usage->wait_seconds,
                     .peak_memory = (uint64_t)usage->peak_memory,
                     .peak_at = (float)usage->rises[0].seconds,
                     .read_bytes = (uint64_t)usage->spent.read_bytes,
                     .written_bytes = (uint64_t)usage->spent.written_bytes,
                     .gpus = usage->most_gpus,
                     .gpu_seconds = usage->gpu_seconds,
                     .peak_gpu_memory = (uint64_t)usage->peak_gpu_memory};
}
