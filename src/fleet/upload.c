#include "fleet/upload.h"

#include <fcntl.h>
#include <signal.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/os/file.h"
#include "fleet/schema.h"
#include "fleet/wire.h"
#include "profile/threads/follow.h"

static uint64_t hash_pair(uint64_t seed, uint64_t a, uint64_t b)
{
	uint64_t words[] = { htole64(a), htole64(b) };

	return XXH64(words, sizeof(words), seed);
}

static int fail_for_spool(int rc, struct wm_error *err)
{
	return wm_fail(err, EIO, "cannot keep samples in a temporary file (see TMPDIR): %s",
		       strerror(-rc));
}

static void take_time(struct wm_upload *upload, uint64_t time)
{
	upload->first_time = WM_MIN(upload->first_time, time);
	upload->last_time = WM_MAX(upload->last_time, time);
}

static void take_moment(struct wm_upload *upload, uint64_t time, int32_t tid)
{
	take_time(upload, time);
	upload->id = hash_pair(upload->id, time, (uint32_t)tid);
}

/* Marks it for identify_stacks. */
static bool use_stack(struct wm_upload *upload, uint32_t stack)
{
	if (!wm_vec_extend_to(&upload->stack_ids, (size_t)stack + 1))
		return false;
	upload->stack_ids.items[stack] = stack != WM_EMPTY_STACK;
	return true;
}

static int take_sample(struct wm_upload *upload, const struct wm_item *item, struct wm_out *spool)
{
	const struct wm_sample *from = &item->entry.record.sample;
	struct wm_upload_context_key key = { item->thread->name, from->pid, from->tid,
					     item->event };
	const struct wm_upload_context *context = wm_table_put(&upload->contexts, &key);

	if (!context || !use_stack(upload, item->stack))
		return -ENOMEM;

	struct wm_upload_sample sample = { from->time, item->weight, item->stack,
					   wm_table_id(&upload->contexts, context) };

	upload->row_count++;
	/* Gaps are worked out, so they are no part of what identifies a recording. */
	if (wm_ip_is_unsampled(from->ip)) {
		take_time(upload, from->time);
	} else {
		upload->sample_count++;
		take_moment(upload, from->time, from->tid);
	}
	wm_out_bytes(spool, &sample, sizeof(sample));
	return 0;
}

/* perf's off-CPU time is waits, and is mostly sums with invented times. */
static bool is_for_the_fleet(const struct wm_profile *profile, const struct wm_item *item)
{
	return item->is_sample &&
	       !wm_event_is_off_cpu(&wm_profile_header(profile)->events.items[item->event]);
}

static int read_samples(struct wm_upload *upload, struct wm_error *err)
{
	WM_AUTO_OUT struct wm_out spool = WM_OUT_FD(upload->spool);
	const struct wm_item *item;
	int rc;

	while ((rc = wm_profile_next(upload->profile, &item, err)) > 0)
		if (is_for_the_fleet(upload->profile, item) &&
		    take_sample(upload, item, &spool) < 0)
			return -ENOMEM;
	return rc == 0 && wm_out_flush(&spool) < 0 ? fail_for_spool(spool.error, err) : rc;
}

/*
 * The server adds up by name, but two events of one name, as in {cycles,a},{cycles,b}, each saw all
 * the work. So the later ones are numbered.
 */
static int name_events(struct wm_upload *upload)
{
	const struct wm_header *header = wm_profile_header(upload->profile);
	WM_CLEANUP(wm_strings_free) struct wm_strings names = {};
	WM_AUTO_VEC wm_u32_vec uses = {};

	if (!wm_vec_extend_to(&upload->event_names, header->events.count) ||
	    !wm_vec_extend_to(&uses, header->events.count))
		return -ENOMEM;
	wm_vec_each(context, &upload->contexts)
		upload->event_names.items[context->key.event] =
			header->events.items[context->key.event].name;
	wm_vec_each(name, &upload->event_names) {
		if (!*name)
			continue;

		uint32_t id = wm_strings_id(&names, *name, strlen(*name));

		if (id == WM_NONE ||
		    (uses.items[id]++ &&
		     !(*name = wm_arena_printf(&upload->arena, "%s#%u", *name, uses.items[id]))))
			return -ENOMEM;
	}
	return 0;
}

static void take_spans(struct wm_upload *upload)
{
	const struct wm_signposts *signposts = wm_profile_signposts(upload->profile);

	wm_vec_each(span, &signposts->spans) {
		if (!wm_span_is_whole(span))
			continue;
		take_moment(upload, span->begin,
			    wm_signposts_emitter(signposts, span->began_on)->tid);
		upload->span_count++;
	}
}

static int keep_samples(struct wm_upload *upload, struct wm_error *err)
{
	struct wm_upload_sample samples[WM_SAMPLES_AT_ONCE];
	int rc = 0;

	for (uint64_t first = 0; rc == 0 && first < upload->row_count;
	     first += WM_SAMPLES_AT_ONCE) {
		ptrdiff_t count =
			wm_upload_samples(upload, first, samples, WM_SAMPLES_AT_ONCE, err);

		rc = (int)WM_MIN(count, (ptrdiff_t)0);
		for (const struct wm_upload_sample *sample = samples;
		     rc == 0 && sample < samples + count; sample++) {
			struct wm_upload_context_key context =
				upload->contexts.items[sample->context].key;

			rc = wm_timeline_add_sample(
				&upload->timeline, context.tid,
				(struct wm_kept_sample){ sample->time, sample->period,
							 sample->stack, (uint16_t)context.event });
		}
	}
	return rc;
}

static int find_origins(struct wm_upload *upload, struct wm_error *err)
{
	if (!wm_profile_signposts(upload->profile)->spans.count)
		return 0;

	int rc = wm_timeline_end(&upload->timeline) ?: keep_samples(upload, err);

	rc = rc ?: wm_span_origins_find(&upload->origins, &upload->timeline);
	wm_vec_each(origin, &upload->origins.origins)
		rc = use_stack(upload, origin->key.stack) ? rc : -ENOMEM;
	wm_vec_each(hop, &upload->origins.hops)
		rc = use_stack(upload, hop->key.stack) ? rc : -ENOMEM;
	return rc;
}

/* Two kinds of dso have names that differ from one process, or one load, to the next. */
static const char *lasting_name(const struct wm_dso *dso)
{
	if (wm_dso_is_generated(dso))
		return "[jit]";
	return dso->kind == WM_DSO_KSYMBOL ? "[bpf]" : dso->key.name;
}

/* Names go as the linker knows them, so that readers can still choose how to spell them. */
static int write_frame(struct wm_profile *profile, uint32_t id, bool is_tail_call,
		       struct wm_out *out)
{
	const struct wm_location *location = wm_profile_location(profile, id);
	const struct wm_dso *dso = wm_profile_dso_at(profile, id);
	struct wm_place place;
	const char *problem;
	int rc = wm_symbolizer_describe(wm_profile_symbolizer(profile), wm_location_point(location),
					WM_WANT_INLINES, &place, &problem);

	if (rc < 0)
		return rc;
	if (!place.depth)
		wm_warn_of_no_names(wm_profile_symbolizer(profile), dso, problem);
	wm_out_char(out, (char)location->key.in_kernel);
	wm_wire_string(out, lasting_name(dso));
	wm_out_varint(out, place.depth);
	for (uint32_t i = 0; i < place.depth; i++)
		wm_wire_string(out, place.frames[i].function);
	wm_out_char(out, (char)is_tail_call);
	return out->error;
}

/* The last location of a call's path is the callee. */
static void mark_tail_calls(const struct wm_calls *calls, bool *by_location)
{
	wm_vec_each(call, &calls->all)
		for (uint32_t i = 0; i + 1 < call->count; i++)
			by_location[calls->locations.items[call->first + i]] = true;
}

static int identify_frames(struct wm_upload *upload)
{
	const struct wm_locations *locations = wm_profile_locations(upload->profile);
	WM_AUTO_OUT struct wm_out columns = WM_OUT_MEMORY;
	size_t count = locations->all.count;
	WM_AUTO_FREE bool *is_tail_call = calloc(count, sizeof(*is_tail_call));

	if (!is_tail_call || !wm_vec_extend_to(&upload->frame_ids, count))
		return -ENOMEM;
	mark_tail_calls(&locations->calls, is_tail_call);
	for (uint32_t location = WM_CUT_LOCATION + 1; location < count; location++) {
		columns.size = 0;
		if (write_frame(upload->profile, location, is_tail_call[location], &columns) < 0 ||
		    !columns.data)
			return -ENOMEM;

		uint64_t id = XXH64(columns.data, columns.size, 0);
		struct wm_upload_frame *frame = wm_table_put(&upload->frames, &id);

		if (frame && !frame->columns.data)
			frame->columns =
				(struct wm_bytes){ wm_arena_copy(&upload->arena, columns.data,
								 columns.size),
						   columns.size };
		if (!frame || !frame->columns.data)
			return -ENOMEM;
		upload->frame_ids.items[location] = id;
	}
	return 0;
}

/* A caller's stack comes before its callees', so each id costs one step. */
static int identify_stacks(struct wm_upload *upload)
{
	uint64_t *ids = upload->stack_ids.items;

	for (uint32_t stack = WM_EMPTY_STACK + 1; stack < upload->stack_ids.count; stack++) {
		struct wm_stack_key top = wm_stack_top(wm_profile_stacks(upload->profile), stack);
		bool in_use = ids[stack];

		ids[stack] = hash_pair(0, ids[top.caller], upload->frame_ids.items[top.location]);
		if (!in_use)
			continue;

		struct wm_upload_stack *distinct = wm_table_put(&upload->stacks, &ids[stack]);

		if (!distinct)
			return -ENOMEM;
		distinct->stack = stack;
	}
	return 0;
}

void wm_upload_write_origin(const struct wm_upload *upload, const struct wm_stored_origin *origin,
			    struct wm_out *row)
{
	const wm_hop_table *hops = &upload->origins.hops;
	WM_AUTO_VEC wm_u32_vec path = {};

	if (!wm_path_hops(hops, origin->key.path, &path))
		row->error = -ENOMEM;
	wm_wire_string(row, wm_origin_kind_name(origin->key.kind));
	wm_wire_string(row, wm_basis_name(origin->key.basis));
	wm_wire_string(row,
		       wm_foreign_waker_name(wm_profile_states(upload->profile), origin->key.waker)
			       ?: "");
	wm_out_varint(row, 1 + path.count);
	wm_wire_string(row, origin->key.comm);
	wm_vec_each(hop, &path)
		wm_wire_string(row, hops->items[*hop].key.comm);
	wm_out_varint(row, 1 + path.count);
	wm_wire_u64(row, upload->stack_ids.items[origin->key.stack]);
	wm_vec_each(hop, &path)
		wm_wire_u64(row, upload->stack_ids.items[hops->items[*hop].key.stack]);
}

static int identify_origins(struct wm_upload *upload)
{
	WM_AUTO_OUT struct wm_out columns = WM_OUT_MEMORY;

	wm_vec_each(origin, &upload->origins.origins) {
		columns.size = 0;
		wm_upload_write_origin(upload, origin, &columns);
		if (columns.error || !columns.data)
			return -ENOMEM;
		origin->id = XXH64(columns.data, columns.size, 0);
	}
	return 0;
}

uint64_t wm_upload_half_id(const struct wm_upload *upload, const struct wm_half_span *half)
{
	uint32_t emitter = WM_MIN(half->span.began_on, half->span.ended_on);

	return hash_pair(
		upload->run, half->id,
		(uint32_t)wm_signposts_emitter(wm_profile_signposts(upload->profile), emitter)
			->pid);
}

static int place_in_time(struct wm_upload *upload, struct wm_error *err)
{
	const struct wm_profile *profile = upload->profile;
	const char *name = wm_reader_name(wm_profile_reader(profile));
	struct wm_clock_pair clock = wm_profile_header(profile)->clock;

	if (clock.wall_time) {
		upload->run = hash_pair(0, clock.wall_time, clock.sample_time);
	} else {
		upload->run = upload->id;
		clock.sample_time = upload->last_time;
		clock.wall_time = wm_reader_totals(wm_profile_reader(profile))->modified;
		if (!clock.wall_time)
			return wm_fail(err, ENODATA, "%s: it does not say when it was recorded",
				       name);
		wm_warn(wm_profile_warnings(profile),
			"%s: it has no wall clock; taking it to end when the file last changed",
			name);
	}
	upload->to_wall_time = clock.wall_time - clock.sample_time;
	upload->first_time += upload->to_wall_time;
	upload->last_time += upload->to_wall_time;
	if (upload->first_time > upload->last_time || upload->last_time / WM_DAY >= WM_LAST_DAY)
		return wm_fail(err, ERANGE, "%s: its times are not between 1970 and 2104", name);
	return 0;
}

/*
 * The kernel grants no read lease on a file that is open for writing. A writer that comes while we
 * hold one raises a signal, and the usual SIGIO would be fatal.
 */
bool wm_is_being_written(const char *path)
{
	WM_AUTO_CLOSE int fd = wm_open_regular(path, NULL);

	return fd >= 0 && fcntl(fd, F_SETSIG, SIGURG) == 0 && fcntl(fd, F_SETLEASE, F_RDLCK) < 0 &&
	       errno == EAGAIN;
}

int wm_upload_read(struct wm_upload *upload, const char *path,
		   const struct wm_profile_options *options, struct wm_error *err)
{
	struct wm_profile_options with_spans = *options;
	bool growing = wm_is_being_written(path);

	*upload = (struct wm_upload){ .first_time = UINT64_MAX, .spool = wm_open_temporary() };
	if (upload->spool < 0)
		return fail_for_spool(upload->spool, err);
	with_spans.signposts = WM_SIGNPOSTS_KEEP;
	with_spans.names.inlines = true; /* for the frames of tail calls */

	int rc = wm_profile_open(path, &with_spans, &upload->profile, err);

	if (rc < 0)
		return rc;
	wm_timeline_begin(upload->profile, &upload->timeline);
	if ((rc = read_samples(upload, err)) < 0)
		return rc;
	/* Its samples would be counted again with the finished file's. */
	if (growing && !wm_reader_totals(wm_profile_reader(upload->profile))->complete)
		return wm_fail(err, EBUSY, "%s is still being written", path);
	wm_vec_each(event, &wm_profile_header(upload->profile)->events) {
		if (wm_attr_holds_sums(&event->attr))
			return wm_fail(err, EINVAL, "%s holds sums, not samples with their times",
				       path);
		if (wm_event_is_off_cpu(event))
			wm_warn(options->reader.warnings, "%s: its off-CPU time is not pushed",
				path);
	}
	take_spans(upload);
	if (!upload->sample_count && !upload->span_count)
		return 0;
	if ((rc = find_origins(upload, err)) < 0)
		return rc;
	if (name_events(upload) < 0 || identify_frames(upload) < 0 || identify_stacks(upload) < 0 ||
	    identify_origins(upload) < 0)
		return -ENOMEM;
	return place_in_time(upload, err);
}

void wm_upload_free(struct wm_upload *upload)
{
	wm_span_origins_free(&upload->origins);
	wm_timeline_free(&upload->timeline);
	wm_profile_close(wm_take(upload->profile));
	wm_close_at(&upload->spool);
	wm_table_free(&upload->contexts);
	wm_vec_free(&upload->event_names);
	wm_vec_free(&upload->frame_ids);
	wm_vec_free(&upload->stack_ids);
	wm_table_free(&upload->frames);
	wm_table_free(&upload->stacks);
	wm_arena_free(&upload->arena);
}

ptrdiff_t wm_upload_samples(const struct wm_upload *upload, uint64_t first,
			    struct wm_upload_sample *samples, size_t count, struct wm_error *err)
{
	size_t taken = WM_MIN(count, upload->row_count - first);
	int rc = wm_pread_all(upload->spool, samples, taken * sizeof(*samples),
			      first * sizeof(*samples));

	return rc < 0 ? fail_for_spool(rc, err) : (ptrdiff_t)taken;
}
