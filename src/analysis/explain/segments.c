#include "analysis/explain/segments.h"

/* The part of a span that is followed on one thread. */
struct leg {
	uint64_t begin;
	uint64_t end;
	uint32_t thread;
	uint32_t span;
	uint8_t role;
};

struct edge {
	uint64_t time;
	uint32_t thread;
	uint32_t span;
	uint8_t role;
	int8_t step; /* 1 where a leg begins, -1 where it ends */
};

typedef WM_VEC(struct leg) leg_vec;
typedef WM_VEC(struct edge) edge_vec;

static uint64_t hand_over_time(const struct wm_timeline *timeline, struct leg last, uint32_t first)
{
	struct wm_stretch_cursor sleep = wm_timeline_stretch_at(timeline, last.thread, last.begin);

	return sleep.shape && sleep.shape->waker.thread == first && sleep.end < last.end
		       ? sleep.end
		       : last.begin;
}

static bool add_leg(leg_vec *legs, struct leg leg)
{
	return leg.begin == leg.end || wm_vec_push(legs, leg);
}

static bool add_legs(const struct wm_timeline *timeline, uint32_t id, uint8_t role, leg_vec *legs)
{
	const struct wm_paired_span *span =
		&wm_profile_signposts(timeline->profile)->spans.items[id];

	if (!wm_span_is_whole(span))
		return true;

	struct leg first = { span->begin, span->begin,
			     wm_timeline_thread_of(timeline, span->began_on, span->begin), id,
			     role };
	struct leg last = { span->begin, span->end,
			    wm_timeline_thread_of(timeline, span->ended_on, span->end), id, role };

	if (first.thread != last.thread) {
		if (role == WM_OF_ANOTHER_NAME)
			return true;
		first.end = last.begin = hand_over_time(timeline, last, first.thread);
	}
	return add_leg(legs, first) && add_leg(legs, last);
}

static bool add_edges(edge_vec *edges, struct leg leg)
{
	return wm_vec_push(edges, (struct edge){ leg.begin, leg.thread, leg.span, leg.role, 1 }) &&
	       wm_vec_push(edges, (struct edge){ leg.end, leg.thread, leg.span, leg.role, -1 });
}

static int outer_first(const void *left, const void *right)
{
	const struct leg *a = left, *b = right;

	if (a->thread != b->thread)
		return WM_COMPARE(a->thread, b->thread);
	return WM_COMPARE(a->begin, b->begin) ?: WM_COMPARE(b->end, a->end);
}

static int first_to_end(const void *left, const void *right)
{
	const struct leg *const *a = left, *const *b = right;

	return WM_COMPARE((*a)->end, (*b)->end) ?: WM_COMPARE(*b, *a);
}

/* Each index leads to itself or to a later one. Finds where they end, and shortens the way. */
static uint32_t follow_links(uint32_t *links, uint32_t at)
{
	while (links[at] != at)
		at = links[at] = links[links[at]];
	return at;
}

/* When a leg ends, it has crossed those that began after it and are still open. */
static int add_crossings(leg_vec *legs, edge_vec *edges)
{
	uint32_t count = (uint32_t)legs->count;
	WM_AUTO_VEC WM_VEC(const struct leg *) by_end = {};
	/* For each of the two kinds, links to the next leg of that kind that has not ended. */
	WM_AUTO_FREE uint32_t *ours = calloc((size_t)count + 1, sizeof(*ours));
	WM_AUTO_FREE uint32_t *others = calloc((size_t)count + 1, sizeof(*others));

	if (!ours || !others || !wm_vec_extend_to(&by_end, count))
		return -ENOMEM;
	wm_vec_sort(legs, outer_first);
	ours[count] = others[count] = count;
	for (uint32_t i = 0; i < count; i++) {
		ours[i] = i + (legs->items[i].role == WM_OF_ANOTHER_NAME);
		others[i] = i + (legs->items[i].role != WM_OF_ANOTHER_NAME);
		by_end.items[i] = &legs->items[i];
	}
	wm_vec_sort(&by_end, first_to_end);
	for (uint32_t i = 0; i < count; i++) {
		const struct leg *leg = by_end.items[i];
		uint32_t at = wm_table_id(legs, leg);
		bool is_ours = leg->role != WM_OF_ANOTHER_NAME;
		uint32_t rival = follow_links(is_ours ? others : ours, at);

		(is_ours ? ours : others)[at] = at + 1;
		if (rival < count && legs->items[rival].thread == leg->thread &&
		    legs->items[rival].begin < leg->end &&
		    !add_edges(edges, (struct leg){ legs->items[rival].begin, leg->end, leg->thread,
						    .role = WM_OF_ANOTHER_NAME }))
			return -ENOMEM;
	}
	return 0;
}

static int find_edges(const struct wm_timeline *timeline, const uint8_t *roles, edge_vec *edges)
{
	WM_AUTO_VEC leg_vec legs = {};
	bool has_other_names = false;

	for (uint32_t id = 0; id < wm_profile_signposts(timeline->profile)->spans.count; id++)
		if (!add_legs(timeline, id, roles[id], &legs))
			return -ENOMEM;
	wm_vec_each(leg, &legs) {
		if (leg->role == WM_OF_ANOTHER_NAME)
			has_other_names = true;
		else if (!add_edges(edges, *leg))
			return -ENOMEM;
	}
	return has_other_names ? add_crossings(&legs, edges) : 0;
}

static int by_thread_and_time(const void *left, const void *right)
{
	const struct edge *a = left, *b = right;

	return WM_COMPARE(a->thread, b->thread) ?: WM_COMPARE(a->time, b->time);
}

static int by_owner(const void *left, const void *right)
{
	const struct wm_segment *a = left, *b = right;

	return WM_COMPARE(a->owner, b->owner) ?: WM_COMPARE(a->begin, b->begin);
}

int wm_segments_find(const struct wm_timeline *timeline, const uint8_t *roles,
		     wm_segment_vec *segments)
{
	WM_AUTO_VEC edge_vec edges = {};
	uint32_t open[WM_SPAN_ROLES] = {}, depth = 0;
	uint32_t spans = 0; /* the open ones, xored: so while there is one, that one */

	if (find_edges(timeline, roles, &edges) < 0)
		return -ENOMEM;
	wm_vec_sort(&edges, by_thread_and_time);
	for (size_t i = 0; i + 1 < edges.count; i++) {
		const struct edge *edge = &edges.items[i];

		open[edge->role] += edge->step;
		depth += edge->step;
		spans ^= edge->span;

		struct wm_segment segment = { edge->time,
					      edge[1].time,
					      edge->thread,
					      depth == 1 ? spans : WM_NONE,
					      { open[WM_SLOW], open[WM_TYPICAL] } };

		if (segment.begin < segment.end && (open[WM_SLOW] || open[WM_TYPICAL]) &&
		    !wm_vec_push(segments, segment))
			return -ENOMEM;
	}
	wm_vec_sort(segments, by_owner);
	return 0;
}
