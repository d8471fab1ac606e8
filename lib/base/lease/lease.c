#include "base/lease/lease.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/folder.h"
#include "base/log.h"
#include "base/net/socket.h"
#include "base/thread.h"

static const double LOOK_SECONDS = 0.1, KNOCK_SECONDS = 1;

struct lease {
    const char *folder, *lock_name;
    int state, lock, file, stop;
    pthread_t thread;
    bool has_thread, was_seized;
    _Atomic uint64_t number; /* of `own`, for other threads */
    atomic_bool isolated;

    pthread_mutex_t mutex; /* for the next two */
    char address[ADDRESS_PUBLIC_SIZE];
    struct pack heads;

    struct term own;
    struct terms terms;
    double others_seen, others_still_since; /* the sum of others' deadlines and numbers */
    bool others_have_moved;
};

int lease_enable(const char *folder, struct error *error)
{
    char path[PATH_MAX];

    if (file_path(path, error, "%s/" LEASE_FOLDER, folder) < 0 ||
        folder_create(path, 0755, error) < 0)
        return -1;
    chmod(path, 0755);
    return 0;
}

bool lease_is_enabled(const char *folder)
{
    char path[PATH_MAX];

    return file_path(path, NULL, "%s/" LEASE_FOLDER, folder) == 0 && access(path, F_OK) == 0;
}

static struct terms read_terms_in(const char *folder)
{
    struct terms terms = {0};
    int state = open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC);

    terms_read(state, &terms);
    file_close(state);
    return terms;
}

/* A process that belongs to no head counts any head on its machine as its own. */
bool lease_is_anothers(const char *folder, char address[ADDRESS_PUBLIC_SIZE])
{
    struct terms terms = read_terms_in(folder);
    const struct term *latest = terms_latest(&terms);
    char own[LEASE_HOLDER_SIZE];

    term_own_holder(own);

    size_t compared =
        getenv(LEASE_HOLDER_VARIABLE) ? sizeof own : (size_t)(strrchr(own, '-') - own);
    bool is_anothers = latest && strncmp(latest->holder, own, compared) != 0;
    if (is_anothers)
        memcpy(address, latest->address, ADDRESS_PUBLIC_SIZE);
    terms_release(&terms);
    return is_anothers;
}

void lease_read_heads(const char *folder, struct pack *addresses)
{
    struct terms terms = read_terms_in(folder);

    pack_raw(addresses, terms.addresses.data, terms.addresses.size);
    terms_release(&terms);
}

/* ---- Other terms ---- */

static bool is_foreign(const struct lease *lease, const struct term *term)
{
    return term->number != lease->own.number && strcmp(term->holder, lease->own.holder) != 0;
}

static int look(struct lease *lease)
{
    double seen = 0;

    if (terms_read(lease->state, &lease->terms) < 0) {
        lease->others_still_since = clock_monotonic();
        return -1;
    }
    ARRAY_EACH (term, &lease->terms.all)
        if (is_foreign(lease, term))
            seen += term->deadline + (double)term->number;
    if (seen != lease->others_seen) {
        lease->others_have_moved = lease->others_seen != 0;
        lease->others_seen = seen;
        lease->others_still_since = clock_monotonic();
    }
    return 0;
}

static bool others_have_expired(const struct lease *lease)
{
    return lease->others_seen == 0 ||
           clock_monotonic() - lease->others_still_since > LEASE_SECONDS + LEASE_MARGIN_SECONDS;
}

static bool others_have_ended(const struct lease *lease)
{
    ARRAY_EACH (term, &lease->terms.all)
        if (is_foreign(lease, term) && term->stage != TERM_DEPOSED && term->stage != TERM_RELEASED)
            return others_have_expired(lease);
    return true;
}

static bool is_cut_off(const struct term *term)
{
    struct endpoint endpoint;
    struct address address;

    return term->isolated && endpoint_parse(term->address, 0, &endpoint, NULL) == 0 &&
           address_resolve(endpoint.host, endpoint.port, AF_UNSPEC, &address, 1, NULL) > 0 &&
           socket_knock(&address, KNOCK_SECONDS) < 0;
}

/* ---- Our own ---- */

static void end_if_deposed(struct lease *lease, const struct terms *terms)
{
    const struct term *latest = terms_latest(terms);
    struct term last = {.number = lease->number, .stage = TERM_DEPOSED, .address = "-"};

    if (!latest || latest->number <= last.number)
        return;
    log_warning("another head has taken over, with term %" PRIu64, latest->number);
    term_own_holder(last.holder);
    term_write(lease->file, &last);
    raise(SIGKILL);
}

/* Fails with EEXIST if another was quicker. */
static int claim(struct lease *lease)
{
    const struct term *latest = terms_latest(&lease->terms);
    uint64_t number = latest ? latest->number + 1 : 1;

    if ((lease->file = term_create(lease->state, number)) < 0)
        return -1;
    lease->own.stage = TERM_CLAIMED;
    lease->number = lease->own.number = number;
    return term_die_at(clock_uptime() + LEASE_SECONDS);
}

/* Write first, then look for a later term. A head that claims a later term reads after its own
 * write too, so at least one of the two sees the other. */
static int renew(struct lease *lease)
{
    lease->own.deadline = clock_uptime() + LEASE_SECONDS;
    lease->own.isolated = lease->isolated;
    if (term_write(lease->file, &lease->own) < 0 || look(lease) < 0)
        return -1;
    end_if_deposed(lease, &lease->terms);
    return term_die_at(lease->own.deadline);
}

static void share_addresses(struct lease *lease)
{
    pthread_mutex_lock(&lease->mutex);
    memcpy(lease->own.address, lease->address, sizeof lease->address);
    pack_reset(&lease->heads);
    pack_raw(&lease->heads, lease->terms.addresses.data, lease->terms.addresses.size);
    pthread_mutex_unlock(&lease->mutex);

    const char *address = lease->own.address, *port = strrchr(address, ':');
    if (strcmp(port, ":0") != 0 &&
        !string_list_has(string_list_of(&lease->terms.addresses), address))
        terms_add_address(lease->state, address);
}

static void keep_up(struct lease *lease)
{
    /* A head that was started without a standby has the lock file, so the first term is its own. */
    if (lease->own.number == 0 && (look(lease) < 0 || claim(lease) < 0))
        return;
    share_addresses(lease);
    if (lease->own.stage == TERM_CLAIMED && others_have_expired(lease)) {
        lease->own.stage = TERM_SOLE;
        ARRAY_EACH (term, &lease->terms.all)
            if (term->number < lease->own.number)
                term_remove(lease->state, term->number);
    }
    if (renew(lease) < 0)
        log_warning("cannot renew the lease in %s/" LEASE_FOLDER ": %s", lease->folder,
                    strerror(errno));
}

static void *run(void *context)
{
    struct lease *lease = context;

    do
        keep_up(lease);
    while (poll(&(struct pollfd){lease->stop, POLLIN, 0}, 1, (int)(LEASE_STEP_SECONDS * 1000)) <=
           0);
    return NULL;
}

/* ---- Getting it ---- */

static bool takes_lock(struct lease *lease, struct error *error)
{
    if (lease->lock < 0)
        lease->lock = folder_lock(lease->folder, lease->lock_name, error);
    return lease->lock >= 0;
}

/* The lock file shows whether a head without a term, or our own predecessor, still runs. */
static bool may_claim(struct lease *lease)
{
    const struct term *latest = terms_latest(&lease->terms);

    if (!latest || !is_foreign(lease, latest))
        return takes_lock(lease, NULL);
    return others_have_ended(lease) || is_cut_off(latest);
}

static int wait_for_turn(struct lease *lease, void (*stands_by)(const char *), struct error *error)
{
    for (;; poll(NULL, 0, (int)(LOOK_SECONDS * 1000))) {
        if (look(lease) < 0)
            return error_system(error, "cannot read %s/" LEASE_FOLDER, lease->folder);
        share_addresses(lease);
        if (may_claim(lease)) {
            if (claim(lease) == 0)
                return 0;
            if (errno != EEXIST)
                return error_system(error, "cannot write in %s/" LEASE_FOLDER, lease->folder);
        }
        if (stands_by && lease->others_have_moved && terms_latest(&lease->terms)) {
            stands_by(terms_latest(&lease->terms)->address);
            stands_by = NULL;
        }
    }
}

static int outlast_others(struct lease *lease, struct error *error)
{
    char path[PATH_MAX];

    while (renew(lease) < 0 || !others_have_ended(lease))
        poll(NULL, 0, (int)(LOOK_SECONDS * 1000));
    ARRAY_EACH (term, &lease->terms.all)
        lease->was_seized |= is_foreign(lease, term) && term->stage != TERM_RELEASED;
    if (lease->lock < 0 && file_path(path, NULL, "%s/%s", lease->folder, lease->lock_name) == 0)
        unlink(path);
    return takes_lock(lease, error) ? 0 : -1;
}

static int acquire(struct lease *lease, void (*stands_by)(const char *), struct error *error)
{
    lease->state = open(lease->folder, O_PATH | O_DIRECTORY | O_CLOEXEC);
    lease->stop = eventfd(0, EFD_CLOEXEC);
    if (lease->state < 0 || lease->stop < 0)
        return error_system(error, "cannot open the folder %s", lease->folder);
    if (lease_is_enabled(lease->folder)
            ? wait_for_turn(lease, stands_by, error) < 0 || outlast_others(lease, error) < 0
            : !takes_lock(lease, error))
        return -1;
    lease->has_thread = thread_start(&lease->thread, run, lease, error) == 0;
    return lease->has_thread ? 0 : -1;
}

struct lease *lease_acquire(const char *folder, const char *lock_name, const char *address,
                            void (*stands_by)(const char *address_of_holder), struct error *error)
{
    struct lease *lease = malloc(sizeof *lease);

    if (!lease) {
        error_no_memory(error);
        return NULL;
    }
    *lease = (struct lease){.folder = folder,
                            .lock_name = lock_name,
                            .lock = -1,
                            .file = -1,
                            .mutex = PTHREAD_MUTEX_INITIALIZER};
    lease_set_address(lease, address);
    term_own_holder(lease->own.holder);
    if (acquire(lease, stands_by, error) == 0)
        return lease;
    lease_release(lease);
    return NULL;
}

void lease_release(struct lease *lease)
{
    if (!lease)
        return;
    if (lease->has_thread) {
        eventfd_write(lease->stop, 1);
        pthread_join(lease->thread, NULL);
    }
    lease->own.stage = TERM_RELEASED;
    if (lease->file >= 0)
        term_write(lease->file, &lease->own);
    file_close(lease->file);
    file_close(lease->lock);
    file_close(lease->stop);
    file_close(lease->state);
    terms_release(&lease->terms);
    pack_release(&lease->heads);
    free(lease);
}

/* ---- For the holder ---- */

uint64_t lease_term(const struct lease *lease)
{
    return lease ? lease->number : 0;
}

bool lease_was_seized(const struct lease *lease)
{
    return lease && lease->was_seized;
}

int lease_confirm(struct lease *lease, struct error *error)
{
    struct terms terms = {0};
    int status = lease_term(lease) > 0 ? terms_read(lease->state, &terms) : 0;

    if (status < 0)
        error_system(error, "cannot read %s/" LEASE_FOLDER, lease->folder);
    if (terms.all.count > 0)
        end_if_deposed(lease, &terms);
    terms_release(&terms);
    return status;
}

void lease_set_isolated(struct lease *lease, bool isolated)
{
    if (lease)
        lease->isolated = isolated;
}

void lease_set_address(struct lease *lease, const char *address)
{
    if (!lease)
        return;
    pthread_mutex_lock(&lease->mutex);
    snprintf(lease->address, sizeof lease->address, "%s", address);
    pthread_mutex_unlock(&lease->mutex);
}

void lease_list_heads(struct lease *lease, struct pack *addresses)
{
    if (!lease)
        return;
    pthread_mutex_lock(&lease->mutex);
    pack_raw(addresses, lease->heads.data, lease->heads.size);
    pthread_mutex_unlock(&lease->mutex);
}
