/*
 * The hot loop of a summary. Most samples are plain ones of the same event as the last, with a
 * chain that is known. A skim takes those straight from the reader's queue, without making items of
 * them. It stops before anything else, and leaves that to wm_profile_next.
 */
#pragma once

#include "profile/model.h"

struct wm_skim {
	struct wm_profile *profile;
	const struct wm_queued *first, *next, *end;
	struct wm_layout layout;
	const struct wm_attr *attr;
	uint32_t event;
	bool is_covered;

	/* Of the last sample. Between the records that a skim stops at, only time changes these. */
	uint64_t ids;
	const struct wm_thread *thread;
	uint64_t setting;
	uint64_t settled_until;
};

struct wm_skimmed {
	const struct wm_thread *thread;
	int32_t pid;
	int32_t cpu;
	uint32_t stack;
	uint64_t period;
};

/* How many records before its use a sample is prefetched, and its chain's slot. */
enum { WM_SKIM_SAMPLE_AHEAD = 32, WM_SKIM_CHAIN_AHEAD = 16 };

/* Begins after an item that was a recorded sample. False if there is nothing to skim. */
WM_INLINE bool wm_skim_begin(struct wm_skim *skim, struct wm_profile *profile)
{
	uint32_t id = profile->item.entry.event;
	const struct wm_event *event = &profile->header->events.items[id];
	size_t count;

	if (!event->layout.is_plain || profile->filtered || profile->states.sink ||
	    !profile->start_time || wm_coverage_has_gap(&profile->coverage))
		return false;

	const struct wm_queued *first = wm_reader_upcoming(profile->reader, &count);

	if (count <= WM_SKIM_SAMPLE_AHEAD || first->event != id ||
	    wm_attr_holds_sums(&event->attr) || wm_attr_is_payload_event(&event->attr))
		return false;
	*skim = (struct wm_skim){
		.profile = profile,
		.first = first,
		.next = first,
		.end = first + count - WM_SKIM_SAMPLE_AHEAD,
		.layout = event->layout,
		.attr = &event->attr,
		.event = id,
		.is_covered = profile->coverage.period && id == profile->covered_event,
	};
	return wm_layout_is_usual(&skim->layout);
}

WM_INLINE void wm_skim_end(const struct wm_skim *skim)
{
	wm_reader_pass(skim->profile->reader, (size_t)(skim->next - skim->first));
}

/* False when memory runs out. */
WM_INLINE bool wm_skim_follow_thread(struct wm_skim *skim, const uint8_t *sample, uint64_t time)
{
	struct wm_locations *locations = &skim->profile->tracker.locations;
	uint32_t at = skim->layout.at.ids;

	if (wm_sample_word(sample, at, 0) == skim->ids && time < skim->settled_until)
		return true;
	skim->ids = wm_sample_word(sample, at, 0);
	skim->thread =
		wm_machine_thread(&skim->profile->tracker.machine, wm_sample_half(sample, at, 0),
				  wm_sample_half(sample, at, 1));
	if (!skim->thread)
		return false;

	struct wm_view view = wm_locations_view(locations, skim->thread->process, time);

	skim->setting = wm_chain_setting(&view, skim->attr->sample_max_stack);
	skim->settled_until = locations->next_replacement;
	return true;
}

/* 1 for a sample; 0 where the skim ends. */
WM_INLINE int wm_skim_next(struct wm_skim *skim, struct wm_skimmed *skimmed)
{
	struct wm_profile *profile = skim->profile;
	struct wm_chain_cache *chains = profile->stacks.chains;
	const struct wm_sample_places *at = &skim->layout.at;
	const struct wm_queued *queued = skim->next;

	if (wm_unlikely(queued >= skim->end || queued->event != skim->event || !queued->hash))
		return 0;
	__builtin_prefetch(queued[WM_SKIM_SAMPLE_AHEAD].data);
	__builtin_prefetch(queued[WM_SKIM_SAMPLE_AHEAD].data + at->period);
	__builtin_prefetch(wm_chain_cache_set(chains, queued[WM_SKIM_CHAIN_AHEAD].hash));

	const uint8_t *sample = queued->data;
	uint64_t time = wm_sample_word(sample, skim->layout.time.in_sample, 0);

	if (wm_unlikely(!wm_skim_follow_thread(skim, sample, time)))
		return -ENOMEM;

	struct wm_chain_key key = { queued->hash, skim->setting,
				    wm_header_at(sample).misc & WM_MISC_MODE_MASK };
	const struct wm_cached_chain *known = wm_chain_cache_find(chains, key);

	if (wm_unlikely(!known || wm_ip_is_unsampled(wm_sample_word(sample, at->ip, 0))))
		return 0;
	*skimmed = (struct wm_skimmed){ skim->thread, wm_sample_half(sample, at->ids, 0),
					wm_sample_half(sample, at->cpu, 0), known->stack,
					wm_sample_word(sample, at->period,
						       skim->attr->sample_period) };
	skim->next++;
	if (!skim->is_covered)
		return 1;
	if (wm_coverage_sample(&profile->coverage, skim->thread, skimmed->cpu, time,
			       skimmed->period) < 0)
		return -ENOMEM;
	if (wm_unlikely(wm_coverage_has_gap(&profile->coverage)))
		skim->end = skim->next;
	return 1;
}
