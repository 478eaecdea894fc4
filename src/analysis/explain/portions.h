/*
 * The samples and waits that spans' time is made of. Those of slow spans are kept one by one, in
 * time order for each span. Those of typical spans are summed as they come, since they are so many.
 */
#pragma once

#include "analysis/explain/explanation.h"
#include "profile/threads/left_out.h"

/* Whose time is being added. */
struct wm_claim {
	uint32_t open[WM_SIDES]; /* spans that it counts for */
	uint32_t owner;          /* the one span, or WM_NONE */
	uint32_t group;
	uint32_t path; /* see paths.h */
	bool apart;    /* see wm_cause_key */
};

struct wm_portion {
	struct wm_portion_key {
		uint32_t group;
		uint32_t node; /* at first, a stack of the profile */
		uint8_t kind;
		bool apart;
		bool left_out;
		bool is_slow;
	} key;
	uint64_t count;
	uint64_t begin;
	double time[WM_SIDES]; /* in all spans of a side; then for each span, as it is weighed */
	double squares;        /* of the typical times that were summed; then the variance */
	double claimed;        /* by a wait's weight; see left_out.h */
	uint32_t owner;
	uint32_t path;
	struct wm_waker waker; /* its stack likewise becomes a node */
	uint32_t cause;
};

/* How some time is known. The first two add up to the spans' durations; the others divide them. */
enum wm_basis {
	WM_MEASURED,
	WM_LEFT_OUT, /* waits whose stacks were; see left_out.h */
	WM_SAMPLED,  /* of the kind of the thread's state, which is running or unknown */
	WM_WEIGHTED, /* what a wait's stack stands for besides */
	WM_BASES,
};

const char *wm_basis_name(unsigned basis);

/* An origin's time in all spans of each side. */
struct wm_origin_sum {
	uint32_t thread;
	uint32_t stack;
	uint32_t path;
	uint32_t waker;
	uint8_t kind;
	uint8_t basis;
	double time[WM_SIDES];
	uint64_t count[WM_SIDES];
};

typedef WM_VEC(struct wm_origin_sum) wm_origin_sums;

/* Threads whose samples are set against their running time together. */
struct wm_group {
	struct wm_group_key {
		const char *comm;
		int32_t pid;
		uint32_t part; /* what else tells groups apart */
	} key;
	uint32_t thread; /* one of them, from a slow span if any has it */
	uint32_t path;   /* for its time that was not sampled */
	struct wm_balance {
		double running;
		double unknown;
		double sampled;
		double sampled_while_unknown;
		uint64_t samples;
		struct wm_left_out left_out[WM_ORIGIN_KINDS];
	} sides[WM_SIDES];
};

/* Zero-initialised, with its timeline, is empty. */
struct wm_portions {
	const struct wm_timeline *timeline;
	bool takes_gaps;        /* CPU time that was not sampled is a portion too */
	double one_more_sample; /* what it would add to the slow spans' mean, once they are weighed
				 */
	WM_VEC(struct wm_portion) all;
	WM_TABLE(struct wm_portion) typical; /* until they are weighed */
	WM_TABLE(struct wm_group) groups;
};

void wm_portions_free(struct wm_portions *portions);

int wm_portions_add_wait(struct wm_portions *portions, const struct wm_claim *claim, unsigned kind,
			 const struct wm_stretch *wait, uint64_t begin, uint64_t end);
/* Time in which the thread ran, or may have. */
void wm_portions_add_awake(struct wm_portions *portions, const struct wm_claim *claim, bool ran,
			   uint64_t duration);
int wm_portions_add_samples(struct wm_portions *portions, const struct wm_claim *claim,
			    uint32_t thread, uint64_t begin, uint64_t end);

int wm_portions_add_sum(struct wm_portions *portions, uint32_t group,
			const struct wm_origin_sum *sum, enum wm_side side);
/* All that a thread did for a time, without following its waits. */
int wm_portions_add_thread(struct wm_portions *portions, const struct wm_claim *claim,
			   uint32_t thread, uint64_t begin, uint64_t end);

/*
 * Makes each portion's times its part of a span's mean, and has them all in one list. Samples never
 * count for more time than there was. With gaps, they and further portions count for all of it.
 * spans is how many were added on each side.
 */
int wm_portions_weigh(struct wm_portions *portions, const double spans[WM_SIDES]);
/* Stacks that differ only in their addresses become one node of the tree, under their group's
 * context. */
int wm_portions_name(struct wm_portions *portions, struct wm_call_tree *tree);
