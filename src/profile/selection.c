#include "profile/selection.h"

int wm_profile_place_window(struct wm_profile *profile, uint64_t first, struct wm_error *err)
{
	return wm_time_range_resolve(&profile->options.filter.time, profile->header, first,
				     &profile->window_start, &profile->window_end, err);
}

static bool is_inside_spans(const struct wm_profile *profile, int32_t tid, uint64_t time)
{
	return !wm_filter_has_spans(&profile->options.filter) ||
	       wm_span_index_holds(&profile->span_windows, tid, time);
}

WM_INLINE bool is_in_window(const struct wm_profile *profile, uint64_t time)
{
	return (time >= profile->window_start && time <= profile->window_end) ||
	       profile->options.threads_choose_spans;
}

WM_INLINE bool takes(const struct wm_profile *profile, const struct wm_emitter_key *thread,
		     uint64_t time)
{
	return !profile->filtered || (is_in_window(profile, time) &&
				      wm_filter_takes_thread(&profile->options.filter, thread->pid,
							     thread->tid, thread->comm) &&
				      is_inside_spans(profile, thread->tid, time));
}

bool wm_profile_takes_at(const struct wm_profile *profile, const struct wm_item *item,
			 uint64_t time)
{
	const struct wm_sample *sample = &item->entry.record.sample;
	struct wm_emitter_key thread = { sample->pid, sample->tid,
					 item->thread ? item->thread->name : "" };

	return takes(profile, &thread, time);
}

bool wm_profile_takes_record(const struct wm_profile *profile, const struct wm_item *item)
{
	return wm_profile_takes_at(profile, item, item->entry.record.sample.time);
}

bool wm_profile_takes_dso(const struct wm_profile *profile, uint32_t stack)
{
	const struct wm_filter *filter = &profile->options.filter;

	if (!filter->dsos.count || stack == WM_EMPTY_STACK)
		return !filter->dsos.count;

	uint32_t leaf = wm_stack_top(&profile->stacks, stack).location;

	return wm_filter_takes_dso(filter, wm_profile_dso_at(profile, leaf)->key.name);
}

bool wm_profile_next_signpost(struct wm_profile *profile, uint64_t time,
			      struct wm_emitted_signpost *emitted)
{
	while (wm_signposts_next(&profile->signposts, time, emitted))
		if (takes(profile, wm_signposts_emitter(&profile->signposts, emitted->emitter),
			  emitted->signpost.time))
			return true;
	return false;
}

static bool posted_inside_spans(const struct wm_profile *profile, uint32_t emitter, uint64_t time)
{
	return emitter != WM_NONE &&
	       is_inside_spans(profile, wm_signposts_emitter(&profile->signposts, emitter)->tid,
			       time);
}

/* The chosen spans stay, with the spans of other names that lie in them. */
static bool takes_span(const struct wm_profile *profile, const struct wm_paired_span *span)
{
	const struct wm_filter *filter = &profile->options.filter;
	const char *name = wm_signposts_site(&profile->signposts, span->site)->name;

	return posted_inside_spans(profile, span->began_on, span->begin) &&
	       posted_inside_spans(profile, span->ended_on, span->end) &&
	       (wm_filter_takes_span(filter, name, wm_span_duration(span)) ||
		(filter->span && strcmp(name, filter->span) != 0));
}

int wm_profile_select_signposts(struct wm_profile *profile)
{
	struct wm_signposts *signposts = &profile->signposts;
	int rc = wm_signposts_finish(signposts, &profile->asked, profile->window_start,
				     profile->window_end);

	if (!wm_filter_has_spans(&profile->options.filter))
		return rc;
	wm_vec_keep(span, &signposts->spans, takes_span(profile, span));
	wm_vec_keep(mark, &signposts->marks,
		    posted_inside_spans(profile, mark->emitter, mark->time));
	wm_vec_keep(value, &signposts->counters,
		    posted_inside_spans(profile, value->emitter, value->time));
	return rc;
}

/* A block is chosen by its allocation, whoever frees it. */
void wm_profile_select_blocks(struct wm_profile *profile)
{
	struct wm_heap *heap = &profile->heap;

	wm_vec_keep(block, &heap->blocks,
		    takes(profile, wm_block_emitter(heap, block), block->begin) &&
			    wm_profile_takes_dso(profile, block->stack));
}
