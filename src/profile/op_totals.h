/* A profile's acts, summed by what they were and the file that they concerned. */
#pragma once

#include "base/strings.h"
#include "perfdata/payload/activity.h"

/* Equal strings have equal pointers. */
struct wm_topic {
	const char *name;
	const char *file;
	uint64_t kind; /* enum wm_act_kind */
};

struct wm_ledger_row {
	struct wm_ledger_key {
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
struct wm_ledger {
	WM_TABLE(struct wm_ledger_row) rows;
	struct wm_strings strings;
	struct wm_act last; /* with the ledger's strings */
	uint32_t last_row;
};

void wm_ledger_free(struct wm_ledger *ledger);
int wm_ledger_add(struct wm_ledger *ledger, struct wm_act act);

/* Some rows together. */
struct wm_ledger_sum {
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
typedef WM_TABLE(struct wm_ledger_sum) wm_ledger_sums;

/* sums starts empty; free it even on failure. By file, acts without one are left out. */
int wm_ledger_sum(const struct wm_ledger *ledger, enum wm_act_kind kind, bool by_file,
		  wm_ledger_sums *sums);
