#include "gang/here.h"

#include <signal.h>
#include <unistd.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/loop.h"
#include "control/ranks/local.h"
#include "follow/interrupts.h"

static const double GRACE_SECONDS = 2;

struct here {
    struct event_base *base;
    struct local_job *job;
    ARRAY(uint32_t) failures; /* members */
    bool failure_unlisted;    /* for lack of memory */
    int signal;
};

bool here_suffices(const struct gang *gang)
{
    const struct job_request *request = &gang->request;

    return gang->follow.tag == TAG_NONE && !request->workdir && !request_has_terms(request);
}

static void on_rank_ended(void *context, uint32_t member, enum task_outcome outcome, uint32_t code)
{
    struct here *here = context;
    char text[TASK_OUTCOME_TEXT_SIZE];

    if (!task_succeeded(outcome, code) && !here->signal && !interrupts_are_pending()) {
        log_error("rank %u failed (%s)", member, task_outcome_text(outcome, code, text));
        here->failure_unlisted |= array_push(&here->failures, member) < 0;
    }
    if (local_job_running(here->job) == 0)
        event_base_loopbreak(here->base);
}

static void on_interrupt(evutil_socket_t descriptor UNUSED, short what UNUSED, void *context)
{
    struct here *here = context;
    struct timeval grace = clock_timeval(here->signal ? 0 : GRACE_SECONDS);

    here->signal = interrupts_take();
    local_job_signal(here->job, SIGTERM);
    event_base_loopexit(here->base, &grace);
}

static int status_of(const struct here *here)
{
    ARRAY_EACH (member, &here->failures)
        if (!local_job_excuses(here->job, *member))
            return EXIT_TASK_FAILED;
    return here->failure_unlisted ? EXIT_TASK_FAILED : EXIT_DONE;
}

static int run(struct here *here, const struct local_settings *settings, struct error *error)
{
    int signals = interrupts_catch(error);
    if (signals < 0)
        return -1;

    struct event *interrupt =
        event_new(here->base, signals, EV_READ | EV_PERSIST, on_interrupt, here);
    if (!interrupt || event_add(interrupt, NULL) < 0)
        error_no_memory(error);
    else if ((here->job = local_job_create(here->base, settings, error)))
        event_base_dispatch(here->base);
    loop_free_event(interrupt);
    return here->job ? 0 : -1;
}

struct follow_ending here_launch(const struct gang *gang, char *const *argv)
{
    struct error error;
    struct here here = {.base = loop_create(&error)};
    struct local_settings settings = {argv[0], argv, gang->ranks, NULL, on_rank_ended, &here};
    struct follow_ending ending = {0};

    if (!here.base || run(&here, &settings, &error) < 0)
        ending.status = command_failed(&error);
    else
        ending = (struct follow_ending){.status = status_of(&here),
                                        .signal = here.signal ? here.signal : interrupts_take()};
    local_job_destroy(here.job);
    array_release(&here.failures);
    loop_destroy(here.base);
    return ending;
}
