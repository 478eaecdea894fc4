/* The recorder's half of signpost/protocol.h: its sockets, and the limits and switches it sets. */
#pragma once

#include "base/error.h"
#include "ring/ring.h"
#include "signpost/protocol.h"

/* A token that names the counter as the clock where that is safe. */
uint32_t wm_link_new_token(void);
/* Listens in the network namespace of a process, or with pid 0 in ours. Returns the socket. */
int wm_link_listen(uint32_t token, int32_t pid);
/* The inode of that namespace; 0 if it is not known. */
uint64_t wm_link_network_of(int32_t pid);

/*
 * Takes the hello from a connection and maps the ring that came with it. -EAGAIN if it has yet to
 * come, -ECONNRESET if it never will, -EPROTO if it is not one that we can safely read.
 */
int wm_link_receive(int connection, struct wm_signpost_hello *hello, struct wm_ring *ring);

/* *old_limit is set to what wm_link_switch_off should put back, if the limit was changed. */
int wm_link_switch_on(int32_t pid, uint32_t token, uint64_t *old_limit, struct wm_error *err);
/* Leaves alone whatever no longer holds the token. */
void wm_link_switch_off(int32_t pid, uint32_t token, uint64_t old_limit);
/* Whether a process was given the token, or has inherited it. */
bool wm_link_has_token(int32_t pid, uint32_t token);
