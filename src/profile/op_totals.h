/* A profile's operations, summed by what they were and the file that they concerned. */
#pragma once

#include "base/strings.h"
#include "perfdata/payload/activity.h"

/* Equal strings have equal pointers. */
struct wm_topic {
	const char *name;
	const char *file;
	uint64_t kind; /* enum wm_op_kind */
};

struct wm_op_totals_row {
	struct wm_op_totals_key {
		struct wm_topic topic;
		int32_t error;
		uint32_t use; /* enum wm_file_use */
	} key;
	uint64_t count;
	uint64_t unfinished;
	uint64_t amount;
	uint64_t largest;
	uint64_t bytes; /* that were read or written */
};

/* Zero-initialised is empty. */
struct wm_op_totals {
	WM_TABLE(struct wm_op_totals_row) rows;
	struct wm_strings strings;
	struct wm_kernel_op last; /* with the totals's strings */
	uint32_t last_row;
};

void wm_op_totals_free(struct wm_op_totals *op_totals);
int wm_op_totals_add(struct wm_op_totals *op_totals, struct wm_kernel_op op);

/* Some rows together. */
struct wm_op_totals_sum {
	const char *key; /* their name, or their file */
	uint64_t count;
	uint64_t unfinished;
	uint64_t errors;
	uint64_t amount;
	uint64_t largest;
	uint64_t amount_by_use[WM_USES];
	uint64_t bytes_by_use[WM_USES];
	int chief_error; /* the most frequent, or 0 */
	uint64_t chief_error_count;
};

/* Sorted, the largest amount first, so walk it but look nothing up in it. */
typedef WM_TABLE(struct wm_op_totals_sum) wm_op_totals_sums;

/* sums starts empty; free it even on failure. By file, operations without one are left out. */
int wm_op_totals_sum(const struct wm_op_totals *op_totals, enum wm_op_kind kind, bool by_file,
		     wm_op_totals_sums *sums);
