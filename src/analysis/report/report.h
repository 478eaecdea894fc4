/* Where the time went: for each event, rows of self and total weight, flat or as a call tree. */
#pragma once

#include "base/text/grid.h"
#include "profile/summary.h"

enum wm_report_shape { WM_REPORT_FLAT, WM_REPORT_TOP_DOWN, WM_REPORT_BOTTOM_UP };

/* What stands before each stack, if a tree is written as folded stacks. */
enum wm_fold { WM_FOLD_NONE, WM_FOLD_PERCENT, WM_FOLD_PERIOD, WM_FOLD_SAMPLES };

/* The keys, in the order of their columns. */
struct wm_sort {
	enum wm_key keys[WM_KEY_COUNT];
	size_t count;
};

struct wm_report_options {
	struct wm_sort sort;
	enum wm_report_shape shape;
	bool sums_ops;        /* text has their tables by name and by file, too */
	bool by_total;        /* flat rows are ordered by total weight, not self */
	double least_percent; /* of total weight, that a row must have */
	size_t row_limit;     /* for each event; 0 for none */

	/* An empty list lets all through. Shares are of the chosen CPUs, but of all functions. */
	wm_u32_vec cpus;
	wm_word_vec functions;
	uint64_t max_stack; /* the innermost frames that count; 0 for all */
	bool hides_unknown; /* a flat table has no rows for code without names */
	bool keeps_tally;

	/* For text */
	enum wm_fold fold;
	bool shows_period;
	bool bare; /* only the rows */
};

struct wm_row {
	uint32_t context;
	uint32_t label; /* WM_NONE for the row that heads a context's tree */
	uint32_t depth;
	bool is_last; /* of its parent's rows */
	struct wm_weight self;
	struct wm_weight total; /* a sample counts once, however often a function recurs in it */
};

struct wm_event_report {
	const struct wm_event *event;
	struct wm_weight total;
	uint64_t cut_samples;
	WM_VEC(struct wm_row) rows;
	size_t rows_left_out; /* by row_limit */
};

struct wm_report {
	struct wm_report_options options;
	const struct wm_profile *profile;
	struct wm_call_tree tree;
	struct wm_tally tally; /* if it is kept, and the measure is CPU time */
	/* What the chosen functions used themselves, in a bottom-up tree. */
	WM_TABLE(struct wm_own_weight {
		struct wm_own_weight_key {
			uint32_t context;
			uint32_t label;
		} key;
		struct wm_weight weight;
	}) own_weights;
	WM_VEC(struct wm_event_report)
	events; /* as in the header; event is NULL for one not shown */
};

/* The other keys are of a whole sample. */
static inline bool wm_key_is_of_frames(enum wm_key key)
{
	return WM_FRAME_KEYS & 1U << key;
}

const char *wm_key_name(enum wm_key key);
/* "comm,dso", with perf's other spellings too. */
int wm_sort_parse(const char *text, struct wm_sort *sort, struct wm_error *err);
unsigned wm_sort_keys(const struct wm_sort *sort);

/* Reads the rest of the profile, which must outlive the report. Free it even on failure. */
int wm_report_build(struct wm_profile *profile, const struct wm_report_options *options,
		    struct wm_report *report, struct wm_error *err);
void wm_report_free(struct wm_report *report);

/* A key's value in a row. */
struct wm_key_value {
	bool present;
	const char *text; /* NULL for a number */
	int64_t number;
	bool is_path;
};

/* A text may lie in scratch, until its next use. */
struct wm_key_value wm_report_value(const struct wm_report *report, const struct wm_row *row,
				    enum wm_key key, struct wm_out *scratch);

void wm_report_warn_of_empty_keys(const struct wm_report *report);

/* A few lines on what the event's figures are of. */
void wm_report_write_heading(const struct wm_report *report, const struct wm_event_report *event,
			     struct wm_out *out);
/* width is the terminal's, or 0 to shorten nothing. */
void wm_report_write_text(const struct wm_report *report, size_t width, struct wm_out *out);
void wm_report_write_folded(const struct wm_report *report, struct wm_out *out);
void wm_report_write_json(const struct wm_report *report, struct wm_out *out);
void wm_report_write_csv(const struct wm_report *report, struct wm_out *out);

/* The steps of building that apply the options' CPUs, depth and functions. */

/* Keeps the samples of the chosen CPUs, and the innermost frames of each. */
int wm_report_narrow_samples(struct wm_report *report);
/*
 * Cuts the stacks so that the chosen functions are the roots, once a bottom-up tree is turned over.
 * Those that have none of them are dropped.
 */
int wm_report_focus(struct wm_report *report);
/* In a bottom-up tree that is all of its total, unless its callees were cut off. */
struct wm_weight wm_report_self_of_root(const struct wm_report *report, const struct wm_row *root);

/* Whether the options choose the label's function, or name none. */
bool wm_report_chooses(const struct wm_report *report, uint32_t label);
