#include "record/scribe.h"

#include "base/units.h"
#include "record/host.h"
#include "record/seal.h"
#include "record/signpost_feed.h"

/* What a killed recorder loses at most. */
#define FLUSH_INTERVAL (200 * WM_MS)
#define FLUSH_SIZE WM_MIB(1)

static int describe_events(struct wm_scribe *scribe)
{
	wm_vec_each(event, &scribe->kernel->events) {
		struct wm_attr attr = wm_unwound_attr(&event->attr);
		int index = wm_header_add_event(&scribe->header, &attr, event->name);

		if (index < 0)
			return index;
		wm_vec_each(id, &event->ids)
			if (wm_header_add_id(&scribe->header, (uint32_t)index, *id) < 0)
				return -ENOMEM;
	}
	return 0;
}

static int note(struct wm_scribe *scribe, const char *name, struct wm_build_id id,
		enum wm_cpu_mode mode)
{
	struct wm_file_note file = { name, id, mode };

	if (!id.size)
		return 0;
	wm_writer_add_note(&scribe->writer, &file);
	return wm_dsos_note(&scribe->tracker.machine.dsos, &file);
}

static int take_made_up(void *scribe, struct wm_record *record)
{
	return wm_scribe_take(scribe, 0, record);
}

static int describe_kernel(struct wm_scribe *scribe)
{
	struct wm_object *vdso;
	bool sees_kernel = false;
	int rc = wm_binaries_own_vdso(&scribe->tracker.sources.binaries, &vdso);

	if (rc == 0 && vdso)
		rc = note(scribe, "[vdso]", *wm_object_build_id(vdso), WM_MODE_USER);
	wm_vec_each(event, &scribe->header.events)
		sees_kernel |= !(event->attr.flags & WM_ATTR_EXCLUDE_KERNEL);
	if (rc < 0 || !sees_kernel)
		return rc;
	rc = note(scribe, wm_machine_dso(&scribe->tracker.machine, WM_KERNEL_DSO)->key.name,
		  wm_kernel_build_id(), WM_MODE_KERNEL);
	return rc < 0 ? rc : wm_host_kernel_mappings(take_made_up, scribe);
}

int wm_scribe_begin(struct wm_scribe *scribe, int fd, const struct wm_header *kernel,
		    const struct wm_record_options *options)
{
	struct wm_origin origin = { &scribe->header, .live = true };
	int rc;

	*scribe = (struct wm_scribe){ .kernel = kernel,
				      .witness = { &scribe->tracker, &scribe->writer } };
	if ((rc = describe_events(scribe)) < 0 ||
	    (rc = wm_host_describe(&scribe->header, options->own_argv)) < 0 ||
	    (rc = wm_tracker_init(&scribe->tracker, &origin, &options->lookup)) < 0 ||
	    (rc = wm_writer_begin(&scribe->writer, fd, &scribe->header)) < 0)
		return rc;
	return describe_kernel(scribe);
}

void wm_scribe_free(struct wm_scribe *scribe)
{
	wm_tracker_free(&scribe->tracker);
	wm_witness_free(&scribe->witness);
	wm_writer_free(&scribe->writer);
	wm_header_free(&scribe->header);
}

int wm_scribe_begin_round(struct wm_scribe *scribe)
{
	int rc = wm_runtimes_refresh(&scribe->tracker.sources.runtimes, wm_now());

	if (rc > 0)
		scribe->tracker.locations.next_replacement = 0;
	return WM_MIN(rc, 0);
}

int wm_scribe_end_round(struct wm_scribe *scribe)
{
	uint64_t now = wm_now();

	if (now - scribe->flushed_at < FLUSH_INTERVAL && scribe->writer.out.size < FLUSH_SIZE)
		return scribe->writer.out.error;
	scribe->flushed_at = now;
	wm_writer_end_round(&scribe->writer);
	return wm_writer_flush(&scribe->writer);
}

static int unwind(struct wm_scribe *scribe, const struct wm_view *view, const struct wm_attr *attr,
		  struct wm_record *record)
{
	const struct wm_sample *sample = &record->sample;
	struct wm_unwound user;
	int rc = wm_tracker_unwind(&scribe->tracker, view, attr, record, &user);

	if (rc < 0 || !user.count)
		return rc;
	scribe->counts.user_stacks++;
	scribe->counts.whole_stacks += user.end == WM_UNWIND_ROOT;
	scribe->counts.deep_stacks += user.end == WM_UNWIND_STACK_ENDED;
	if (user.copy_short)
		wm_stack_pages_fill(&scribe->stack_pages, sample->tid, user.sp + sample->stack_used,
				    user.sp + attr->sample_stack_user);
	return 0;
}

/* Locating an address is what gets it a name in the trailer. */
static int locate_all(struct wm_locations *locations, const struct wm_view *view,
		      const struct wm_record *record)
{
	bool failed =
		wm_locate(locations, view, record->sample.ip, wm_record_mode(record)) == WM_NONE;
	struct wm_chain chain;

	wm_chain_parse(record->sample.callchain, wm_record_mode(record), 0, &chain);
	for (const struct wm_chain_part *part = chain.parts; part < chain.parts + chain.part_count;
	     part++)
		for (size_t i = 0; i < part->count; i++)
			failed |= wm_locate(locations, view, part->addresses[i],
					    part->mode | (i ? WM_RETURN_ADDRESS : 0)) == WM_NONE;
	return failed ? -ENOMEM : 0;
}

static uint64_t cpu_time_of(const struct wm_attr *attr, const struct wm_sample *sample)
{
	bool by_frequency = attr->flags & WM_ATTR_FREQ;

	if (wm_attr_is_clock(attr))
		return by_frequency ? sample->period : attr->sample_period;
	return by_frequency && attr->type == WM_TYPE_HARDWARE && attr->config == WM_HW_CYCLES
		       ? WM_SECOND / attr->sample_freq
		       : 0;
}

static int take_sample(struct wm_scribe *scribe, uint32_t event, struct wm_record *record)
{
	const struct wm_attr *attr = &scribe->kernel->events.items[event].attr;
	const struct wm_sample *sample = &record->sample;
	struct wm_tracker *tracker = &scribe->tracker;
	const struct wm_thread *thread =
		wm_machine_thread(&tracker->machine, sample->pid, sample->tid);

	if (!thread)
		return -ENOMEM;

	struct wm_view view = wm_locations_view(&tracker->locations, thread->process, sample->time);
	int rc = wm_has_stack_copies(attr) ? unwind(scribe, &view, attr, record) : 0;

	scribe->counts.samples++;
	scribe->counts.covered += event == 0 ? cpu_time_of(attr, sample) : 0;
	if (!scribe->header.first_sample_time)
		scribe->header.first_sample_time = sample->time;
	scribe->header.last_sample_time = scribe->latest;
	return rc < 0 ? rc : locate_all(&tracker->locations, &view, record);
}

/* These count as no samples. Only a mark with a stack needs any work. */
static int take_carried(struct wm_scribe *scribe, const struct wm_attr *attr,
			struct wm_record *record)
{
	struct wm_tracker *tracker = &scribe->tracker;
	struct wm_process *process = wm_machine_process(&tracker->machine, record->sample.pid);
	struct wm_unwound user;

	if (!process || record->sample.regs_user.abi == WM_REGS_NONE)
		return 0;

	struct wm_view view = wm_locations_view(&tracker->locations, process, record->sample.time);
	int rc = wm_tracker_unwind(tracker, &view, attr, record, &user);

	if (rc < 0)
		return rc;
	wm_signpost_trim_chain(record, tracker->chain.items);
	return locate_all(&tracker->locations, &view, record);
}

static int follow(struct wm_scribe *scribe, uint32_t event, struct wm_record *record)
{
	const struct wm_attr *attr = &scribe->kernel->events.items[event].attr;

	switch (record->header.type) {
	case WM_RECORD_SAMPLE:
		return wm_attr_is_carrier(attr) ? take_carried(scribe, attr, record)
						: take_sample(scribe, event, record);
	case WM_RECORD_MMAP2:
		return wm_witness_mapping(&scribe->witness, record);
	case WM_RECORD_LOST:
	case WM_RECORD_LOST_SAMPLES:
		scribe->counts.lost += record->lost.count;
		break;
	case WM_RECORD_THROTTLE:
		scribe->counts.throttled++;
		break;
	case WM_RECORD_FORK:
		scribe->counts.tasks++;
		break;
	}
	return wm_machine_apply(&scribe->tracker.machine, record);
}

int wm_scribe_take(struct wm_scribe *scribe, uint32_t event, struct wm_record *record)
{
	/* A record that came too late to be ordered is moved up, so that readers see what we saw.
	 */
	scribe->latest = record->sample.time = WM_MAX(scribe->latest, record->sample.time);

	int rc = follow(scribe, event, record);

	if (rc == 0)
		rc = wm_writer_add(&scribe->writer, &scribe->header.events.items[event].layout,
				   record);
	if (rc == -E2BIG)
		return wm_scribe_take_lost(scribe, 1);
	return rc;
}

int wm_scribe_take_lost(struct wm_scribe *scribe, uint64_t count)
{
	uint64_t id = scribe->header.events.items[0].ids.items[0];
	struct wm_record record = {
		.header.type = WM_RECORD_LOST,
		.sample = { .pid = -1, .tid = -1, .id = id },
		.lost = { id, count },
	};

	return count ? wm_scribe_take(scribe, 0, &record) : 0;
}

int wm_scribe_finish(struct wm_scribe *scribe, struct wm_cpu_time cpu_time)
{
	int rc = wm_scribe_begin_round(scribe);

	return rc < 0 ? rc
		      : wm_seal_recording(&scribe->writer, &scribe->header, &scribe->tracker,
					  cpu_time);
}
