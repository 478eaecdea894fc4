/*
 * The recorder's side of signposts (signpost/protocol.h): it switches them on in processes, accepts
 * their shared memory, and turns what is in it into payloads for the payload event
 * (perfdata/payload/signposts.h). It trusts nothing that a target sends, and never waits for one.
 *
 * One thread at a time may use a collector.
 */
#pragma once

#include "record/signposts/sink.h"

struct wm_collector;

/* token is from wm_link_new_token. */
int wm_collector_create(struct wm_collector_sink sink, uint32_t token,
			struct wm_collector **collector, struct wm_error *err);
/* Switches signposts off again, wherever they are still on. */
void wm_collector_free(struct wm_collector *collector);
/* Before the first pass: what happens earlier than this is neither stored nor counted. */
void wm_collector_ignore_before(struct wm_collector *collector, uint64_t time);

/*
 * Switches signposts on in a running process, and in those that it starts from now on. Having no
 * signposts is no failure.
 */
int wm_collector_attach(struct wm_collector *collector, int32_t pid, struct wm_error *err);
/* The same for a child of ours that is about to exec. */
void wm_collector_attach_command(struct wm_collector *collector, int32_t pid);
/* Whether a process has been neither attached to, nor started by one that was. */
bool wm_collector_lacks(const struct wm_collector *collector, int32_t pid);

/* For each FORK record of a new process: signposts are taken only from those that are recorded. */
void wm_collector_admit(struct wm_collector *collector, int32_t pid);
/* For each COMM record of an exec, so that the old program's rings are let go. */
void wm_collector_note_exec(struct wm_collector *collector, int32_t pid, uint64_t time);

/* Accepts new pools and empties them all. Call it every 10 ms, after reading the kernel's rings. */
void wm_collector_pass(struct wm_collector *collector);
/* After a pass, more may be added to it. */
struct wm_batcher *wm_collector_batcher(struct wm_collector *collector);
/* The last pass, which also switches signposts off. It warns of whatever was lost. */
struct wm_collector_totals wm_collector_finish(struct wm_collector *collector,
					       struct wm_warnings *warnings);
