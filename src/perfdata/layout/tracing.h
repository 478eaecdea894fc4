/* The tracing data of a recording: the text with which the kernel describes each tracepoint. */
#pragma once

#include "base/arena.h"
#include "base/table.h"

/* 0x17 0x08 'D' */
#define WM_TRACING_MAGIC "\027\010Dtracing"

struct wm_trace_format {
	uint64_t key; /* the tracepoint's id, which is its attr's config */
	const char *system;
	const char *name; /* with the system, as in "sched:sched_switch" */
	const char *text;
};

/* Zero-initialised is empty. */
struct wm_tracing {
	WM_TABLE(struct wm_trace_format) formats;
	const char *strings; /* the kernel's constant strings by address; may be NULL */
	bool big_endian;
	uint8_t long_size;
};

/* Keeps what precedes any damage, and then gives -EBADMSG. Borrows section; copies go to arena. */
int wm_tracing_decode(struct wm_tracing *tracing, struct wm_bytes section, struct wm_arena *arena);
