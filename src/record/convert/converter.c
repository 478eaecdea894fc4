#include "record/convert/converter.h"

#include "base/os/clock.h"
#include "record/convert/description.h"
#include "record/convert/prologue.h"
#include "record/signposts/signpost_source.h"
#include "record/target/host.h"
#include "tracker/chain_fixup.h"

static int note(struct wm_scribe *scribe, const char *name, struct wm_build_id id,
		enum wm_cpu_mode mode)
{
	struct wm_file_note file = { name, id, mode };

	if (!id.size)
		return 0;
	wm_file_note_encode(&file, &scribe->records);
	return wm_dsos_note(&scribe->tracker.machine.dsos, &file);
}

static int describe_kernel(struct wm_scribe *scribe)
{
	struct wm_object *vdso;
	bool sees_kernel = false;
	int rc = wm_binaries_own_vdso(&scribe->tracker.sources.binaries, &vdso);

	if (rc == 0 && vdso)
		rc = note(scribe, "[vdso]", *wm_object_build_id(vdso), WM_MODE_USER);
	wm_vec_each(event, &scribe->sampler->events.events)
		sees_kernel |=
			event->attr.sample_period && !(event->attr.flags & WM_ATTR_EXCLUDE_KERNEL);
	if (rc < 0 || !sees_kernel)
		return rc;
	rc = note(scribe, wm_machine_dso(&scribe->tracker.machine, WM_KERNEL_DSO)->key.name,
		  wm_kernel_build_id(), WM_MODE_KERNEL);
	return rc < 0 ? rc : wm_host_kernel_mappings(wm_scribe_taker(scribe));
}

static int take_act(void *context, struct wm_arrival *arrival);

int wm_scribe_begin(struct wm_scribe *scribe, const struct wm_sampler *sampler,
		    struct wm_waits *waits, struct wm_activity *activity)
{
	struct wm_origin origin = { &scribe->header, .live = true, .owner = sampler->target->user };
	int rc;

	*scribe = (struct wm_scribe){
		.sampler = sampler,
		.carrier = wm_sampler_find(sampler, WM_ROLE_CARRIER),
		.waits = waits,
		.activity = activity,
		.witness = { &scribe->tracker, &scribe->records },
		.records = WM_OUT_MEMORY,
		.sites = WM_OUT_MEMORY,
		.ongoing.payload = WM_OUT_MEMORY,
		.payload = WM_OUT_MEMORY,
	};
	activity->machine = &scribe->tracker.machine;
	activity->write = take_act;
	activity->context = scribe;
	if ((rc = wm_describe_events(&scribe->header, sampler)) < 0 ||
	    (rc = wm_host_describe(&scribe->header, sampler->options->own_argv)) < 0 ||
	    (rc = wm_tracker_init(&scribe->tracker, &origin, &sampler->options->lookup)) < 0)
		return rc;
	return describe_kernel(scribe);
}

void wm_scribe_free(struct wm_scribe *scribe)
{
	wm_crew_free(wm_take(scribe->crew));
	wm_tracker_free(&scribe->tracker);
	wm_witness_free(&scribe->witness);
	wm_header_free(&scribe->header);
	wm_out_free(&scribe->records);
	wm_out_free(&scribe->sites);
	wm_ongoing_free(&scribe->ongoing);
	wm_out_free(&scribe->payload);
}

int wm_scribe_refresh(struct wm_scribe *scribe)
{
	int rc = wm_runtimes_refresh(&scribe->tracker.sources.runtimes, wm_record_time());

	if (rc > 0)
		scribe->tracker.locations.next_replacement = 0;
	return WM_MIN(rc, 0);
}

static int encode(const struct wm_scribe *scribe, uint32_t index, struct wm_record *record,
		  struct wm_out *out)
{
	const struct wm_event *event = &scribe->header.events.items[index];

	if (record->header.type != WM_RECORD_SAMPLE || !wm_keeps_ids(&event->attr))
		record->sample.id = event->ids.items[0];
	return wm_record_encode(&event->layout, record, out);
}

static int put_loss(struct wm_scribe *scribe, struct wm_record *record)
{
	scribe->counts.lost += record->lost.count;
	record->lost.id = scribe->header.events.items[0].ids.items[0];
	return encode(scribe, 0, record, &scribe->records);
}

/* One that is too long is lost only to readers. The activity, which may be our caller, saw it. */
static int put(struct wm_scribe *scribe, uint32_t event, struct wm_record *record)
{
	const struct wm_observer *observer = &scribe->sampler->options->observer;
	int rc = encode(scribe, event, record, &scribe->records);

	if (rc == 0)
		wm_header_cover(&scribe->header, event, record);
	if (rc == 0 && observer->record)
		rc = observer->record(observer->context, &scribe->tracker,
				      &scribe->header.events.items[event].attr, record);
	if (rc != -E2BIG)
		return rc;

	struct wm_record loss = wm_made_up(WM_RECORD_LOST, 0, -1, -1, scribe->latest);

	loss.lost.count = 1;
	return put_loss(scribe, &loss);
}

static const struct wm_attr *attr_of(const struct wm_scribe *scribe,
				     const struct wm_arrival *arrival)
{
	return &scribe->sampler->events.events.items[arrival->event].attr;
}

static int unwind(struct wm_scribe *scribe, const struct wm_view *view, struct wm_arrival *arrival)
{
	const struct wm_attr *attr = attr_of(scribe, arrival);
	const struct wm_sample *sample = &arrival->record.sample;
	struct wm_unwound *user = &arrival->user;
	int rc = 0;

	if (!wm_has_stack_copies(attr))
		*user = (struct wm_unwound){};
	else if (!arrival->unwound)
		rc = wm_tracker_unwind(&scribe->tracker, view, attr, &arrival->record, user);
	/* Only the kernel's own copies have a size in their attr. */
	if (rc == 0 && user->copy_short && attr->sample_stack_user)
		wm_stack_pages_fill(&scribe->stack_pages, sample->tid,
				    user->sp + sample->stack_used,
				    user->sp + attr->sample_stack_user);
	return rc;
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

/* A reader will add a caller to this chain, which needs a name too. */
static int locate_mended(struct wm_tracker *tracker, const struct wm_view *view,
			 const struct wm_attr *attr, const struct wm_record *record)
{
	struct wm_record mended = *record;
	int rc = wm_mend_chain(tracker, view, attr, record, &mended.sample.callchain);

	return rc > 0 ? locate_all(&tracker->locations, view, &mended) : rc;
}

static int follow_stack(struct wm_scribe *scribe, struct wm_arrival *arrival)
{
	struct wm_tracker *tracker = &scribe->tracker;
	const struct wm_attr *attr = attr_of(scribe, arrival);
	const struct wm_sample *sample = &arrival->record.sample;
	const struct wm_thread *thread =
		wm_machine_thread(&tracker->machine, sample->pid, sample->tid);

	if (!thread)
		return -ENOMEM;

	struct wm_view view = wm_locations_view(&tracker->locations, thread->process, sample->time);
	int rc = unwind(scribe, &view, arrival);

	if (rc == 0 && arrival->event == scribe->carrier)
		wm_signpost_trim_chain(&arrival->record);
	/* Such a stack is located if an act uses it. */
	if (wm_sampler_role(scribe->sampler, arrival->event) == WM_ROLE_STACKS_OF_FACTS)
		return rc;
	if (rc == 0 && !wm_has_stack_copies(attr) && wm_may_need_mending(attr))
		rc = locate_mended(tracker, &view, attr, &arrival->record);
	return rc < 0 ? rc : locate_all(&tracker->locations, &view, &arrival->record);
}

static uint64_t cpu_time_of(const struct wm_attr *attr, const struct wm_sample *sample)
{
	bool by_frequency = attr->flags & WM_ATTR_FREQ;

	if (wm_attr_is_clock(attr))
		return by_frequency ? sample->period : attr->sample_period;
	return by_frequency && wm_attr_is_cycles(attr) ? WM_SECOND / attr->sample_freq : 0;
}

static int take_sample(struct wm_scribe *scribe, struct wm_arrival *arrival)
{
	struct wm_record_counts *counts = &scribe->counts;
	const struct wm_event_plan *plans = scribe->sampler->plans.items;
	const struct wm_unwound *user = &arrival->user;
	int rc = follow_stack(scribe, arrival);

	if (rc < 0)
		return rc;
	counts->samples++;
	if (plans[arrival->event].spec.whole == plans[0].spec.whole &&
	    (arrival->event == 0 || wm_event_is_half(&plans[0].spec)))
		counts->covered += cpu_time_of(attr_of(scribe, arrival), &arrival->record.sample);
	counts->user_stacks += user->count > 0;
	counts->whole_stacks += user->count && user->end == WM_UNWIND_ROOT;
	counts->deep_stacks += user->count && user->end == WM_UNWIND_STACK_ENDED;
	return put(scribe, arrival->event, &arrival->record);
}

static int take_act(void *context, struct wm_arrival *arrival)
{
	return follow_stack(context, arrival) ?: put(context, arrival->event, &arrival->record);
}

static bool has_stretches(const struct wm_scribe *scribe)
{
	return scribe->sampler->options->output.flight || scribe->sampler->options->output.rotate;
}

static int follow_wait(struct wm_scribe *scribe, const struct wm_record *record)
{
	struct wm_wait_note note;

	return has_stretches(scribe) &&
			       wm_wait_note_decode(wm_payload_of(record->sample.raw), &note)
		       ? wm_ongoing_note(&scribe->ongoing, record, note)
		       : 0;
}

/* Signposts and notes of detail, which count as no samples. */
static int take_carried(struct wm_scribe *scribe, struct wm_arrival *arrival)
{
	struct wm_record *record = &arrival->record;
	enum wm_payload_kind kind = wm_payload_of(record->sample.raw).kind;
	bool has_stack = record->sample.regs_user.abi != WM_REGS_NONE &&
			 wm_machine_process(&scribe->tracker.machine, record->sample.pid);
	int rc = 0;

	if (kind == WM_PAYLOAD_WAIT)
		rc = follow_wait(scribe, record);
	else if (kind == WM_PAYLOAD_SITES)
		rc = encode(scribe, scribe->carrier, record, &scribe->sites);
	else if (has_stack)
		rc = follow_stack(scribe, arrival);
	return rc < 0 ? rc : put(scribe, scribe->carrier, record);
}

/*
 * The carrier's chains have no depth limit, so one that met the kernel's must say that it is cut.
 */
static int mark_if_cut(wm_u64_vec *chain, struct wm_record *record)
{
	struct wm_words *words = &record->sample.callchain;
	struct wm_chain parsed;

	wm_chain_parse(*words, wm_record_mode(record), 0, &parsed);
	if (!parsed.cut)
		return 0;
	chain->count = 0;
	if (!wm_vec_append(chain, words->items, words->count) || !wm_vec_push(chain, 0))
		return -ENOMEM;
	*words = (struct wm_words){ chain->items, chain->count };
	return 0;
}

static int take_wait(struct wm_scribe *scribe, enum wm_role role, struct wm_arrival *arrival)
{
	struct wm_record *record = &arrival->record;
	struct wm_wait_note note;
	int kept = wm_waits_note_of(scribe->waits, role, &record->sample, &scribe->tracker.machine,
				    &note);
	bool is_glance = role == WM_ROLE_STACKS_WHILE_BLOCKED &&
			 record->sample.regs_user.abi == WM_REGS_NONE;
	int rc = 0;

	if (kept <= 0)
		return kept;
	if (note.kind == WM_WAIT_WOKEN_BY_INTERRUPT || is_glance)
		record->sample.callchain.count = record->sample.ip = 0;
	else if ((rc = follow_stack(scribe, arrival)) == 0 &&
		 !wm_has_stack_copies(attr_of(scribe, arrival)))
		rc = mark_if_cut(&scribe->tracker.maker.chain, record);
	record->sample.raw = wm_wait_note_encode(note, &scribe->payload);
	return rc ?: follow_wait(scribe, record) ?: put(scribe, scribe->carrier, record);
}

static int take_stack_of_facts(struct wm_scribe *scribe, struct wm_arrival *arrival)
{
	int rc = follow_stack(scribe, arrival);

	if (rc == 0 && !wm_has_stack_copies(attr_of(scribe, arrival)))
		rc = mark_if_cut(&scribe->tracker.maker.chain, &arrival->record);
	return rc ?: wm_activity_take(scribe->activity, arrival);
}

/* A decoder needs to know which event these are from. */
static bool is_about_trace(uint32_t type)
{
	return type == WM_RECORD_AUX || type == WM_RECORD_ITRACE_START ||
	       type == WM_RECORD_AUX_OUTPUT_HW_ID;
}

static int take_other(struct wm_scribe *scribe, uint32_t event, struct wm_record *record)
{
	uint32_t type = record->header.type;
	int rc = wm_activity_follow(scribe->activity, record)
			 ?: wm_ongoing_follow(&scribe->ongoing, record);

	if (rc == 0)
		rc = type == WM_RECORD_MMAP2 ? wm_witness_mapping(&scribe->witness, record)
					     : wm_machine_apply(&scribe->tracker.machine, record);

	if (type == WM_RECORD_LOST || type == WM_RECORD_LOST_SAMPLES)
		return rc ?: put_loss(scribe, record);
	scribe->counts.throttled += type == WM_RECORD_THROTTLE;
	scribe->counts.tasks +=
		type == WM_RECORD_FORK && !(record->header.misc & WM_MISC_FORK_EXEC);
	return rc < 0 ? rc : put(scribe, is_about_trace(type) ? event : 0, record);
}

/* A record that came too late to be ordered is moved up, so that readers see what we saw. */
static void keep_in_order(struct wm_scribe *scribe, struct wm_record *record)
{
	scribe->latest = record->sample.time = WM_MAX(scribe->latest, record->sample.time);
}

int wm_scribe_take(struct wm_scribe *scribe, struct wm_arrival *arrival)
{
	enum wm_role role = wm_sampler_role(scribe->sampler, arrival->event);

	keep_in_order(scribe, &arrival->record);
	if (arrival->record.header.type != WM_RECORD_SAMPLE)
		return take_other(scribe, arrival->event, &arrival->record);
	if (role == WM_ROLE_SAMPLES)
		return take_sample(scribe, arrival);
	if (role == WM_ROLE_FACTS)
		return wm_activity_take(scribe->activity, arrival);
	if (role == WM_ROLE_STACKS_OF_FACTS)
		return take_stack_of_facts(scribe, arrival);
	return role == WM_ROLE_CARRIER ? take_carried(scribe, arrival)
				       : take_wait(scribe, role, arrival);
}

static int take_made_up(void *scribe, struct wm_record *record)
{
	keep_in_order(scribe, record);
	return take_other(scribe, 0, record);
}

struct wm_record_taker wm_scribe_taker(struct wm_scribe *scribe)
{
	return (struct wm_record_taker){ take_made_up, scribe };
}

int wm_scribe_take_lost(struct wm_scribe *scribe, uint64_t count)
{
	struct wm_record record = wm_made_up(WM_RECORD_LOST, 0, -1, -1, 0);

	record.lost.count = count;
	return count ? take_made_up(scribe, &record) : 0;
}

static int put_note(void *context, struct wm_record *record)
{
	struct wm_scribe *scribe = context;

	return put(scribe, scribe->carrier, record);
}

int wm_scribe_end_stretch(struct wm_scribe *scribe, uint64_t time)
{
	scribe->latest = WM_MAX(scribe->latest, time);
	return wm_ongoing_end(&scribe->ongoing, scribe->latest,
			      (struct wm_record_taker){ put_note, scribe });
}

struct retelling {
	struct wm_scribe *scribe;
	struct wm_out *out;
};

static int retell(void *context, struct wm_record *record)
{
	struct retelling *retelling = context;

	return encode(retelling->scribe, 0, record, retelling->out);
}

static int retell_note(void *context, struct wm_record *record)
{
	struct retelling *retelling = context;
	struct wm_tracker *tracker = &retelling->scribe->tracker;
	const struct wm_process *process =
		wm_machine_process(&tracker->machine, record->sample.pid);
	int rc = 0;

	if (process && record->sample.callchain.count) {
		struct wm_view view =
			wm_locations_view(&tracker->locations, process, record->sample.time);

		rc = locate_all(&tracker->locations, &view, record);
	}
	wm_header_cover(&retelling->scribe->header, retelling->scribe->carrier, record);
	return rc ?: encode(retelling->scribe, retelling->scribe->carrier, record, retelling->out);
}

int wm_scribe_begin_stretch(struct wm_scribe *scribe, struct wm_out *prologue)
{
	WM_AUTO_OUT struct wm_out records = WM_OUT_MEMORY;
	struct retelling retelling = { scribe, &records };
	int rc = wm_describe_machine(&scribe->tracker.machine, prologue,
				     (struct wm_record_taker){ retell, &retelling });

	scribe->header.start_time = 0;
	wm_out_bytes(&records, scribe->sites.data, scribe->sites.size);
	if (rc == 0)
		rc = wm_ongoing_begin(&scribe->ongoing, &scribe->tracker.machine, scribe->latest,
				      (struct wm_record_taker){ retell_note, &retelling });
	wm_out_bytes(prologue, records.data, records.size);
	scribe->witness.stretch++;
	return rc ?: records.error ?: prologue->error;
}
