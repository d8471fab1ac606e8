#include "base/lease/terms.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"

#define TERM_PREFIX "term-"
#define ADDRESS_PREFIX "at-"

enum { VERSION = 1, LINE_SIZE = 256 };

static const char *path_of(uint64_t number, char path[PATH_MAX])
{
    snprintf(path, PATH_MAX, LEASE_FOLDER "/" TERM_PREFIX "%020" PRIu64, number);
    return path;
}

static void parse(char *line, struct term *term)
{
    enum { VERSION_AT, STAGE_AT, ISOLATED_AT, DEADLINE_AT, HOLDER_AT, ADDRESS_AT, FIELDS };
    const char *fields[FIELDS];

    for (int i = 0; i < FIELDS; i++)
        if (!(fields[i] = strsep(&line, " \n")))
            return;
    term->stage = (enum term_stage)fields[STAGE_AT][0];
    term->isolated = fields[ISOLATED_AT][0] == '1';
    term->deadline = strtod(fields[DEADLINE_AT], NULL);
    snprintf(term->holder, sizeof term->holder, "%s", fields[HOLDER_AT]);
    snprintf(term->address, sizeof term->address, "%s", fields[ADDRESS_AT]);
}

/* NFS looks at the server whenever a file or folder is opened, so nothing here is kept open. */
static int add_term(int state, uint64_t number, struct terms *terms)
{
    struct term term = {.number = number, .stage = TERM_UNREADABLE};
    char path[PATH_MAX], line[LINE_SIZE + 1] = "";
    int file = openat(state, path_of(number, path), O_RDONLY | O_CLOEXEC);
    ssize_t size = file < 0 ? -1 : read(file, line, LINE_SIZE);

    file_close(file);
    if (size < 0)
        return errno == ENOENT ? 0 : -1;
    parse(line, &term);
    return array_push(&terms->all, term);
}

int terms_read(int state, struct terms *terms)
{
    struct dirent **entries;
    int status = 0, count = scandirat(state, LEASE_FOLDER, &entries, NULL, alphasort);

    terms->all.count = 0;
    pack_reset(&terms->addresses);
    if (count < 0)
        return -1;
    for (int i = 0; i < count; i++) {
        const char *number = skip_prefix(entries[i]->d_name, TERM_PREFIX);
        const char *address = skip_prefix(entries[i]->d_name, ADDRESS_PREFIX);

        if (number && status == 0)
            status = add_term(state, strtoull(number, NULL, 10), terms);
        if (address)
            string_list_add(&terms->addresses, address);
        free(entries[i]);
    }
    free(entries);
    return status;
}

void terms_release(struct terms *terms)
{
    array_release(&terms->all);
    pack_release(&terms->addresses);
}

const struct term *terms_latest(const struct terms *terms)
{
    return terms->all.count > 0 ? &terms->all.items[terms->all.count - 1] : NULL;
}

/* gmetad reads these as another user. */
static int create(int state, const char *path, int flags)
{
    int file = openat(state, path, O_WRONLY | O_CREAT | O_NOFOLLOW | O_CLOEXEC | flags, 0644);

    if (file >= 0)
        fchmod(file, 0644);
    return file;
}

int term_create(int state, uint64_t number)
{
    char path[PATH_MAX];

    return create(state, path_of(number, path), O_EXCL);
}

int term_write(int file, const struct term *term)
{
    char line[LINE_SIZE];
    int length = snprintf(line, sizeof line, "%d %c %d %.3f %s %s", VERSION, term->stage,
                          term->isolated, term->deadline, term->holder, term->address);

    /* At a constant size it takes no new space, so a full disk does not cost the lease. */
    memset(line + length, ' ', sizeof line - (size_t)length);
    line[sizeof line - 1] = '\n';
    return file_write_at(file, line, sizeof line, 0) < 0 ? -1 : fdatasync(file);
}

void term_remove(int state, uint64_t number)
{
    char path[PATH_MAX];

    unlinkat(state, path_of(number, path), 0);
}

int terms_add_address(int state, const char *address)
{
    char path[PATH_MAX];
    int file = file_path(path, NULL, LEASE_FOLDER "/" ADDRESS_PREFIX "%s", address) < 0
                   ? -1
                   : create(state, path, 0);

    file_close(file);
    return file < 0 ? -1 : 0;
}

void term_own_holder(char holder[LEASE_HOLDER_SIZE])
{
    const char *head = getenv(LEASE_HOLDER_VARIABLE);
    char machine[MACHINE_ID_SIZE];

    snprintf(holder, LEASE_HOLDER_SIZE, "%s-%llx", machine_id(machine),
             head ? strtoull(head, NULL, 10) : 0);
}

int term_die_at(double deadline)
{
    static timer_t timer;
    static bool exists;
    struct sigevent death = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGKILL};
    time_t whole = (time_t)deadline;
    struct itimerspec due = {.it_value = {whole, (long)((deadline - (double)whole) * 1e9)}};

    if (!exists && timer_create(CLOCK_BOOTTIME, &death, &timer) < 0)
        return -1;
    exists = true;
    return timer_settime(timer, TIMER_ABSTIME, &due, NULL);
}
