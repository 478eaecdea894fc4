#include "profile/heap_summary.h"

#include <math.h>

#include "base/random.h"
#include "base/text/units.h"
#include "profile/selection.h"

#define DOUBTFUL_NAME "[perhaps freed]"

/* With fewer, the margin itself is a poor estimate. */
enum { ENOUGH_BLOCKS = 20 };

static const char *const event_names[] = {
	[WM_MEASURE_ALLOCATED] = "heap-allocated", [WM_MEASURE_ALLOCATIONS] = "heap-allocations",
	[WM_MEASURE_LIVE] = "heap-live",           [WM_MEASURE_PEAK] = "heap-peak",
	[WM_MEASURE_LEAKED] = "heap-leaked",
};

struct release {
	uint64_t time;
	uint64_t bytes;
};

static int earliest_first(const void *left, const void *right)
{
	const struct release *a = left, *b = right;

	return WM_COMPARE(a->time, b->time);
}

/* The first moment at which the most bytes are live. */
static int find_peak(const struct wm_heap *heap, uint64_t *moment)
{
	WM_AUTO_VEC WM_VEC(struct release) releases = {};
	uint64_t live = 0, most = 0;
	size_t next = 0;

	wm_vec_each(block, &heap->blocks)
		if (block->end > block->begin &&
		    !wm_vec_push(&releases,
				 ((struct release){ block->end, wm_block_bytes(block) })))
			return -ENOMEM;
	wm_vec_sort(&releases, earliest_first);
	wm_vec_each(block, &heap->blocks) {
		for (; next < releases.count && releases.items[next].time <= block->begin; next++)
			live -= releases.items[next].bytes;
		live += block->end > block->begin ? wm_block_bytes(block) : 0;
		if (live > most) {
			most = live;
			*moment = block->begin;
		}
	}
	return 0;
}

static bool counts(const struct wm_block *block, enum wm_measure measure, uint64_t moment)
{
	if (measure == WM_MEASURE_LEAKED)
		return block->fate == WM_BLOCK_KEPT || block->fate == WM_BLOCK_EXITED;
	if (measure == WM_MEASURE_LIVE || measure == WM_MEASURE_PEAK)
		return block->begin <= moment && moment < block->end;
	return true;
}

/* How many calls a block stands for. A fraction is rounded by chance, which keeps sums unbiased. */
static uint64_t calls_of(const struct wm_block *block, uint64_t *seed)
{
	uint64_t size = WM_MAX(block->size, 1);

	if (size >= block->interval)
		return 1;
	return block->interval / size + (wm_random(seed) % size < block->interval % size);
}

/* A frame of its own, which keeps a block that may not be live out of its allocator's figure. */
static uint32_t mark_as_doubtful(struct wm_profile *profile, uint32_t stack)
{
	struct wm_location_key key = {
		.dso = wm_dsos_add(&profile->tracker.machine.dsos,
				   (struct wm_dso_key){ .name = DOUBTFUL_NAME }, WM_DSO_UNSAMPLED)
	};
	struct wm_locations *locations = &profile->tracker.locations;
	struct wm_location *location =
		key.dso == WM_NONE ? NULL : wm_table_put(&locations->all, &key);

	return location ? wm_stacks_push(&profile->stacks, stack,
					 wm_table_id(&locations->all, location))
			: WM_NONE;
}

static int tally_blocks(struct wm_profile *profile, struct wm_call_tree *tree,
			struct wm_tally *tally)
{
	enum wm_measure measure = profile->options.measure;
	bool in_calls = measure == WM_MEASURE_ALLOCATIONS;
	bool needs_frees = !in_calls && measure != WM_MEASURE_ALLOCATED;
	uint32_t unknown = wm_stacks_push(&profile->stacks, WM_EMPTY_STACK, WM_CUT_LOCATION);
	double variance = 0;
	uint64_t seed = 0, count = 0;

	wm_vec_each(block, &profile->heap.blocks) {
		if (!counts(block, measure, profile->heap_estimate.moment))
			continue;

		const struct wm_emitter_key *by = wm_block_emitter(&profile->heap, block);
		uint32_t context = wm_call_tree_context_of(
			tree, (struct wm_context_key){ by->comm, profile->measured_event, by->pid,
						       by->tid, -1 });
		uint64_t weight = in_calls ? calls_of(block, &seed) : wm_block_bytes(block);
		uint32_t stack = block->stack ?: unknown;

		if (needs_frees && block->is_doubtful && stack != WM_NONE) {
			stack = mark_as_doubtful(profile, stack);
			profile->heap_estimate.doubtful += weight;
		}
		if (context == WM_NONE || stack == WM_NONE ||
		    !wm_tally_add(tally, context, stack, (struct wm_weight){ 1, weight }))
			return -ENOMEM;
		count++;
		/* Horvitz and Thompson's estimate, since blocks are taken independently. */
		variance += (double)weight * (double)(weight - (in_calls ? 1 : block->size));
	}
	profile->heap_estimate.margin = 2 * sqrt(variance);
	if (profile->heap.is_sampled && count < ENOUGH_BLOCKS)
		wm_warn(profile->options.reader.warnings, "so few blocks were sampled here that "
							  "small amounts are missed or overstated; "
							  "record with --heap=4K or --heap=exact");
	return 0;
}

static int check_heap(const struct wm_profile *profile, struct wm_error *err)
{
	const char *name = wm_reader_name(profile->reader);
	struct wm_warnings *warnings = profile->options.reader.warnings;

	if (!profile->heap.recorded)
		return wm_fail(err, ENODATA, "%s has no allocations: record with --heap", name);
	if (!profile->heap.blocks.count)
		wm_warn(warnings, "no allocation was recorded: the program has its own malloc, or "
				  "allocates too little to be sampled");
	if (profile->heap.dropped)
		wm_warn(warnings,
			"%s allocations and frees were dropped while recording: totals may be too "
			"low, and blocks whose frees could be among them are shown "
			"as " DOUBTFUL_NAME,
			wm_count_text(profile->heap.dropped).text);
	if (profile->heap.unreadable)
		wm_warn(warnings,
			"%s: skipped %s batches of allocations that are damaged or need a newer "
			"waymark",
			name, wm_count_text(profile->heap.unreadable).text);
	return 0;
}

int wm_profile_summarise_heap(struct wm_profile *profile, struct wm_call_tree *tree,
			      struct wm_error *err)
{
	WM_CLEANUP(wm_tally_free) struct wm_tally tally = {};
	enum wm_measure measure = profile->options.measure;
	struct wm_attr attr = { .type = WM_TYPE_SOFTWARE,
				.config = WM_SW_BPF_OUTPUT,
				.config1 = measure == WM_MEASURE_ALLOCATIONS ? 0 : WM_BYTES_MAGIC };
	const struct wm_item *item;
	int rc;

	if (measure == WM_MEASURE_LIVE && !profile->options.filter.time.end.kind)
		return wm_fail(
			err, EINVAL,
			"--measure live needs a moment, as in --time ,2.5s; for the end, see "
			"--measure leaked");
	while ((rc = wm_profile_next(profile, &item, err)) > 0)
		continue;
	if (rc < 0 || (rc = check_heap(profile, err)) < 0 ||
	    (rc = wm_reader_add_event(profile->reader, &attr, event_names[measure])) < 0)
		return rc;
	profile->measured_event = (uint32_t)rc;
	if (profile->filtered)
		wm_profile_select_blocks(profile);
	if (measure == WM_MEASURE_LIVE)
		profile->heap_estimate.moment =
			profile->window_end == UINT64_MAX
				? WM_MAX(profile->header->end_time, profile->heap.last_time)
				: profile->window_end;
	rc = measure == WM_MEASURE_PEAK ? find_peak(&profile->heap, &profile->heap_estimate.moment)
					: 0;
	if (rc == 0)
		rc = tally_blocks(profile, tree, &tally);
	return rc < 0 ? rc : wm_call_tree_fill(tree, profile, &tally);
}
