/* Finding the function that a user means, and writing its annotation. */
#pragma once

#include "analysis/annotate/annotate.h"

typedef WM_VEC(const struct wm_sampled_function *) wm_function_list;

/*
 * Lists the functions that typed may mean, among those in the filter's dsos: the ones of that very
 * name; failing that, those that add a scope, template arguments or parameters to it. Without typed
 * it lists the hottest. If there is none it fails, and suggests a name.
 */
int wm_annotator_find(const struct wm_annotator *annotator, const char *typed,
		      const struct wm_filter *filter, wm_function_list *matches,
		      struct wm_error *err);

struct wm_listing_options {
	const struct wm_event *event;
	bool lines;   /* list the source lines */
	bool all;     /* as text, even what lies far from any sample */
	size_t width; /* the terminal's, or 0 to shorten nothing */
};

void wm_annotation_write_text(const struct wm_annotation *annotation,
			      const struct wm_listing_options *options, struct wm_out *out);
void wm_annotation_write_json(const struct wm_annotation *annotation,
			      const struct wm_listing_options *options, struct wm_out *out);
void wm_annotation_write_csv(const struct wm_annotation *annotation,
			     const struct wm_listing_options *options, struct wm_out *out);
