/* The living threads that have a recording's events: those it began with, and their heirs. */
#pragma once

#include "abi/record.h"
#include "base/table.h"
#include "record/options.h"

/* Zero-initialised is empty. */
struct wm_thread_set {
	WM_TABLE(struct wm_thread_set_entry {
		int32_t key; /* tid */
		int32_t pid;
		uint64_t time; /* of its latest news */
		bool exited;   /* before its birth was read, from another ring */
	}) threads;
};

void wm_thread_set_free(struct wm_thread_set *followed);

/* Threads that have gone are left out. */
int wm_thread_set_add(struct wm_thread_set *followed, const wm_u64_vec *tids);

/* For one whose EXIT was lost, before a stranger gets its tid. */
void wm_thread_set_forget(struct wm_thread_set *followed, int32_t tid);

static inline bool wm_changes_thread_set(struct wm_record_header header)
{
	return header.type == WM_RECORD_FORK || header.type == WM_RECORD_EXIT;
}

/* Takes those records, which need not be in order. */
int wm_thread_set_apply(struct wm_thread_set *followed, const struct wm_target_options *options,
			const struct wm_record *record);
