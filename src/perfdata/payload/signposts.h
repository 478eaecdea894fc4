/*
 * Signposts as they are stored: three kinds of payload (see payload.h), laid out in
 * docs/file-format.md.
 *
 * SITES gives numbers to names and call sites, before their first use. SIGNPOSTS is a batch from
 * one thread, the sample's, and depends on no other batch. So any window of a recording is whole
 * once the SITES payloads from before it are put in front. A batch's sample has the time of its
 * earliest signpost, unless rounds forbid that; if it has a call chain, it holds one mark.
 * LABELS gives texts to spans of the sample's process, before or after their ends are stored.
 */
#pragma once

#include "perfdata/payload/payload.h"

enum { WM_SIGNPOSTS_VERSION = 1, WM_MAX_SITES = 65536 };

/* A name, and where in the source it is used. */
struct wm_site {
	const char *name;
	const char *file; /* "" for a name made at run time, as is function */
	const char *function;
	uint32_t line;
};

enum wm_signpost_kind {
	WM_SIGNPOST_MARK = 1,
	WM_SIGNPOST_BEGIN,
	WM_SIGNPOST_END,
	WM_SIGNPOST_COUNTER,
	WM_SIGNPOST_DROPPED,
};

struct wm_signpost {
	enum wm_signpost_kind kind;
	uint32_t site; /* from 1 to WM_MAX_SITES; 0 if it is not known */
	uint64_t time;
	uint64_t span;    /* BEGIN and END: equal for the two ends, and unique in the process */
	uint64_t args[2]; /* two for MARK; one for BEGIN; COUNTER's value; how many were DROPPED */
};

/* What the next signpost of a batch is relative to. Zero-initialise one for each batch. */
struct wm_batch {
	uint64_t time;
	uint64_t span;
};

struct wm_stored_label {
	uint64_t span;
	uint64_t time; /* of several for one span, the latest counts */
	const char *text;
};

void wm_site_encode(struct wm_out *out, uint32_t number, const struct wm_site *site);
void wm_signpost_encode(struct wm_out *out, struct wm_batch *batch,
			const struct wm_signpost *signpost);
void wm_label_encode(struct wm_out *out, struct wm_batch *batch,
		     const struct wm_stored_label *label);

/* These give 1 for an item, 0 at the end, or -EBADMSG. Strings point into body. */
int wm_site_decode(struct wm_cursor *body, uint32_t *number, struct wm_site *site);
int wm_signpost_decode(struct wm_cursor *body, struct wm_batch *batch,
		       struct wm_signpost *signpost);
int wm_label_decode(struct wm_cursor *body, struct wm_batch *batch, struct wm_stored_label *label);
