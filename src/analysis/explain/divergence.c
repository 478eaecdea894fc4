#include "analysis/explain/divergence.h"

#include "analysis/explain/names.h"

/* Below this share of a typical span's time, a frame is somewhere that they hardly go. */
#define RARE 0.05
/* A frame stands out only if this share of its caller's typical time has not grown. */
#define ENOUGH_STEADY 0.1
/* Less than this share of a typical span's time tells nothing of where they go. */
#define NEGLIGIBLE 0.01
/* Nor do fewer samples than this, whose margin reaches zero. */
#define ENOUGH_SIGHTINGS 5.0
/* A frame with this share of its caller's slow time is as good as all of it. */
#define NEARLY_ALL 0.9
/* Work is scattered where a function has less than this share of its threads' slow time, */
#define SCATTERED 0.1
/* and goes by the nearest caller that has this share. */
#define GATHERED 0.25

struct times {
	double of[WM_SIDES];
	double sightings; /* in typical spans */
};

struct frame {
	struct times self;
	struct times total;
	struct times steady; /* those parts that take no longer in slow spans */
	uint32_t node;
};

struct search {
	const struct wm_explanation *explanation;
	const wm_cause_table *causes;
	const char *home;
	/*
	 * Most nodes only pass on one callee's time, and borrow that callee's frame. Those without
	 * any time borrow the first frame, which is empty.
	 */
	WM_VEC(struct frame) frames;
	wm_u32_vec frame_ids; /* by node */
	wm_u32_vec path;
};

static void search_free(struct search *search)
{
	wm_vec_free(&search->frames);
	wm_vec_free(&search->frame_ids);
	wm_vec_free(&search->path);
}

static double growth(struct times times)
{
	return times.of[WM_SLOW] / WM_MAX(times.of[WM_TYPICAL], 1e-3);
}

/* Has it grown by less than a quarter as much as the whole, and less than doubled? */
static bool is_steady(struct times part, struct times whole)
{
	return growth(part) - 1 <= WM_MIN((growth(whole) - 1) / 4, 1);
}

static void add_times(struct times *sum, struct times part)
{
	for (size_t side = 0; side < WM_SIDES; side++)
		sum->of[side] += part.of[side];
	sum->sightings += part.sightings;
}

/* A wait is measured, so it is no chance if there is one for each typical span, however few. */
static struct times times_of(const struct wm_explanation *explanation, const struct wm_cause *cause)
{
	double spans = (double)(explanation->pools[WM_TYPICAL].count ?: 1);
	double worth =
		cause->key.kind == WM_STATE_RUNNING ? 1 : WM_MAX(ENOUGH_SIGHTINGS / spans, 1);

	return (struct times){ { (double)cause->mean[WM_SLOW], (double)cause->mean[WM_TYPICAL] },
			       worth * (double)cause->seen_in_typical };
}

/* Whether typical spans are known to spend time there. Only such time may decide a name. */
static bool is_usual(const struct search *search, struct times times)
{
	double typical_span = (double)search->explanation->pools[WM_TYPICAL].mean;

	return times.sightings >= ENOUGH_SIGHTINGS &&
	       times.of[WM_TYPICAL] > NEGLIGIBLE * typical_span;
}

static bool stands_out(const struct search *search, struct times part, const struct frame *caller)
{
	if (!is_usual(search, caller->total) || is_steady(part, caller->total))
		return false;
	if (growth(part) > 2 * growth(caller->total))
		return true;
	return is_usual(search, caller->steady) &&
	       caller->steady.of[WM_TYPICAL] >= ENOUGH_STEADY * caller->total.of[WM_TYPICAL];
}

/* The answer lies in the program's own frames, if the stack has any. */
static bool find_path(struct search *search, uint32_t node)
{
	wm_u32_vec *path = &search->path;

	if (!wm_node_path(&search->explanation->tree, node, path))
		return false;
	wm_drop_runtime_frames(&search->explanation->tree, path);
	path->count = wm_divide_path(&search->explanation->tree, path).end ?: path->count;
	return true;
}

static struct frame *shared_frame(const struct search *search, uint32_t node)
{
	return &search->frames.items[search->frame_ids.items[node]];
}

/* The node's own frame, which takes over the time that it has borrowed. NULL without memory. */
static struct frame *own_frame(struct search *search, uint32_t node)
{
	if (shared_frame(search, node)->node != node) {
		struct frame frame = { .total = shared_frame(search, node)->total, .node = node };

		if (!wm_vec_push(&search->frames, frame))
			return NULL;
		search->frame_ids.items[node] = (uint32_t)search->frames.count - 1;
	}
	return shared_frame(search, node);
}

static struct frame frame_at(const struct search *search, uint32_t node)
{
	const struct frame *frame = shared_frame(search, node);

	if (frame->node == node)
		return *frame;
	return (struct frame){
		.total = frame->total,
		.steady = is_steady(frame->total, frame->total) ? frame->total : (struct times){},
	};
}

static bool sum_selves(struct search *search)
{
	wm_vec_each(cause, search->causes) {
		if (!find_path(search, cause->key.node))
			return false;
		/* A thread loses the CPU wherever it happens to be. */
		if (!wm_kind_has_place(cause->key.kind) || !search->path.count)
			continue;

		struct frame *frame = own_frame(search, *wm_vec_last(&search->path));

		if (!frame)
			return false;
		add_times(&frame->self, times_of(search->explanation, cause));
	}
	return true;
}

static bool sum_totals(struct search *search)
{
	uint32_t *ids = search->frame_ids.items;

	for (uint32_t node = (uint32_t)search->frame_ids.count; node-- > 1;) {
		uint32_t caller = wm_node_caller(&search->explanation->tree, node);
		struct frame *frame = shared_frame(search, node);

		if (frame->node == node)
			add_times(&frame->total, frame->self);
		if (!ids[caller]) {
			ids[caller] = ids[node];
		} else if (ids[node]) {
			if (!(frame = own_frame(search, caller)))
				return false;
			add_times(&frame->total, shared_frame(search, node)->total);
		}
	}
	return true;
}

static void sum_steady_parts(struct search *search)
{
	for (uint32_t node = 1; node < search->frame_ids.count; node++) {
		uint32_t above = wm_node_caller(&search->explanation->tree, node);
		struct frame *frame = shared_frame(search, node),
			     *caller = shared_frame(search, above);

		if (frame->node == node && is_steady(frame->self, frame->total))
			add_times(&frame->steady, frame->self);
		if (caller->node == above && is_steady(frame->total, caller->total))
			add_times(&caller->steady, frame->total);
	}
}

static bool sum_frames(struct search *search)
{
	if (!wm_vec_push(&search->frames, (struct frame){ .node = WM_NONE }) ||
	    !wm_vec_extend_to(&search->frame_ids, search->explanation->tree.edges.count) ||
	    !sum_selves(search) || !sum_totals(search))
		return false;
	sum_steady_parts(search);
	return true;
}

/* How many frames of the path lead up to the spans' own function, with it; or 0. */
static size_t home_depth(const struct search *search)
{
	for (size_t i = 0; i < search->path.count; i++)
		if (strcmp(wm_node_label(&search->explanation->tree, search->path.items[i])
				   ->function,
			   search->home) == 0)
			return i + 1;
	return 0;
}

static uint32_t caller_on_path(const struct search *search, size_t i)
{
	return i ? search->path.items[i - 1]
		 : wm_node_caller(&search->explanation->tree, search->path.items[0]);
}

/*
 * Typical spans may be brief in frames that they all pass through, such as a framework's. Of the
 * frames from there on that have nearly all the slow time, the two part where growth jumps most.
 */
static uint32_t sharpest_parting(const struct search *search, size_t from)
{
	const uint32_t *path = search->path.items;
	double least = NEARLY_ALL * frame_at(search, path[from]).total.of[WM_SLOW], sharpest = 0;
	uint32_t parting = path[from];

	for (size_t i = from;
	     i < search->path.count && frame_at(search, path[i]).total.of[WM_SLOW] >= least; i++) {
		double jump = growth(frame_at(search, path[i]).total) /
			      growth(frame_at(search, caller_on_path(search, i)).total);

		if (jump > sharpest) {
			sharpest = jump;
			parting = path[i];
		}
		if (frame_at(search, path[i]).total.sightings < ENOUGH_SIGHTINGS)
			break;
	}
	return parting;
}

/* Where no frame stands out, each of many functions would be too small to show. */
static uint32_t gather(const struct search *search, uint32_t innermost)
{
	const struct wm_call_tree *tree = &search->explanation->tree;
	size_t first = wm_divide_path(tree, &search->path).first +
		       wm_node_label(tree, search->path.items[0])->is_cut;
	double whole = frame_at(search, wm_node_top(tree, innermost)).total.of[WM_SLOW];

	if (frame_at(search, innermost).total.of[WM_SLOW] >= SCATTERED * whole)
		return innermost;
	for (size_t i = search->path.count; i-- > first;)
		if (frame_at(search, search->path.items[i]).total.of[WM_SLOW] >= GATHERED * whole)
			return search->path.items[i];
	return innermost;
}

/*
 * The innermost frame that grew while others beside it did not, but none below the first where
 * typical spans hardly go. Without any: what the spans' function calls, or else the innermost.
 */
static uint32_t divergence_frame(const struct search *search, bool is_work)
{
	const struct wm_call_tree *tree = &search->explanation->tree;
	const wm_u32_vec *path = &search->path;
	size_t home = home_depth(search);
	uint32_t innermost = *wm_vec_last(path);
	uint32_t divergence = home && home < path->count ? path->items[home] : innermost;
	double rare = RARE * frame_at(search, WM_TREE_ROOT).total.of[WM_TYPICAL];
	size_t parted_at = SIZE_MAX;

	for (size_t i = home; i < path->count; i++) {
		uint32_t node = path->items[i];
		struct times total = frame_at(search, node).total;
		struct frame caller = frame_at(search, caller_on_path(search, i));

		if (!stands_out(search, total, &caller))
			continue;
		parted_at = i;
		if (is_usual(search, total) && total.of[WM_TYPICAL] >= rare)
			continue;
		return wm_node_label(tree, node)->is_cut && i + 1 < path->count
			       ? path->items[i + 1]
			       : sharpest_parting(search, i);
	}
	if (parted_at != SIZE_MAX)
		divergence = sharpest_parting(search, parted_at);
	else if (is_work && !home && search->explanation->pools[WM_TYPICAL].count)
		return gather(search, innermost);

	struct frame last = frame_at(search, innermost);

	return stands_out(search, last.self, &last) || wm_node_label(tree, divergence)->is_cut
		       ? innermost
		       : divergence;
}

int wm_find_divergence(const struct wm_explanation *explanation, wm_cause_table *causes,
		       const char *home)
{
	WM_CLEANUP(search_free)
	struct search search = { explanation, causes, home };

	if (!sum_frames(&search))
		return -ENOMEM;
	wm_vec_each(cause, causes) {
		if (!find_path(&search, cause->key.node))
			return -ENOMEM;
		cause->frame =
			search.path.count
				? divergence_frame(&search, cause->key.kind == WM_STATE_RUNNING)
				: cause->key.node;
		/* Where the spans' function is not on a wait's stack, the call to the library would
		 * say little. */
		if (cause->key.kind == WM_STATE_BLOCKED && search.path.count > 1 &&
		    !home_depth(&search) && cause->frame == *wm_vec_last(&search.path) &&
		    wm_is_library_frame(&explanation->tree, cause->frame))
			cause->frame = search.path.items[search.path.count - 2];
	}
	return 0;
}
