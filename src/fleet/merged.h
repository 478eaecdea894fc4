/* Sums by event, thread name and stack, with the names of their frames, as a server gave them. */
#pragma once

#include "base/strings.h"
#include "fleet/kinds.h"
#include "profile/filter.h"
#include "profile/tally.h"

/* A stretch of one of the vectors in struct wm_merged. */
struct wm_frame_range {
	uint32_t first;
	uint32_t count;
};

/* Zero-initialised is empty. Its tables' entries are referred to by index. */
struct wm_merged {
	/* Of the recordings that match by time and label, each as a whole. */
	struct wm_merged_sources {
		uint64_t recordings;
		uint64_t hosts;
		uint64_t samples;
		uint64_t lost;
		uint64_t first_time;
		uint64_t last_time;
		uint64_t first_day;
		uint64_t last_day;
	} sources;

	uint64_t samples;
	uint64_t left_out; /* samples of unknown kinds */
	WM_TABLE(struct wm_merged_event {
		struct wm_merged_event_key {
			const char *name;
			uint32_t kind; /* enum wm_fleet_kind */
			uint32_t user_only;
		} key;
		struct wm_weight total;
		double rough_period; /* does not wrap around */
	}) events;
	WM_VEC(struct wm_merged_sum {
		const char *comm;
		uint32_t event;
		uint32_t stack;
		struct wm_weight weight;
	}) sums;
	WM_TABLE(struct wm_merged_stack {
		uint64_t key;
		bool truncated;
		struct wm_frame_range
			frames; /* outermost first; none if the server lacks the stack */
	}) stacks;
	WM_TABLE(struct wm_merged_frame {
		uint64_t key;
		bool in_kernel;
		bool is_tail_call; /* it jumped to the next, and was not on the stack */
		const char *dso;   /* NULL if the server lacks the frame */
		struct wm_frame_range functions; /* the outermost, then those inlined into it */
	}) frames;

	wm_u32_vec frame_list;
	wm_word_vec function_list;
	struct wm_strings strings;
};

void wm_merged_free(struct wm_merged *merged);

/* Writes a perf.data with one record for each sum. fd is an empty regular file. */
int wm_merged_write(const struct wm_merged *merged, int fd);
