/* A profile in another tool's format. Each format has a file, and a line in export.c. */
#pragma once

#include "profile/summary.h"

struct wm_export_format {
	const char *name;        /* first, so that the formats serve as an option's choices */
	const char *patterns[2]; /* of the file names that imply it, as for the shell */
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

/* SerenityOS's Profiler stops at some types of event, and nearly every recording has switches. */
enum wm_perfcore_types { WM_PERFCORE_BUT_SWITCHES, WM_PERFCORE_ALL, WM_PERFCORE_LOADABLE };

/* Ends with a zeroed one. */
extern const struct wm_export_format wm_export_formats[];
/* The format that a file's name implies, or NULL. */
const struct wm_export_format *wm_export_format_of(const char *path);

/* Picks among a format's words for the unit of an event's weights. */
const char *wm_export_unit(const struct wm_event *event, const char *nanoseconds, const char *bytes,
			   const char *other);

/* Folded stacks and a fleet's profiles have none. */
bool wm_export_has_times(const struct wm_profile *profile);
int wm_export_need_times(const struct wm_profile *profile, struct wm_error *err);

int wm_export_callgrind(struct wm_profile *profile, struct wm_out *out, struct wm_error *err);
int wm_export_chrome(struct wm_profile *profile, struct wm_out *out, struct wm_error *err);
int wm_export_firefox(struct wm_profile *profile, struct wm_out *out, struct wm_error *err);
void wm_export_perfcore_prepare(struct wm_profile_options *options);
int wm_export_perfcore(struct wm_profile *profile, struct wm_out *out, struct wm_error *err);
int wm_export_perfcore_of(struct wm_profile *profile, enum wm_perfcore_types types,
			  struct wm_out *out, struct wm_error *err);
int wm_export_pprof(struct wm_profile *profile, struct wm_out *out, struct wm_error *err);
int wm_export_speedscope(struct wm_profile *profile, struct wm_out *out, struct wm_error *err);
int wm_export_folded(struct wm_profile *profile, struct wm_out *out, struct wm_error *err);
int wm_export_aux(struct wm_profile *profile, struct wm_out *out, struct wm_error *err);
void wm_export_perf_prepare(struct wm_profile_options *options);
int wm_export_perf(struct wm_profile *profile, struct wm_out *out, struct wm_error *err);
int wm_export_svg(struct wm_profile *profile, struct wm_out *out, struct wm_error *err);
