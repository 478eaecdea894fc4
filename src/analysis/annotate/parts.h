/* What the files behind annotate.h share. */
#pragma once

#include "analysis/annotate/annotate.h"

/* The innermost frame that has this name, or NULL. */
const struct wm_frame *wm_frame_named(const struct wm_frames *frames, const char *name);

/* Gives an instruction its place in the source. frame is the annotated one of its frames. */
void wm_place_code_line(const struct wm_frames *frames, const struct wm_frame *frame,
			struct wm_code_line *line);
/* Completes a body, which so far lists only the sampled offsets, from its binary. */
int wm_annotate_body(struct wm_annotator *annotator, struct wm_annotation *annotation,
		     struct wm_body *body);

/* Adds the text to a file that so far lists only its sampled lines. dso holds its code. */
int wm_annotate_file(const struct wm_annotator *annotator, struct wm_annotation *annotation,
		     uint32_t dso, struct wm_source_file *file);

static inline void wm_counts_add(struct wm_counts *sum, struct wm_counts part)
{
	wm_weight_add(&sum->self, part.self);
	wm_weight_add(&sum->total, part.total);
}
