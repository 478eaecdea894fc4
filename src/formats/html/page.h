/*
 * What the parts of html.c share. A page's data is JSON, but for its long tables of numbers, which
 * are packed beside it. viewer/model/data.js describes it all. Page and data always travel
 * together, so the form may change freely.
 */
#pragma once

#include "base/text/json.h"
#include "formats/html/options.h"
#include "profile/threads/timeline.h"

/* Numbers things densely, in the order of their first use, so that the page holds no others. */
struct wm_numbering {
	wm_u32_vec number_of; /* by id: 1 + its number, or 0 */
	wm_u32_vec ids;       /* by number */
};

struct wm_page {
	struct wm_profile *profile;
	const struct wm_html_options *options;
	struct wm_timeline timeline;
	uint32_t elapsed_site; /* of the spans that are made up, or 0 */
	uint32_t busy_site;

	struct wm_out text;
	struct wm_json json; /* writes to text */
	struct wm_out columns;
	bool exhausted; /* memory ran out: write everything, then check once */

	struct wm_numbering threads;
	struct wm_numbering processes; /* by their first threads */
	struct wm_numbering stacks;
	struct wm_numbering locations;
	WM_TABLE(struct wm_page_waker { uint32_t key; }) wakers; /* that are no threads */
	/* Keyed by the profile's pointers. An entry's index is its number in the page. */
	WM_TABLE(struct wm_page_function {
		struct wm_page_function_key {
			const char *name;
			const char *binary; /* NULL for the root of a cut stack */
			uint64_t in_kernel;
		} key;
	}) functions;
	WM_TABLE(struct wm_page_string { const char *key; }) binaries, files, span_names, labels;
};

void wm_page_free(struct wm_page *page);

/* The number of a key in one of the page's tables, to which it is added if it is new. */
#define wm_page_intern(page, table, key_address)                                             \
	({                                                                                   \
		const void *found_ = wm_table_put(&(page)->table, key_address);              \
		(page)->exhausted |= !found_;                                                \
		found_ ? (__typeof__((page)->table.items))found_ - (page)->table.items : -1; \
	})

/* The number of an id, which gets the next if it has none. -1 for WM_NONE. */
int64_t wm_page_number(struct wm_page *page, struct wm_numbering *numbering, uint32_t id);
/* The same for one of the profile's stacks, whose callers get lower numbers. */
int64_t wm_page_stack(struct wm_page *page, uint32_t stack);
/* -1 for NULL. */
int64_t wm_page_file(struct wm_page *page, const char *path);

/* No real figure comes near this, and a damaged one must not turn negative. */
static inline int64_t wm_page_bounded(uint64_t value)
{
	return (int64_t)WM_MIN(value, WM_BIT(61));
}

/* The recording's time that is the page's 0: that from which --time counts. */
uint64_t wm_page_origin(const struct wm_page *page);
int64_t wm_page_moment(const struct wm_page *page, uint64_t time);
/* The number of a track. -1 for WM_NO_WAKER, and less for a waker that is no thread. */
int64_t wm_page_thread(struct wm_page *page, uint32_t track);
int64_t wm_page_emitter(struct wm_page *page, uint32_t emitter, uint64_t time);

/* JavaScript's numbers have 53 bits, so an argument goes in halves. */
#define WM_HALVES(word) (int64_t)((word) >> 32), (int64_t)((word)&UINT32_MAX)

/* Whether its stack stands for so many other waits, or with -1 another's stands for it. */
static inline int64_t wm_page_others(const struct wm_stretch *wait)
{
	return wait->left_out ? -1 : wait->others;
}

enum { WM_PAGE_MAX_COLUMNS = 10 };

/* A table that is being filled. Start with only the columns' names, and which are deltas. */
struct wm_page_table {
	struct wm_page_column {
		const char *name;
		bool delta; /* each value is near the last, so their difference is stored */
		int64_t last;
		struct wm_out bytes;
	} columns[WM_PAGE_MAX_COLUMNS];
	size_t rows;
};

/* row has a value for each column. */
void wm_page_add_row(struct wm_page_table *table, const int64_t *row);
/* Moves the table into the page, and frees it. */
void wm_page_add_table(struct wm_page *page, const char *name, struct wm_page_table *table);

/* The parts, in the order that they are written. Each may number things that later ones list. */
int wm_page_write_timeline(struct wm_page *page);
/* This one replaces the profile's signposts. */
int wm_page_write_spans(struct wm_page *page);
void wm_page_write_heap(struct wm_page *page);
void wm_page_write_threads(struct wm_page *page);
void wm_page_write_stacks(struct wm_page *page);
int wm_page_write_listings(struct wm_page *page);
void wm_page_write_names(struct wm_page *page);
void wm_page_write_facts(struct wm_page *page);

void wm_page_write_warnings(struct wm_page *page);
/* The document around data that has been written. */
int wm_page_write_document(const struct wm_page *page, const char *title, struct wm_out *out);

/* What was recorded, as a person would call it. */
void wm_page_title(const struct wm_page *page, struct wm_out *out);
