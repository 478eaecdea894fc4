/*
 * Fills tracepoints' fields into a stream of text. libtraceevent does that by running small
 * programs that come from the recording, and trusts them. So it works in a child process, a batch
 * at a time, where a damaged one can neither crash nor hang us: its samples are then shown as
 * bytes.
 */
#pragma once

#include "profile/profile.h"

struct wm_trace_batch {
	struct wm_profile *profile;
	struct wm_out text; /* in memory: what surrounds the gaps */
	wm_byte_vec raws;
	WM_VEC(struct wm_trace_gap {
		uint64_t format; /* its key */
		size_t text_at;
		size_t raw_at;
		size_t raw_size;
	}) gaps;
	wm_u64_vec failed_formats;
};

void wm_trace_batch_free(struct wm_trace_batch *batch);

/* Leaves a gap for the fields of a sample of this event, at the end of the text. */
int wm_trace_batch_add(struct wm_trace_batch *batch, const struct wm_attr *attr,
		       struct wm_bytes raw);
/* Moves the text to out, with its gaps filled. */
int wm_trace_batch_drain(struct wm_trace_batch *batch, struct wm_out *out);

static inline bool wm_trace_batch_is_full(const struct wm_trace_batch *batch)
{
	return batch->text.size + batch->raws.count >= WM_MIB(4);
}
