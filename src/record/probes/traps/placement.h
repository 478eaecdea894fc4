/* Keeps the hooks that are on set in all of the target's processes, as those come and go. */
#pragma once

#include "record/probes/traps/traps.h"

/* Zero-initialised, with its first three fields, is empty. */
struct wm_placement {
	const struct wm_record_context *context;
	const struct wm_plan *plan;
	const struct wm_traps *traps;
	uint64_t wanted; /* a bit for each hook */
	WM_TABLE(struct wm_probed_process {
		int32_t key;     /* its pid */
		uint64_t has;    /* a bit for each hook */
		uint64_t set_at; /* when it last got any */
		bool is_due;     /* for a look at what it lacks */
		bool awaits_exec;
		bool has_heirs;
		bool has_ended;
	}) processes;
	WM_VEC(struct wm_set_trap {
		int fd;
		int32_t pid; /* 0 once it serves only heirs */
		uint32_t hook;
	}) set;
};

void wm_placement_free(struct wm_placement *placement);

/* Adds the target's running processes, or its command, unless they are known. */
int wm_placement_find_processes(struct wm_placement *placement);
/* For each FORK, EXIT, COMM and MMAP2 record. */
int wm_placement_follow(struct wm_placement *placement, const struct wm_record *record);
/* Takes out the hooks that are no longer wanted, and sets those that are missing. */
int wm_placement_update(struct wm_placement *placement, uint64_t wanted, struct wm_error *err);
/* Whether a process lacks a hook since it has yet to map the file. */
bool wm_placement_is_waiting(const struct wm_placement *placement);
