/* A profile in another tool's format. Each format has a file, and a line in export.c. */
#pragma once

#include "profile/summary.h"

struct wm_export_format {
	const char *name;
	const char *extension; /* that implies it */
	const char *summary;
	bool binary;      /* not for a terminal */
	bool private;     /* holds all that a recording does, so only its owner may read it */
	bool all_records; /* needs more than the samples */
	bool lines;       /* needs files and lines */
	/* Sets what else the profile must be opened with; may be NULL. */
	void (*prepare)(struct wm_profile_options *options);
	/* Reads the rest of the profile. out writes to a descriptor, and is left to flush. */
	int (*write)(struct wm_profile *profile, struct wm_out *out, struct wm_error *err);
};

/* The index-th format, or NULL after the last. */
const struct wm_export_format *wm_export_format(size_t index);

int wm_export_folded(struct wm_profile *profile, struct wm_out *out, struct wm_error *err);
int wm_export_aux(struct wm_profile *profile, struct wm_out *out, struct wm_error *err);
void wm_export_perf_prepare(struct wm_profile_options *options);
int wm_export_perf(struct wm_profile *profile, struct wm_out *out, struct wm_error *err);
int wm_export_svg(struct wm_profile *profile, struct wm_out *out, struct wm_error *err);
