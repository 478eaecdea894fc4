/* The state of a profile, for the files of this folder. Views use profile.h's functions. */
#pragma once

#include "perfdata/layout/trailer.h"
#include "perfdata/payload/sums.h"
#include "perfdata/read/reader.h"
#include "profile/filter.h"
#include "profile/heap.h"
#include "profile/op_totals.h"
#include "profile/spans/signposts.h"
#include "profile/spans/windows.h"
#include "profile/stacks.h"
#include "profile/tally.h"
#include "profile/threads/coverage.h"
#include "profile/threads/states.h"
#include "symbols/names.h"
#include "tracker/tracker.h"

/* What wm_profile_summarise adds up. */
enum wm_measure {
	WM_MEASURE_CPU,
	WM_MEASURE_OFF_CPU,
	WM_MEASURE_WALL,
	WM_MEASURE_ALLOCATED, /* this and the rest are of the heap */
	WM_MEASURE_ALLOCATIONS,
	WM_MEASURE_LIVE,
	WM_MEASURE_PEAK,
	WM_MEASURE_LEAKED,
};

static inline bool wm_measures_heap(enum wm_measure measure)
{
	return measure >= WM_MEASURE_ALLOCATED;
}

struct wm_profile_options {
	struct wm_reader_options reader;
	struct wm_lookup lookup;
	struct wm_name_options names;
	struct wm_filter filter;
	enum wm_measure measure;
	bool as_recorded;          /* no gaps (coverage.h), and a hybrid CPU's halves stay apart */
	bool gaps;                 /* they are given even so */
	bool all_records;          /* else only samples are given */
	bool losses;               /* LOST records are given too, whatever the filter */
	bool unfiltered_records;   /* the filter holds only for samples */
	bool payloads;             /* the payload event's samples are given too, as records */
	bool whole_groups;         /* a sample that reads a group is given once, as its leader's */
	bool heap;                 /* its blocks are kept; a measure of the heap implies this */
	bool wakers;               /* under each wait of the elapsed measures, who ended it */
	bool folds_idle;           /* they leave out the threads that only wait for work */
	bool threads_choose_spans; /* the filter's threads and time choose only signposts; all
				      samples and waits stay, since a cause can be anywhere */
	unsigned signposts;        /* WM_SIGNPOSTS_*: what to do with them; they are never items */
};

struct wm_item {
	struct wm_entry entry;          /* a stack copy has become its sample's call chain */
	const struct wm_thread *thread; /* NULL for a record that names none */

	/* A sample that reads a group is given once for each member whose count has moved. */
	bool is_sample;
	uint32_t event;
	uint64_t weight;
	uint32_t stack;
	bool cut;
	const struct wm_kernel_op
		*op; /* what a sample of --syscalls and the like says; else NULL */
};

struct wm_profile {
	struct wm_profile_options options;
	struct wm_reader *reader;
	const struct wm_header *header;
	struct wm_tracker tracker;
	struct wm_stacks stacks;
	struct wm_names names;
	struct wm_signposts signposts;
	struct wm_op_totals op_totals; /* of the operations that have been given */

	/* These are in use only if asked for: see follow.h and elapsed.h. */
	struct wm_states states;
	wm_stretch_sink *stretch_sink;
	wm_stretch_sink *unfiltered_sink; /* or NULL */
	void *stretch_context;
	size_t events_seen;
	uint32_t measured_event; /* stands for a measure other than CPU time; else WM_NONE */
	struct wm_idle_threads {
		uint64_t count;
		uint64_t time;
		const char *comm; /* of one of them */
	} idle_threads;           /* that were left out */
	struct wm_heap heap;
	struct wm_heap_estimate {
		uint64_t moment;   /* at which the blocks were live */
		double margin;     /* of the total: two standard errors of sampling */
		uint64_t doubtful; /* the part of the total that may have been freed */
	} heap_estimate;

	bool events_surveyed;
	wm_u32_vec whole_events; /* for each event, the one that its samples count for */
	struct wm_coverage coverage;
	uint32_t covered_event;
	/* Gaps come before the item that revealed them, which waits meanwhile. */
	struct wm_item gap_item;
	struct wm_gap gap;
	bool item_waits;
	bool ended;

	struct wm_item item;
	size_t members_left; /* of the group that item's sample read */
	WM_TABLE(struct wm_last_count {
		struct wm_counter_key {
			uint64_t id;
			int64_t tid;
		} key;
		uint64_t value;
	}) counts;

	struct wm_filter asked; /* the filter as it was given */
	bool filtered;
	bool found_any;      /* a sample has been given, or the measure has added something up */
	uint64_t start_time; /* of the recording, whatever the filter; 0 until it is known */
	uint64_t window_start;
	uint64_t window_end;
	struct wm_span_index span_windows;
};

/* What one item adds to a sum. A line of folded stacks is many samples. */
static inline struct wm_weight wm_profile_weight(const struct wm_profile *profile,
						 const struct wm_item *item)
{
	return (struct wm_weight){ wm_samples_in(&profile->header->events.items[item->event].attr,
						 &item->entry.record.sample),
				   item->weight };
}

static inline const struct wm_location *wm_profile_location(const struct wm_profile *profile,
							    uint32_t id)
{
	return &profile->tracker.locations.all.items[id];
}

static inline const struct wm_dso *wm_profile_dso_at(const struct wm_profile *profile,
						     uint32_t location)
{
	return wm_machine_dso(&profile->tracker.machine,
			      wm_profile_location(profile, location)->key.dso);
}

/* Whether a stack stands for CPU time that was not sampled. */
static inline bool wm_profile_is_unsampled(const struct wm_profile *profile, uint32_t stack)
{
	return stack != WM_EMPTY_STACK &&
	       wm_profile_dso_at(profile, wm_stack_top(&profile->stacks, stack).location)->kind ==
		       WM_DSO_UNSAMPLED;
}

/* For a half of a hybrid CPU's event, the event that adds the halves up. Else the event itself. */
static inline uint32_t wm_profile_whole_event(const struct wm_profile *profile, uint32_t event)
{
	return event < profile->whole_events.count ? profile->whole_events.items[event] : event;
}
