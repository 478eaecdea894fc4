/*
 * A recording's signposts: spans with their two ends paired, marks and counters.
 *
 * A profile fills one in as it is read. With WM_SIGNPOSTS_KEEP among its options, the three lists
 * are complete, filtered and sorted by time once wm_profile_next has returned 0:
 *
 *	wm_vec_each(span, &profile->signposts.spans)
 *		if (wm_span_is_whole(span))
 *			show(wm_signposts_site(&profile->signposts, span->site)->name, ...);
 *
 * With WM_SIGNPOSTS_STREAM, wm_profile_next_signpost gives them in turn between its items.
 */
#pragma once

#include "base/strings.h"
#include "perfdata/payload/activity.h"
#include "perfdata/payload/signposts.h"
#include "profile/filter.h"

/* Either fills in sites, total and dropped. */
enum { WM_SIGNPOSTS_KEEP = 1, WM_SIGNPOSTS_STREAM = 2 };

/* For a timeline that is to be drawn: system calls are kept as spans, and rarer operations as
 * marks. */
enum { WM_SIGNPOSTS_OF_OPS = 4 };

/* For those who keep spans only for their times. */
enum { WM_SIGNPOSTS_UNLABELLED = 8 };

/* The function of their sites, whose file is the operation's. Their first argument is its result.
 */
#define WM_SITE_OF_OP "[kernel]"

static inline bool wm_site_is_op(const struct wm_site *site)
{
	return strcmp(site->function, WM_SITE_OF_OP) == 0;
}

/* A thread under one of its names. tid is -1 if the recorder could not tell. */
struct wm_emitter {
	struct wm_emitter_key {
		int32_t pid;
		int32_t tid;
		const char *comm; /* borrowed from the machine */
	} key;
	bool spans_cross; /* one began inside another and outlasted it, whatever the filter */
};

struct wm_paired_span {
	uint64_t begin; /* if it never began, the same as end */
	uint64_t end;   /* if it never ended, the same as begin; never less */
	uint64_t arg;
	uint32_t site;
	uint32_t began_on; /* an emitter; WM_NONE if the recording lacks the beginning */
	uint32_t ended_on; /* likewise */
	uint32_t label;    /* see wm_span_label_of */
	uint64_t id;       /* within its process; 0 for one that is made up */
};

/* A span of which the recording has one end. Another file of its recorder may have the other. */
struct wm_half_span {
	struct wm_paired_span span;
	uint64_t id; /* within its process */
};

/* A mark, or with args[0] as a signed number, one value of a counter. */
struct wm_instant {
	uint64_t time;
	uint64_t args[2];
	uint32_t site;
	uint32_t emitter;
	uint32_t stack; /* in the profile's stacks; WM_EMPTY_STACK if it has none */
};

/* A signpost as it was stored, but that its site is an id here. */
struct wm_emitted_signpost {
	struct wm_signpost signpost;
	uint32_t emitter;
	uint32_t stack;
	uint64_t arrival;
};

typedef WM_VEC(struct wm_instant) wm_instant_vec;

/* Zero-initialised is empty. */
struct wm_signposts {
	unsigned wanted;
	WM_VEC(struct wm_paired_span) spans;
	WM_VEC(struct wm_half_span) halves; /* among those, but unsorted and unfiltered */
	wm_instant_vec marks;
	wm_instant_vec counters;
	uint64_t total;      /* in the recording, whatever the filter; a span is two */
	uint64_t dropped;    /* while recording, whatever the filter */
	uint64_t unreadable; /* payloads that are damaged, or from a later waymark */

	WM_VEC(struct wm_site) sites; /* equal names are equal pointers; site 0 is "[unknown]" */
	WM_TABLE(struct wm_emitter) emitters;

	struct wm_strings strings;
	wm_u32_vec site_by_number;
	WM_TABLE(struct wm_op_site {
		struct wm_op_site_key {
			const char *name;
			const char *file;
			uint64_t kind;
		} key;
		uint32_t site;
	}) op_sites;
	WM_TABLE(struct wm_lone_end {
		struct wm_span_key {
			uint64_t id;
			int64_t pid;
		} key;
		size_t span;
	}) lone_ends;
	WM_TABLE(struct wm_given_label {
		struct wm_span_key key;
		uint64_t time;
		uint32_t label;
	}) labels;
	WM_VEC(struct wm_emitted_signpost) upcoming; /* a heap, the earliest first */
};

void wm_signposts_free(struct wm_signposts *signposts);

/* Takes in the payload of a payload event's sample, and ignores kinds that are not ours. */
int wm_signposts_add(struct wm_signposts *signposts, struct wm_payload payload,
		     struct wm_emitter_key emitter, uint32_t stack);
/* Takes in an operation that ended at this time, if those are wanted. Its strings must be interned.
 */
int wm_signposts_add_op(struct wm_signposts *signposts, const struct wm_kernel_op *op,
			uint64_t time, struct wm_emitter_key emitter, uint32_t stack);
/* Drops all signposts, for spans that are made up. Gives the site for those; 0 when memory runs
 * out. */
uint32_t wm_signposts_begin_making(struct wm_signposts *signposts, const char *name);
int wm_signposts_make_span(struct wm_signposts *signposts, uint32_t site,
			   struct wm_emitter_key emitter, uint64_t begin, uint64_t end);
/* Empties the lists of all but the spans that wait for their other end. */
int wm_signposts_keep_only_open(struct wm_signposts *signposts);
/*
 * Filters and sorts the lists. A span stays if it overlaps the time from start to end, and either
 * of its threads passes the filter.
 */
int wm_signposts_finish(struct wm_signposts *signposts, const struct wm_filter *filter,
			uint64_t start, uint64_t end);

/* The earliest signpost that has not been given yet, unless it is later than time. Unfiltered. */
bool wm_signposts_next(struct wm_signposts *signposts, uint64_t time,
		       struct wm_emitted_signpost *emitted);

static inline const struct wm_site *wm_signposts_site(const struct wm_signposts *signposts,
						      uint32_t site)
{
	return &signposts->sites.items[site];
}

static inline const struct wm_emitter_key *
wm_signposts_emitter(const struct wm_signposts *signposts, uint32_t emitter)
{
	return &signposts->emitters.items[emitter].key;
}

/* NULL if it has none. Equal labels are equal pointers. They are the target's own text. */
static inline const char *wm_span_label_of(const struct wm_signposts *signposts,
					   const struct wm_paired_span *span)
{
	return span->label ? signposts->strings.all.items[span->label - 1] : NULL;
}

/* A label as a user gives it: all of one if any span has just that, and else any part. */
struct wm_label_choice {
	const char *text; /* NULL chooses no span */
	bool is_whole;
};

struct wm_label_choice wm_choose_label(const struct wm_signposts *signposts, const char *text);
bool wm_has_label(const struct wm_signposts *signposts, const struct wm_paired_span *span,
		  struct wm_label_choice choice);

static inline bool wm_span_is_whole(const struct wm_paired_span *span)
{
	return span->began_on != WM_NONE && span->ended_on != WM_NONE;
}

static inline uint64_t wm_span_duration(const struct wm_paired_span *span)
{
	return span->end - span->begin;
}
