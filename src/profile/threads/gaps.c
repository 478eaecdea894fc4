#include "profile/threads/gaps.h"

#include "profile/selection.h"
#include "profile/threads/follow.h"

void wm_profile_look_for_gaps(struct wm_profile *profile)
{
	struct wm_coverage *coverage = &profile->coverage;
	bool has_payload_event = false;

	profile->covered_event = wm_profile_cpu_event(profile);
	if (profile->covered_event == WM_NONE ||
	    wm_reader_trailer(profile->reader, WM_TRAILER_FILTERED).size)
		return;
	wm_vec_each(event, &profile->header->events) {
		coverage->has_switches |= (event->attr.flags & WM_ATTR_CONTEXT_SWITCH) != 0;
		has_payload_event |= wm_attr_is_payload_event(&event->attr);
	}
	if (coverage->has_switches || has_payload_event)
		wm_coverage_begin(coverage,
				  &profile->header->events.items[profile->covered_event].attr);
}

uint32_t wm_profile_unsampled_stack(struct wm_profile *profile, enum wm_unsampled_kind kind)
{
	return wm_stacks_unsampled(&profile->stacks, &profile->tracker.locations, kind);
}

bool wm_profile_leaves_out_kernel(const struct wm_profile *profile, const struct wm_attr *attr)
{
	struct wm_location_key gaps = { .dso = WM_UNSAMPLED_DSO + WM_UNSAMPLED_KERNEL };

	return attr->flags & WM_ATTR_EXCLUDE_KERNEL &&
	       !(wm_attr_is_clock(attr) && wm_table_get(&profile->tracker.locations.all, &gaps));
}

int wm_profile_take_gap(struct wm_profile *profile, struct wm_error *err)
{
	const struct wm_event *event = &profile->header->events.items[profile->covered_event];
	struct wm_item *item = &profile->gap_item;
	int rc = 0;

	profile->gap = wm_coverage_take_gap(&profile->coverage);
	*item = (struct wm_item){
		.entry = { .record = wm_gap_sample(&profile->gap),
			   .event = profile->covered_event },
		.thread = &profile->gap.thread,
		.is_sample = true,
		.event = profile->covered_event,
		.weight = profile->gap.duration,
		.stack = wm_profile_unsampled_stack(profile, profile->gap.kind),
	};
	item->entry.record.sample.id = event->ids.count ? event->ids.items[0] : 0;
	if (item->stack == WM_NONE)
		return -ENOMEM;
	if (profile->filtered && !profile->start_time)
		rc = wm_profile_place_window(profile, profile->gap.time, err);
	if (rc < 0)
		return rc;
	return wm_profile_takes_record(profile, item) && wm_profile_takes_dso(profile, item->stack);
}
