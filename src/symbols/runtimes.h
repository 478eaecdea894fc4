/*
 * Finds the perf map and jitdump files of each process that generates code, if they can be trusted.
 */
#pragma once

#include "machine/machine.h"
#include "object/jit/jit.h"
#include "symbols/origin.h"

struct wm_runtime {
	uint32_t key; /* its dso */
	struct wm_jit *jit;
	bool has_map;
	bool has_dump;
	bool sought_dump;
	bool closed; /* nothing more will be written */
	const char *problem;

	/* How the process sees things. */
	struct wm_access access;
	int32_t own_pid;
	bool is_seen; /* alive, so that its user is known */
};

struct wm_runtimes {
	const struct wm_machine *machine;
	const struct wm_origin *origin;
	const char *symfs;

	WM_TABLE(struct wm_runtime) all;
	uint64_t last_refresh;
};

void wm_runtimes_free(struct wm_runtimes *runtimes);

/* Looks for the files the first time. NULL when memory runs out; lasts until the next call. */
struct wm_runtime *wm_runtimes_get(struct wm_runtimes *runtimes, uint32_t id);

/* While recording: reads what the files have gained. Returns 1 if there was anything. */
int wm_runtimes_refresh(struct wm_runtimes *runtimes, uint64_t now);
/* Forgets those whose dsos are not needed, by a flag for each. */
void wm_runtimes_release(struct wm_runtimes *runtimes, const bool *needed);
