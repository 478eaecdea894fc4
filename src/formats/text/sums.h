/*
 * Stacks with weights as a recording: each becomes one record of sums (perfdata/payload/sums.h),
 * and each distinct name an address of its own, which the trailer names.
 */
#pragma once

#include "base/strings.h"
#include "formats/perfdata_builder.h"
#include "perfdata/read/importer.h"

struct wm_summed_frame {
	struct wm_bytes name;
	bool in_kernel; /* counts only if all that it calls is, too */
};

/* Zero-initialised but for the builder is empty. */
struct wm_sums_builder {
	struct wm_perfdata_builder builder;
	WM_VEC(struct wm_summed_frame) frames; /* of the next stack, outermost first */

	struct wm_strings threads;
	struct wm_strings functions[2]; /* by whether they are the kernel's */
	wm_u64_vec chain;
	uint64_t total;
	size_t too_deep;
};

void wm_sums_builder_free(struct wm_sums_builder *sums);

/* Returns the event's index. period is the weight that stands for one sample. */
int wm_sums_add_event(struct wm_sums_builder *sums, const char *name, uint64_t period);
/* Takes the frames, and leaves none. thread may be empty. */
int wm_sums_add(struct wm_sums_builder *sums, uint32_t event, struct wm_bytes thread,
		uint64_t weight, struct wm_error *err);
int wm_sums_finish(struct wm_sums_builder *sums, const struct wm_import *import);

/* The marker for text that ends with the name of time that was not sampled, or 0. */
uint64_t wm_unsampled_ip_ending(struct wm_bytes text);
