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

static void take_time(struct wm_digest *digest, uint64_t time)
{
	digest->first_time = WM_MIN(digest->first_time, time);
	digest->last_time = WM_MAX(digest->last_time, time);
}

static void take_moment(struct wm_digest *digest, uint64_t time, int32_t tid)
{
	take_time(digest, time);
	digest->id = hash_pair(digest->id, time, (uint32_t)tid);
}

static int take_sample(struct wm_digest *digest, const struct wm_item *item, struct wm_out *spool)
{
	const struct wm_sample *from = &item->entry.record.sample;
	struct wm_digest_context_key key = { item->thread->name, from->pid, from->tid,
					     item->event };
	const struct wm_digest_context *context = wm_table_put(&digest->contexts, &key);

	if (!context || !wm_vec_extend_to(&digest->stack_ids, (size_t)item->stack + 1))
		return -ENOMEM;

	struct wm_digest_sample sample = { from->time, item->weight, item->stack,
					   wm_table_id(&digest->contexts, context) };

	digest->stack_ids.items[item->stack] = 1; /* in use; see identify_stacks */
	digest->row_count++;
	/* Gaps are worked out, so they are no part of what identifies a recording. */
	if (wm_ip_is_unsampled(from->ip)) {
		take_time(digest, from->time);
	} else {
		digest->sample_count++;
		take_moment(digest, from->time, from->tid);
	}
	wm_out_bytes(spool, &sample, sizeof(sample));
	return 0;
}

/* perf's off-CPU time is waits, and is mostly sums with invented times. */
static bool is_for_the_fleet(const struct wm_profile *profile, const struct wm_item *item)
{
	return item->is_sample && !wm_event_is_off_cpu(&profile->header->events.items[item->event]);
}

static int read_samples(struct wm_digest *digest, struct wm_error *err)
{
	WM_AUTO_OUT struct wm_out spool = WM_OUT_FD(digest->spool);
	const struct wm_item *item;
	int rc;

	while ((rc = wm_profile_next(digest->profile, &item, err)) > 0)
		if (is_for_the_fleet(digest->profile, item) &&
		    take_sample(digest, item, &spool) < 0)
			return -ENOMEM;
	return rc == 0 && wm_out_flush(&spool) < 0 ? fail_for_spool(spool.error, err) : rc;
}

static void take_spans(struct wm_digest *digest)
{
	const struct wm_signposts *signposts = &digest->profile->signposts;

	wm_vec_each(span, &signposts->spans) {
		if (!wm_span_is_whole(span))
			continue;
		take_moment(digest, span->begin,
			    wm_signposts_poster(signposts, span->began_on)->tid);
		digest->span_count++;
	}
}

/* Two kinds of dso have names that differ from one process, or one load, to the next. */
static const char *lasting_name(const struct wm_dso *dso)
{
	if (dso->kind == WM_DSO_JIT)
		return "[jit]";
	return dso->kind == WM_DSO_KSYMBOL ? "[bpf]" : dso->key.name;
}

/* Names go as the linker knows them, so that readers can still choose how to spell them. */
static int write_frame(struct wm_profile *profile, uint32_t id, struct wm_out *out)
{
	const struct wm_location *location = wm_profile_location(profile, id);
	const struct wm_dso *dso = wm_profile_dso_at(profile, id);
	struct wm_place place;
	const char *problem;
	int rc = wm_sources_describe(&profile->tracker.sources, wm_location_point(location),
				     WM_WANT_INLINES, &place, &problem);

	if (rc < 0)
		return rc;
	if (!place.depth)
		wm_warn_of_no_names(&profile->tracker.sources, dso, problem);
	wm_out_char(out, (char)location->key.in_kernel);
	wm_wire_string(out, lasting_name(dso));
	wm_out_varint(out, place.depth);
	for (uint32_t i = 0; i < place.depth; i++)
		wm_wire_string(out, place.frames[i].function);
	return out->error;
}

static int identify_frames(struct wm_digest *digest)
{
	WM_AUTO_OUT struct wm_out columns = WM_OUT_MEMORY;
	size_t count = digest->profile->tracker.locations.all.count;

	if (!wm_vec_extend_to(&digest->frame_ids, count))
		return -ENOMEM;
	for (uint32_t location = WM_CUT_LOCATION + 1; location < count; location++) {
		columns.size = 0;
		if (write_frame(digest->profile, location, &columns) < 0 || !columns.data)
			return -ENOMEM;

		uint64_t id = XXH64(columns.data, columns.size, 0);
		struct wm_digest_frame *frame = wm_table_put(&digest->frames, &id);

		if (frame && !frame->columns.data)
			frame->columns =
				(struct wm_bytes){ wm_arena_copy(&digest->arena, columns.data,
								 columns.size),
						   columns.size };
		if (!frame || !frame->columns.data)
			return -ENOMEM;
		digest->frame_ids.items[location] = id;
	}
	return 0;
}

/* A caller's stack comes before its callees', so each id costs one step. */
static int identify_stacks(struct wm_digest *digest)
{
	uint64_t *ids = digest->stack_ids.items;

	for (uint32_t stack = WM_EMPTY_STACK + 1; stack < digest->stack_ids.count; stack++) {
		struct wm_stack_key top = wm_stack_top(&digest->profile->stacks, stack);
		bool in_use = ids[stack];

		ids[stack] = hash_pair(0, ids[top.caller], digest->frame_ids.items[top.location]);
		if (!in_use)
			continue;

		struct wm_digest_stack *distinct = wm_table_put(&digest->stacks, &ids[stack]);

		if (!distinct)
			return -ENOMEM;
		distinct->stack = stack;
	}
	return 0;
}

static int place_in_time(struct wm_digest *digest, struct wm_error *err)
{
	const struct wm_profile *profile = digest->profile;
	const char *name = wm_reader_name(profile->reader);
	struct wm_clock_pair clock = profile->header->clock;

	if (clock.wall_time) {
		digest->run = hash_pair(0, clock.wall_time, clock.sample_time);
	} else {
		digest->run = digest->id;
		clock.sample_time = digest->last_time;
		clock.wall_time = wm_reader_totals(profile->reader)->modified;
		if (!clock.wall_time)
			return wm_fail(err, ENODATA, "%s: it does not say when it was recorded",
				       name);
		wm_warn(profile->options.reader.warnings,
			"%s: it has no wall clock; taking it to end when the file last changed",
			name);
	}
	digest->to_wall_time = clock.wall_time - clock.sample_time;
	digest->first_time += digest->to_wall_time;
	digest->last_time += digest->to_wall_time;
	if (digest->first_time > digest->last_time || digest->last_time / WM_DAY >= WM_LAST_DAY)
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

int wm_digest_read(struct wm_digest *digest, const char *path,
		   const struct wm_profile_options *options, struct wm_error *err)
{
	struct wm_profile_options with_spans = *options;
	bool growing = wm_is_being_written(path);

	*digest = (struct wm_digest){ .first_time = UINT64_MAX, .spool = wm_open_temporary() };
	if (digest->spool < 0)
		return fail_for_spool(digest->spool, err);
	with_spans.signposts = WM_SIGNPOSTS_KEEP;

	int rc = wm_profile_open(path, &with_spans, &digest->profile, err);

	if (rc == 0)
		rc = read_samples(digest, err);
	if (rc < 0)
		return rc;
	/* Its samples would be counted again with the finished file's. */
	if (growing && !wm_reader_totals(digest->profile->reader)->complete)
		return wm_fail(err, EBUSY, "%s is still being written", path);
	wm_vec_each(event, &digest->profile->header->events) {
		if (wm_attr_holds_sums(&event->attr))
			return wm_fail(err, EINVAL, "%s holds sums, not samples with their times",
				       path);
		if (wm_event_is_off_cpu(event))
			wm_warn(options->reader.warnings, "%s: its off-CPU time is not pushed",
				path);
	}
	take_spans(digest);
	if (!digest->sample_count && !digest->span_count)
		return 0;
	if (identify_frames(digest) < 0 || identify_stacks(digest) < 0)
		return -ENOMEM;
	return place_in_time(digest, err);
}

void wm_digest_free(struct wm_digest *digest)
{
	wm_profile_close(wm_take(digest->profile));
	wm_close_at(&digest->spool);
	wm_table_free(&digest->contexts);
	wm_vec_free(&digest->frame_ids);
	wm_vec_free(&digest->stack_ids);
	wm_table_free(&digest->frames);
	wm_table_free(&digest->stacks);
	wm_arena_free(&digest->arena);
}

ptrdiff_t wm_digest_samples(const struct wm_digest *digest, uint64_t first,
			    struct wm_digest_sample *samples, size_t count, struct wm_error *err)
{
	size_t taken = WM_MIN(count, digest->row_count - first);
	int rc = wm_pread_all(digest->spool, samples, taken * sizeof(*samples),
			      first * sizeof(*samples));

	return rc < 0 ? fail_for_spool(rc, err) : (ptrdiff_t)taken;
}
