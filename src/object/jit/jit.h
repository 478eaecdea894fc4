/*
 * The code that one process generated at run time, as its runtime described it in a perf map
 * (/tmp/perf-PID.map) or a jitdump file. Runtimes reuse addresses, so every question has a time.
 */
#pragma once

#include "object/place.h"

struct wm_jit;

enum wm_jit_format { WM_JIT_PERF_MAP, WM_JIT_DUMP };

enum {
	WM_JIT_MAX_FUNCTIONS = 8 << 20, /* in a process; later ones are ignored */
	WM_JIT_MAX_LINES = 32 << 20,    /* likewise */
	WM_JIT_MAX_NAME = 4096,         /* longer names are cut */
	WM_JIT_MAX_CODE_SIZE = 1 << 30, /* a larger function is ignored */
	WM_JIT_MAX_RECORD = 64 << 20,   /* a longer line or record ends the reading of its file */
};

int wm_jit_create(struct wm_jit **jit);
void wm_jit_free(struct wm_jit *jit);

/* Takes over fd, a file that may still be growing, in place of any earlier one of its format. */
void wm_jit_attach(struct wm_jit *jit, enum wm_jit_format format, int fd);
/*
 * Reads what the files have gained. A perf map has no times, so its new lines are taken to hold
 * from since, the time of the last look (0 when reading after the fact). Returns 1 if anything was
 * new, else 0.
 */
int wm_jit_refresh(struct wm_jit *jit, uint64_t since);
/*
 * Says that the samples' clock is not CLOCK_MONOTONIC, which jitdump files use. Their code is then
 * treated like a perf map's. Call it before the first refresh.
 */
void wm_jit_ignore_times(struct wm_jit *jit);
/* Closes the files and keeps what was read. */
void wm_jit_detach(struct wm_jit *jit);

/*
 * Names the code that was at address at a time on the samples' clock; depth is 0 if there was
 * none. Strings last as long as jit. Returns true if the name is a guess, because different
 * functions had the address and nothing tells their times apart.
 */
bool wm_jit_describe(struct wm_jit *jit, uint64_t address, uint64_t time, struct wm_place *place);
struct wm_jit_arrival {
	uint64_t since; /* UINT64_MAX if there has been none */
	bool timed;     /* since is exact; otherwise the code came at some time after it */
};

/* When the first code came to address. */
struct wm_jit_arrival wm_jit_first_arrival(struct wm_jit *jit, uint64_t address);
/* The first time after time at which other code took address; UINT64_MAX if none did. */
uint64_t wm_jit_replaced_at(struct wm_jit *jit, uint64_t address, uint64_t time);
