/* What a timeline shows on each thread besides its samples: spans, marks, counters and waits. */
#pragma once

#include "formats/thread_samples.h"

enum wm_happening_kind {
	WM_HAPPENING_SPAN,
	WM_HAPPENING_WAIT,
	WM_HAPPENING_MARK,
	WM_HAPPENING_COUNTER
};

struct wm_happening {
	enum wm_happening_kind kind;
	uint32_t node; /* of its stack, in the weave's tree */
	const char *name;
	uint64_t begin;
	uint64_t end; /* a span that lacks an end reaches to that end of the recording */
	union {
		const struct wm_paired_span *span;
		const struct wm_stretch *wait;
		const struct wm_instant *instant;
	};
};

typedef WM_VEC(struct wm_happening) wm_happening_vec;

/* Zero-initialised is empty. */
struct wm_happenings {
	/* For each strand: the earliest first, and of those that begin together the longest. */
	WM_VEC(wm_happening_vec) by_strand;
};

/* A span is on the thread that began it. Borrows from the weave; free it even on failure. */
int wm_happenings_gather(const struct wm_weave *weave, struct wm_happenings *happenings);
void wm_happenings_free(struct wm_happenings *happenings);

/* Writes what there is to say about it, as members of an open object. */
void wm_happening_write_fields(const struct wm_weave *weave, const struct wm_happening *happening,
			       struct wm_json *json);
