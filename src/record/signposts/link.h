/* The recorder's half of signpost/protocol.h: its sockets, and how it reaches into a process. */
#pragma once

#include "base/error.h"
#include "base/vec.h"
#include "signpost/protocol.h"

/* A token that names the counter as the clock where that is safe. */
uint32_t wm_link_new_token(void);
/* Listens in the network namespace of a process, or with pid 0 in ours. Returns the socket. */
int wm_link_listen(uint32_t token, int32_t pid);
/* The inode of that namespace; 0 if it is not known. */
uint64_t wm_link_network_of(int32_t pid);

struct wm_greeting {
	struct wm_signpost_hello hello;
	int fds[2]; /* the switch and the pool; or in version 1 a ring, and -1 */
};

/* -EAGAIN if it has yet to come, -ECONNRESET if it never will. Close it even on failure. */
int wm_link_receive(int connection, struct wm_greeting *greeting);
void wm_greeting_close(struct wm_greeting *greeting);

/* Whether a target's memfd has size bytes that can never vanish under a mapping. */
bool wm_link_is_safe_to_map(int fd, size_t size);
/* NULL unless it is safe. */
void *wm_link_map(int fd, size_t size);
/* Opens a memfd anew, for writing. */
int wm_link_reopen(int fd);

/* The memfds of one name that a process has open, or for root also those that it has mapped. */
struct wm_memfds {
	WM_VEC(int) fds;
	size_t seen; /* with those that could not be opened */
};

void wm_link_find_memfds(int32_t pid, const char *name, struct wm_memfds *found);
void wm_memfds_close(struct wm_memfds *memfds);

/* Whether a token that was found in a process is that of another recorder, which is still there. */
bool wm_link_is_anothers(int32_t pid, uint32_t found, uint32_t ours);
/* The token that the programs which a process starts will find, or 0. */
uint32_t wm_link_token_of(int32_t pid);
/* False if the limit cannot hold it. *old_limit is set to what should be put back. */
bool wm_link_leave_token(int32_t pid, uint32_t token, uint64_t *old_limit);
/* Leaves alone a limit that no longer holds the token. */
void wm_link_remove_token(int32_t pid, uint32_t token, uint64_t old_limit);

/* Replaces the token from, or any for UINT32_MAX, in these switches of version 1. */
void wm_link_flip_v1(const struct wm_memfds *switches, uint32_t from, uint32_t to);
