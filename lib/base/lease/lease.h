/* Decides which of several heads that share a state folder may use it.
 *
 * Each period of holding the lease is a numbered *term*. Its holder renews it, and the kernel kills
 * a holder that has not done so in time. Another head takes the next term once the last has gone
 * unrenewed for longer than that, by its own clock. So clocks need not agree, and a head that was
 * frozen or cut off never resumes.
 *
 * None of this happens until some head has called lease_enable. */
#pragma once

#include "base/lease/terms.h"

struct lease;

int lease_enable(const char *folder, struct error *error);
bool lease_is_enabled(const char *folder);

/* Whether the latest term is another head's, whose address it then stores. */
bool lease_is_anothers(const char *folder, char address[ADDRESS_PUBLIC_SIZE]);

/* Adds the addresses of the heads that have used the folder to a string list. */
void lease_read_heads(const char *folder, struct pack *addresses);

/* Returns once this process may use the folder, and holds the lock file `lock_name` there. Without
 * heads/ it succeeds or fails at once. It calls `stands_by` once if another head turns out to be
 * serving. */
struct lease *lease_acquire(const char *folder, const char *lock_name, const char *address,
                            void (*stands_by)(const char *address_of_holder), struct error *error);

/* Call it once nothing writes to the folder any more. */
void lease_release(struct lease *lease);

/* The calls that follow accept NULL, and any thread may make them. */

/* 0 while there is no heads/. */
uint64_t lease_term(const struct lease *lease);

/* Whether the last holder was on another machine and did not end in good order. Its last writes may
 * then still be on their way to the storage, and its locks may still stand. */
bool lease_was_seized(const struct lease *lease);

/* Ends the process if there is a later term. If it succeeds, the next holder will see all that was
 * synced before the call. Fails if the storage cannot be read. Blocks. */
int lease_confirm(struct lease *lease, struct error *error);

/* While this is set, a head that cannot reach this one's address takes over. */
void lease_set_isolated(struct lease *lease, bool isolated);

/* Where workers reach this head. Call it if that was not known at first, as with port 0. */
void lease_set_address(struct lease *lease, const char *address);

/* Adds the addresses of all the heads to a string list; none while there is no heads/. */
void lease_list_heads(struct lease *lease, struct pack *addresses);
