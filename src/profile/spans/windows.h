/*
 * The --span filter: for each thread, the times when it was inside a chosen span. Whether a span is
 * slow shows only at its end, so they come from a pass of their own over the recording, which keeps
 * just the open spans and the result.
 */
#pragma once

#include "perfdata/read/reader.h"
#include "profile/spans/span_index.h"

/*
 * Reads the whole recording, but leaves reader where it was.
 * Fails if the recording has no span of the filter's name.
 */
int wm_span_windows_find(struct wm_span_index *found, const struct wm_reader *reader,
			 const struct wm_filter *filter, struct wm_warnings *warnings,
			 struct wm_error *err);

/* Fails with a message that offers the closest of names, or lists them. typed may be NULL. */
int wm_fail_for_span_name(const char *typed, const wm_word_vec *names, struct wm_error *err);
