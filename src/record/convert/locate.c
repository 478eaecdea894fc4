#include "record/convert/locate.h"

#include "tracker/chain_fixup.h"

static int locate_all(struct wm_locations *locations, const struct wm_view *view,
		      const struct wm_record *record)
{
	uint32_t ip = wm_locate(locations, view, record->sample.ip, wm_record_mode(record));
	bool failed = ip == WM_NONE;
	struct wm_chain chain;

	wm_chain_parse(record->sample.callchain, wm_record_mode(record), 0, &chain);
	for (const struct wm_chain_part *part = chain.parts; part < chain.parts + chain.part_count;
	     part++) {
		uint32_t callee = wm_locate(locations, view, part->addresses[0], part->mode);

		failed |= callee == WM_NONE;
		if (part == chain.parts && part->mode == wm_record_mode(record) &&
		    record->sample.ip)
			callee = ip;
		for (size_t i = 1; i < part->count && !failed; i++) {
			callee = wm_locate_caller(locations, view, part->addresses[i], part->mode,
						  callee);
			failed = callee == WM_NONE;
		}
	}
	return failed ? -ENOMEM : 0;
}

/* A reader will add a caller to this chain, which needs a name too. */
static int locate_fixed(struct wm_tracker *tracker, const struct wm_view *view,
			const struct wm_attr *attr, const struct wm_record *record)
{
	struct wm_record fixed = *record;
	int rc = wm_fix_up_chain(tracker, view, attr, record, &fixed.sample.callchain);

	return rc > 0 ? locate_all(&tracker->locations, view, &fixed) : rc;
}

int wm_locate_sample(struct wm_tracker *tracker, const struct wm_view *view,
		     const struct wm_attr *attr, const struct wm_record *record)
{
	bool may_be_fixed = !wm_has_stack_copies(attr) && wm_may_need_fixup(attr);
	int rc = may_be_fixed ? locate_fixed(tracker, view, attr, record) : 0;

	return rc ?: locate_all(&tracker->locations, view, record);
}

int wm_locate_sample_again(struct wm_tracker *tracker, const struct wm_record *record)
{
	const struct wm_process *process =
		wm_machine_process(&tracker->machine, record->sample.pid);

	if (!process || !record->sample.callchain.count)
		return 0;

	struct wm_view view = wm_locations_view(&tracker->locations, process, record->sample.time);

	return locate_all(&tracker->locations, &view, record);
}
