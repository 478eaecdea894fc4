/* What `waymark locks` shows: the locks that threads slept for, who waited, and who held them. */
#pragma once

#include "profile/call_tree.h"
#include "profile/origins/lock_index.h"

enum wm_lock_role { WM_WAITER, WM_HOLDER, WM_LOCK_ROLES };

/* Threads of one name with one stack. A holder's time is the waiting that it caused. */
struct wm_lock_party {
	struct wm_lock_party_key {
		uint32_t node;
		uint32_t kind; /* see wm_origin_kind_name */
	} key;
	double time;
};

/* Sorted, the most time first, so walk it but look nothing up in it. */
typedef WM_TABLE(struct wm_lock_party) wm_lock_parties;

/* For qsort. */
int wm_lock_party_compare(const void *left, const void *right);

struct wm_contention {
	const char *name;
	struct wm_lock_key lock;
	uint64_t waits;
	uint64_t time;
	uint64_t longest;
	uint64_t unattributed; /* the part of the time whose holder is not known */
	wm_lock_parties parties[WM_LOCK_ROLES];
};

/* Zero-initialised is empty. It borrows from the timeline's profile. */
struct wm_locks {
	const struct wm_timeline *timeline;
	WM_VEC(struct wm_contention) all; /* the most time first */
	uint64_t unclassified;            /* blocked time with no stack to tell a lock by */
	struct wm_call_tree tree;         /* only for its nodes' parents, labels and contexts */
	struct wm_strings strings;
};

/* The timeline has all threads and times; its profile's filter chooses the waits. Free locks even
 * on failure. */
int wm_locks_find(const struct wm_timeline *timeline, struct wm_locks *locks, struct wm_error *err);
void wm_locks_free(struct wm_locks *locks);

/* Its variable, or else its address. Not escaped. */
void wm_write_lock_name(const struct wm_lock *lock, struct wm_out *out);

/* limit is of locks. width is the terminal's, or 0. */
void wm_locks_write_text(const struct wm_locks *locks, size_t limit, size_t width,
			 struct wm_out *out);
void wm_locks_write_json(const struct wm_locks *locks, struct wm_out *out);
void wm_locks_write_csv(const struct wm_locks *locks, struct wm_out *out);
