#include "profile/profile.h"

#include "base/text/units.h"
#include "perfdata/layout/extent.h"
#include "profile/hybrid.h"
#include "profile/payloads.h"
#include "profile/sample_stack.h"
#include "profile/selection.h"
#include "profile/threads/follow.h"
#include "profile/threads/gaps.h"

static int take_embedded_names(struct wm_profile *profile)
{
	struct wm_tracker *tracker = &profile->tracker;
	struct wm_bytes names = wm_reader_trailer(profile->reader, WM_TRAILER_NAMES);
	int rc = names.size ? wm_embedded_read(&tracker->symbolizer.embedded, names,
					       &tracker->machine.dsos.names)
			    : 0;

	if (rc == 0 && names.size)
		rc = wm_embedded_read_more(
			&tracker->symbolizer.embedded,
			wm_reader_trailer(profile->reader, WM_TRAILER_START_LINES),
			wm_reader_trailer(profile->reader, WM_TRAILER_CALLS));
	if (rc < 0 && rc != -ENOMEM)
		wm_warn(profile->options.reader.warnings,
			"%s: its embedded names %s; names come from the binaries that match",
			wm_reader_name(profile->reader),
			rc == -ENOTSUP ? "need a newer waymark" : "are damaged");
	return rc == -ENOMEM ? rc : 0;
}

static int prepare(struct wm_profile *profile, struct wm_error *err)
{
	const struct wm_filter *filter = &profile->options.filter;
	struct wm_origin origin = { profile->header,
				    .modified = wm_reader_totals(profile->reader)->modified,
				    .owner = wm_reader_totals(profile->reader)->owner };
	int rc = wm_tracker_init(&profile->tracker, &origin, &profile->options.lookup);

	if (rc == 0)
		wm_names_init(&profile->names, &profile->tracker.locations, profile->options.names);
	profile->filtered = filter->pids.count || filter->tids.count || filter->comms.count ||
			    filter->dsos.count || filter->events.count || filter->time.start.kind ||
			    filter->time.end.kind || wm_filter_has_spans(filter);
	if (rc == 0)
		rc = wm_stacks_init(&profile->stacks);
	wm_vec_each(note, &profile->header->build_ids)
		if (rc == 0)
			rc = wm_dsos_note(&profile->tracker.machine.dsos, note);
	if (rc == 0 && wm_filter_has_spans(filter))
		rc = wm_span_windows_find(&profile->span_windows, profile->reader, filter,
					  profile->options.reader.warnings, err);
	return rc < 0 ? rc : take_embedded_names(profile);
}

int wm_profile_open(const char *path, const struct wm_profile_options *options,
		    struct wm_profile **opened, struct wm_error *err)
{
	struct wm_profile *profile = calloc(1, sizeof(*profile));

	if (!profile)
		return wm_error_prefix(err, -ENOMEM, "%s", path);
	profile->options = *options;
	profile->signposts.wanted = options->signposts;
	profile->options.reader.rereadable |= wm_filter_has_spans(&options->filter);
	profile->options.heap |= wm_measures_heap(options->measure);
	profile->measured_event = WM_NONE;
	profile->asked = options->filter;
	if (options->threads_choose_spans)
		profile->options.filter.pids.count = profile->options.filter.tids.count =
			profile->options.filter.comms.count = 0;

	int rc = wm_reader_open(path, &profile->options.reader, &profile->reader, err);

	if (rc == 0) {
		profile->header = wm_reader_header(profile->reader);
		rc = prepare(profile, err);
		if (rc < 0)
			wm_error_prefix(err, rc, "%s", wm_reader_name(profile->reader));
	}
	if (rc < 0)
		wm_profile_close(profile);
	else
		*opened = profile;
	return rc;
}

void wm_profile_close(struct wm_profile *profile)
{
	if (!profile)
		return;
	wm_table_free(&profile->counts);
	wm_vec_free(&profile->whole_events);
	wm_coverage_free(&profile->coverage);
	wm_heap_free(&profile->heap);
	wm_states_free(&profile->states);
	wm_span_index_free(&profile->span_windows);
	wm_op_totals_free(&profile->op_totals);
	wm_signposts_free(&profile->signposts);
	wm_names_free(&profile->names);
	wm_stacks_free(&profile->stacks);
	wm_tracker_free(&profile->tracker);
	wm_reader_close(profile->reader);
	free(profile);
}

bool wm_event_is_auxiliary(const struct wm_event *event)
{
	return (event->attr.type == WM_TYPE_SOFTWARE && event->attr.config == WM_SW_DUMMY) ||
	       wm_attr_is_payload_event(&event->attr);
}

struct wm_cpu_time wm_profile_cpu_time(const struct wm_profile *profile)
{
	struct wm_bytes part = wm_reader_trailer(profile->reader, WM_TRAILER_CPU_TIME);
	struct wm_cursor cur = wm_cursor_over(part.data, part.size, false);
	struct wm_cpu_time time;

	wm_cursor_copy(&cur, &time, sizeof(time));
	return time;
}

static bool takes_event(const struct wm_profile *profile, uint32_t event)
{
	return !profile->filtered ||
	       wm_filter_takes_event(&profile->options.filter,
				     profile->header->events.items[event].name);
}

/* Gives the next member of a group, weighted by how far its count has moved. */
static int next_member(struct wm_profile *profile)
{
	struct wm_item *item = &profile->item;
	const struct wm_sample *sample = &item->entry.record.sample;
	const struct wm_attr *attr = &profile->header->events.items[item->entry.event].attr;

	while (profile->members_left) {
		size_t index = sample->read.count - profile->members_left--;
		struct wm_read_value count = wm_read_value(&sample->read, attr->read_format, index);
		struct wm_counter_key key = { count.id,
					      attr->flags & WM_ATTR_INHERIT ? sample->tid : 0 };
		struct wm_last_count *last = wm_table_put(&profile->counts, &key);

		if (!last)
			return -ENOMEM;
		item->event = wm_header_event_with_id(profile->header, count.id);
		/* A count falls only when a new thread has an old one's tid. */
		item->weight = count.value - (count.value >= last->value ? last->value : 0);
		last->value = count.value;
		if (item->stack != WM_NONE && item->weight && item->event != WM_NONE &&
		    takes_event(profile, item->event)) {
			item->event = wm_profile_whole_event(profile, item->event);
			return 1;
		}
	}
	return 0;
}

WM_INLINE int find_stack(struct wm_profile *profile, const struct wm_attr *attr,
			 struct wm_item *item)
{
	struct wm_found_stack found = wm_find_stack(&profile->stacks, &profile->tracker,
						    item->thread->process, attr, &item->entry);

	item->stack = found.stack;
	item->cut = found.cut;
	return found.stack == WM_NONE ? -ENOMEM : 0;
}

int wm_profile_find_stack(struct wm_profile *profile, const struct wm_attr *attr,
			  struct wm_item *item)
{
	return find_stack(profile, attr, item);
}

static int take_op(struct wm_profile *profile, const struct wm_attr *attr, struct wm_item *item)
{
	struct wm_kernel_op op;

	if (!wm_op_decode(attr, &item->entry.record.sample, &op))
		return 1;
	item->op = &profile->op_totals.last;
	return wm_op_totals_add(&profile->op_totals, op) ?: 1;
}

WM_INLINE int take_sample(struct wm_profile *profile, struct wm_item *item, struct wm_error *err)
{
	const struct wm_sample *sample = &item->entry.record.sample;
	const struct wm_attr *attr = &profile->header->events.items[item->entry.event].attr;
	int rc = 0;

	if (wm_unlikely(!profile->start_time) && wm_sample_is_timely(attr, sample->raw, false)) {
		profile->start_time = sample->time;
		if ((rc = wm_profile_place_window(profile, sample->time, err)) < 0)
			return rc;
	}
	if (wm_unlikely(wm_attr_is_payload_event(attr)))
		return wm_profile_take_payload(profile, attr, item);
	if (wm_unlikely(sample->raw.size) &&
	    wm_event_is_off_cpu(&profile->header->events.items[item->entry.event]))
		wm_unpack_off_cpu(&item->entry.record);

	struct wm_thread *thread =
		wm_machine_thread(&profile->tracker.machine, sample->pid, sample->tid);

	item->thread = thread;
	item->op = NULL;
	item->stack = WM_NONE;
	if (!thread)
		return -ENOMEM;
	if (wm_unlikely(sample->cgroup))
		thread->cgroup = wm_machine_cgroup(&profile->tracker.machine, sample->cgroup);

	if (profile->coverage.period && item->entry.event == profile->covered_event &&
	    (rc = wm_coverage_sample(&profile->coverage, thread, sample->cpu, sample->time,
				     wm_sample_period(attr, sample))) < 0)
		return rc;

	bool taken = !profile->filtered || wm_profile_takes_record(profile, item);

	/* A wait may begin with a sample that the filter drops. */
	if (taken || profile->states.sink)
		rc = find_stack(profile, attr, item);
	if (wm_unlikely(profile->states.sink) && rc == 0)
		rc = wm_profile_follow_sample(profile, item);
	if (rc < 0)
		return rc;
	if (profile->filtered && !(taken && wm_profile_takes_dso(profile, item->stack)))
		item->stack = WM_NONE;
	/* Counts are followed through samples that the filter drops, too. */
	if (wm_unlikely(sample->read.count && attr->read_format & WM_READ_ID) &&
	    !profile->options.whole_groups) {
		profile->members_left = sample->read.count;
		return next_member(profile);
	}
	item->event = item->entry.event;
	item->weight = wm_sample_period(attr, sample);
	if (item->stack == WM_NONE || !takes_event(profile, item->event))
		return 0;
	item->event = wm_profile_whole_event(profile, item->event);
	return wm_unlikely(sample->raw.size) ? take_op(profile, attr, item) : 1;
}

static int take_note(struct wm_profile *profile, struct wm_bytes bytes)
{
	struct wm_cursor cur = wm_cursor_over(bytes.data, bytes.size, false);
	struct wm_file_note note;

	return wm_file_note_decode(&cur, &note)
		       ? wm_dsos_note(&profile->tracker.machine.dsos, &note)
		       : 0;
}

static int take_other(struct wm_profile *profile, struct wm_item *item, struct wm_error *err)
{
	const struct wm_record *record = &item->entry.record;
	struct wm_machine *machine = &profile->tracker.machine;
	int rc = record->header.type == WM_RECORD_HEADER_BUILD_ID
			 ? take_note(profile, item->entry.bytes)
			 : wm_machine_apply(machine, record);

	if (rc == 0 && profile->states.sink)
		rc = wm_states_apply(&profile->states, machine, record);
	if (rc == 0 && profile->coverage.period)
		rc = wm_coverage_record(&profile->coverage, machine, record);
	if (rc == 0 && profile->options.heap)
		rc = wm_heap_apply(&profile->heap, machine, record);
	if (rc < 0)
		return rc;
	item->event = item->entry.event;
	item->thread = NULL;
	if (profile->options.losses && record->header.type == WM_RECORD_LOST)
		return 1;
	if (!profile->options.all_records)
		return 0;
	if (wm_is_kernel_record(record->header.type) && record->sample.tid != -1) {
		item->thread = wm_machine_thread(machine, record->sample.pid, record->sample.tid);
		if (!item->thread)
			return -ENOMEM;
	}
	if (profile->filtered && !profile->start_time)
		rc = wm_profile_place_window(profile, record->sample.time, err);
	if (rc < 0)
		return rc;
	return profile->options.unfiltered_records || wm_profile_takes_record(profile, item);
}

/* Without a word, a file of counts or of a trace would pass for one in which nothing happened. */
static void warn_of_other_contents(const struct wm_profile *profile)
{
	struct wm_warnings *warnings = profile->options.reader.warnings;
	const char *name = wm_reader_name(profile->reader);

	if (profile->options.all_records)
		return;
	if (wm_reader_count(profile->reader, WM_RECORD_AUXTRACE))
		wm_warn(warnings,
			"%s: its hardware trace is not decoded; 'waymark export --format aux' "
			"extracts it",
			name);
	if (wm_reader_count(profile->reader, WM_RECORD_STAT))
		wm_warn(warnings,
			"%s: it holds the counts of perf stat, not samples; 'waymark script "
			"--show-all-events' lists them",
			name);
}

static int finish(struct wm_profile *profile, struct wm_error *err)
{
	int rc = wm_filter_check_events(&profile->options.filter, profile->header, err);

	warn_of_other_contents(profile);
	if (profile->signposts.unreadable)
		wm_warn(profile->options.reader.warnings,
			"%s: skipped %s batches of signposts that are damaged or need a newer "
			"waymark",
			wm_reader_name(profile->reader),
			wm_count_text(profile->signposts.unreadable).text);
	if (rc == 0 && profile->states.sink)
		rc = wm_states_finish(&profile->states);
	if (rc == 0 && profile->signposts.wanted)
		rc = wm_profile_select_signposts(profile);
	return rc == 0 && profile->options.heap ? wm_heap_finish(&profile->heap) : rc;
}

/* A pipe's events come as it is read, but all before the first record that has a time. */
static int survey_events(struct wm_profile *profile)
{
	const struct wm_record *record = &profile->item.entry.record;

	if (!wm_is_kernel_record(record->header.type) ||
	    (record->header.type != WM_RECORD_SAMPLE && !record->sample.time))
		return 0;
	profile->events_surveyed = true;
	if (!profile->options.as_recorded || profile->options.gaps)
		wm_profile_look_for_gaps(profile);
	return profile->options.as_recorded
		       ? 0
		       : wm_join_halves(profile->reader, &profile->options.filter,
					&profile->whole_events);
}

/* 1 if the next record makes an item. */
WM_INLINE int take_record(struct wm_profile *profile, struct wm_error *err)
{
	struct wm_item *item = &profile->item;
	int rc = wm_unlikely(!profile->events_surveyed) ? survey_events(profile) : 0;

	if (wm_unlikely(rc < 0))
		return rc;
	item->is_sample = item->entry.record.header.type == WM_RECORD_SAMPLE;
	rc = item->is_sample ? take_sample(profile, item, err) : take_other(profile, item, err);
	if (rc || item->entry.bytes.size || profile->options.all_records ||
	    profile->options.payloads || !profile->start_time)
		return rc;
	return wm_profile_take_switches(profile);
}

static int end_records(struct wm_profile *profile)
{
	struct wm_cpu_time used = wm_profile_cpu_time(profile);

	profile->ended = true;
	return wm_coverage_finish(&profile->coverage, used.user + used.system);
}

int wm_profile_next(struct wm_profile *profile, const struct wm_item **next, struct wm_error *err)
{
	int rc = 0;

	*next = &profile->item;
	while (rc == 0) {
		if (wm_unlikely(wm_coverage_has_gap(&profile->coverage))) {
			rc = wm_profile_take_gap(profile, err);
			*next = rc ? &profile->gap_item : *next;
		} else if (wm_unlikely(profile->item_waits)) {
			profile->item_waits = false;
			rc = 1;
		} else if (wm_unlikely(profile->members_left)) {
			rc = next_member(profile);
		} else if (wm_unlikely(profile->ended)) {
			rc = finish(profile, err);
			break;
		} else if ((rc = wm_reader_next(profile->reader, &profile->item.entry, err)) < 0) {
			return rc;
		} else {
			rc = rc ? take_record(profile, err) : end_records(profile);
			profile->item_waits = rc > 0 && wm_coverage_has_gap(&profile->coverage);
			rc -= profile->item_waits;
		}
	}
	profile->found_any |= rc > 0 && (*next)->is_sample;
	return rc < 0 ? wm_error_prefix(err, rc, "%s", wm_reader_name(profile->reader)) : rc;
}

uint32_t wm_profile_guess_stack(const struct wm_profile *profile)
{
	enum { AHEAD = 3 };
	size_t count;
	const struct wm_queued *upcoming = wm_reader_upcoming(profile->reader, &count);
	struct wm_chain_key key = profile->stacks.last_chain;

	if (count <= AHEAD)
		return WM_EMPTY_STACK;
	key.hash = upcoming[AHEAD].hash;

	const struct wm_cached_chain *known = wm_chain_cache_find(profile->stacks.chains, key);

	return known ? known->stack : WM_EMPTY_STACK;
}
