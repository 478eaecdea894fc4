#include "fleet/push.h"

#include <inttypes.h>
#include <sys/random.h>
#include <sys/utsname.h>

#include "base/text/units.h"
#include "fleet/kinds.h"
#include "fleet/labels.h"
#include "fleet/schema.h"
#include "fleet/wire.h"
#include "profile/spans/span_index.h"

enum { MOST_HALVES_OF_A_SAMPLE = 32, RECOUNTS = 5, FIRST_RECOUNT_US = 100000 };

/* A push that the server has entered. */
struct entered {
	uint64_t id;
	uint64_t push;
	uint64_t day;
	uint64_t samples;
	uint64_t spans;
	uint64_t first_time;
	uint64_t last_time;
};

typedef WM_VEC(struct entered) entered_vec;

struct moment {
	struct moment_key {
		uint64_t time;
		int64_t tid;
	} key;
};

typedef WM_TABLE(struct moment) moment_table;

struct attempt {
	struct wm_server *server;
	const struct wm_upload *upload;
	const wm_word_vec *labels;
	struct entered self;
	entered_vec neighbours; /* this recording, and those of its run that overlap it */
	moment_table known_samples;
	moment_table known_spans;
	WM_TABLE(struct thread_halves {
		int32_t key; /* tid */
		uint32_t count;
		struct half_window {
			uint64_t id;
			uint64_t begin;
			uint64_t end;
		} windows[MOST_HALVES_OF_A_SAMPLE];
	}) halves;
	uint64_t gaps; /* among the rows of samples that were sent */
};

static void attempt_free(struct attempt *attempt)
{
	wm_vec_free(&attempt->neighbours);
	wm_table_free(&attempt->known_samples);
	wm_table_free(&attempt->known_spans);
	wm_table_free(&attempt->halves);
}

static int take_neighbour(struct wm_cursor *row, void *neighbours)
{
	struct entered entered;

	entered.id = wm_cursor_u64(row);
	entered.push = wm_cursor_u64(row);
	entered.day = wm_cursor_u16(row);
	entered.samples = wm_cursor_u64(row);
	entered.spans = wm_cursor_u64(row);
	entered.first_time = wm_cursor_u64(row);
	entered.last_time = wm_cursor_u64(row);
	return wm_vec_push((entered_vec *)neighbours, entered) ? 0 : -ENOMEM;
}

static int find_neighbours(const struct attempt *attempt, entered_vec *found, struct wm_error *err)
{
	const struct wm_upload *upload = attempt->upload;
	/* A file without a wall clock is a run of its own, and a copy of it may seem of any day. */
	uint64_t first_day = upload->run == upload->id ? 0 : upload->first_time / WM_DAY;

	return wm_server_select(
		attempt->server, take_neighbour, found, err,
		"id, push, day, samples, spans, first_time, last_time FROM recordings "
		"WHERE day >= toDate(%" PRIu64 ") AND run = %" PRIu64 " AND (id = %" PRIu64
		" OR (first_time <= %" PRIu64 " AND last_time >= %" PRIu64
		")) ORDER BY pushed DESC LIMIT 1 BY id",
		first_day, upload->run, upload->id, upload->last_time, upload->first_time);
}

#define OF_PUSH "WHERE day = toDate(%" PRIu64 ") AND push = %" PRIu64

/* 1 if the server has just the rows that a push sent; else 0. */
static int is_whole(struct wm_server *server, const struct entered *entered, struct wm_error *err)
{
	uint64_t samples = 0, spans = 0;
	int rc = wm_server_select(server, wm_read_u64_row, &samples, err,
				  "count() FROM samples " OF_PUSH, entered->day, entered->push);

	if (rc == 0 && entered->spans)
		rc = wm_server_select(server, wm_read_u64_row, &spans, err,
				      "count() FROM spans " OF_PUSH, entered->day, entered->push);
	return rc < 0 ? rc : samples == entered->samples && spans == entered->spans;
}

static int take_moment(struct wm_cursor *row, void *context)
{
	struct moment_key key;

	key.time = wm_cursor_u64(row);
	key.tid = (int32_t)wm_cursor_u32(row);
	return wm_table_put((moment_table *)context, &key) ? 0 : -ENOMEM;
}

static int find_moments(const struct attempt *attempt, const struct entered *other,
			const char *table, moment_table *moments, struct wm_error *err)
{
	return wm_server_select(
		attempt->server, take_moment, moments, err,
		"time, tid FROM %s " OF_PUSH " AND time >= %" PRIu64 " AND time <= %" PRIu64, table,
		other->day, other->push, attempt->upload->first_time, attempt->upload->last_time);
}

/*
 * 1 if the server has the recording. Else notes what it has of it from other files: a flight
 * recorder's snapshots may overlap.
 */
static int find_known(struct attempt *attempt, bool stale, struct wm_error *err)
{
	int rc = find_neighbours(attempt, &attempt->neighbours, err);

	wm_vec_each(other, &attempt->neighbours)
		if (rc == 0 && !stale && other->id == attempt->upload->id)
			rc = is_whole(attempt->server, other, err);
	wm_vec_each(other, &attempt->neighbours) {
		if (rc != 0 || other->id == attempt->upload->id)
			continue;
		rc = find_moments(attempt, other, "samples", &attempt->known_samples, err);
		if (rc == 0)
			rc = find_moments(attempt, other, "spans", &attempt->known_spans, err);
	}
	return rc;
}

static bool was_seen(const struct attempt *attempt, const struct entered *other)
{
	wm_vec_each(seen, &attempt->neighbours)
		if (seen->push == other->push)
			return true;
	return false;
}

/* Overlapping files that are pushed at once both send what they share. The later one sees that. */
static int check_no_rival(const struct attempt *attempt, struct wm_error *err)
{
	WM_AUTO_VEC entered_vec now = {};
	int rc = find_neighbours(attempt, &now, err);

	wm_vec_each(other, &now)
		if (rc == 0 && other->id != attempt->upload->id && !was_seen(attempt, other))
			rc = wm_fail(err, EAGAIN, "a file that overlaps it was pushed meanwhile");
	return rc;
}

static void begin_row(const struct attempt *attempt, struct wm_out *row)
{
	wm_wire_u16(row, (uint16_t)attempt->self.day);
	wm_wire_u64(row, attempt->self.push);
}

/* Begins a sample or a span, unless the server knows it. */
static bool begin_timed_row(const struct attempt *attempt, const moment_table *known, uint64_t time,
			    struct wm_emitter_key thread, struct wm_out *row)
{
	struct moment_key moment = { time + attempt->upload->to_wall_time, thread.tid };

	if (known->count && wm_table_get(known, &moment))
		return false;
	begin_row(attempt, row);
	wm_wire_u64(row, moment.time);
	wm_wire_i32(row, thread.pid);
	wm_wire_i32(row, thread.tid);
	wm_wire_string(row, thread.comm);
	return true;
}

static int add_frames(struct attempt *attempt, struct wm_insert *insert, struct wm_error *err)
{
	int rc = 0;

	for (size_t i = 0; rc == 0 && i < attempt->upload->frames.count; i++) {
		const struct wm_upload_frame *frame = &attempt->upload->frames.items[i];

		begin_row(attempt, &insert->rows);
		wm_wire_u64(&insert->rows, frame->key);
		wm_out_bytes(&insert->rows, frame->columns.data, frame->columns.size);
		rc = wm_insert_end_row(insert, err);
	}
	return rc;
}

/* frames is scratch space. */
static bool write_stack(const struct wm_upload *upload, uint32_t stack, wm_u64_vec *frames,
			struct wm_out *row)
{
	bool truncated = false;

	for (frames->count = 0; stack != WM_EMPTY_STACK;) {
		struct wm_stack_key top = wm_stack_top(wm_profile_stacks(upload->profile), stack);

		truncated = top.location == WM_CUT_LOCATION;
		if (!truncated && !wm_vec_push(frames, upload->frame_ids.items[top.location]))
			return false;
		stack = top.caller;
	}
	wm_out_char(row, (char)truncated);
	wm_out_varint(row, frames->count);
	for (size_t i = frames->count; i-- > 0;)
		wm_wire_u64(row, frames->items[i]);
	return true;
}

static int add_stacks(struct attempt *attempt, struct wm_insert *insert, struct wm_error *err)
{
	WM_AUTO_VEC wm_u64_vec frames = {};
	int rc = 0;

	for (size_t i = 0; rc == 0 && i < attempt->upload->stacks.count; i++) {
		const struct wm_upload_stack *stack = &attempt->upload->stacks.items[i];

		begin_row(attempt, &insert->rows);
		wm_wire_u64(&insert->rows, stack->key);
		if (!write_stack(attempt->upload, stack->stack, &frames, &insert->rows))
			return -ENOMEM;
		rc = wm_insert_end_row(insert, err);
	}
	return rc;
}

static int add_origins(struct attempt *attempt, struct wm_insert *insert, struct wm_error *err)
{
	int rc = 0;

	wm_vec_each(origin, &attempt->upload->origins.origins) {
		begin_row(attempt, &insert->rows);
		wm_wire_u64(&insert->rows, origin->id);
		wm_upload_write_origin(attempt->upload, origin, &insert->rows);
		rc = rc ?: wm_insert_end_row(insert, err);
	}
	return rc;
}

static void write_origins(const struct wm_span_origins *origins, size_t span, struct wm_out *row)
{
	size_t first = origins->starts.items[span], end = origins->starts.items[span + 1];

	wm_out_varint(row, end - first);
	for (size_t i = first; i < end; i++)
		wm_wire_u64(row, origins->origins.items[origins->times.items[i].origin].id);
	wm_out_varint(row, end - first);
	for (size_t i = first; i < end; i++)
		wm_wire_u64(row, origins->times.items[i].time);
	wm_out_varint(row, end - first);
	for (size_t i = first; i < end; i++)
		wm_wire_i32(row, (int32_t)origins->times.items[i].count);
}

/* For the samples within it. Spans that never end may pile up, so a thread has room for only some.
 */
static bool note_half(struct attempt *attempt, int32_t tid, struct half_window window)
{
	struct thread_halves *thread = wm_table_put(&attempt->halves, &tid);

	if (thread && thread->count < MOST_HALVES_OF_A_SAMPLE)
		thread->windows[thread->count++] = window;
	return thread;
}

static int add_half_spans(struct attempt *attempt, struct wm_insert *insert, struct wm_error *err)
{
	const struct wm_upload *upload = attempt->upload;
	const struct wm_signposts *signposts = wm_profile_signposts(upload->profile);
	int rc = 0;

	for (size_t i = 0; rc == 0 && i < signposts->halves.count; i++) {
		const struct wm_half_span *half = &signposts->halves.items[i];
		struct wm_paired_span extent = wm_half_extent(&upload->timeline, half);
		struct wm_emitter_key thread = *wm_signposts_emitter(signposts, extent.began_on);
		struct half_window window = { wm_upload_half_id(upload, half), extent.begin,
					      extent.end };
		bool is_first = half->span.began_on != WM_NONE;

		begin_timed_row(attempt, &(moment_table){}, half->span.begin, thread,
				&insert->rows);
		wm_wire_string(&insert->rows, wm_signposts_site(signposts, extent.site)->name);
		wm_wire_u64(&insert->rows, window.id);
		wm_out_char(&insert->rows, (char)is_first);
		wm_wire_u64(&insert->rows,
			    (is_first ? extent.end : extent.begin) + upload->to_wall_time);
		write_origins(&upload->origins, signposts->spans.count + i, &insert->rows);
		rc = note_half(attempt, thread.tid, window) ? wm_insert_end_row(insert, err)
							    : -ENOMEM;
	}
	return rc;
}

static void write_halves(const struct attempt *attempt, int32_t tid, uint64_t time,
			 struct wm_out *row)
{
	const struct thread_halves *thread = wm_table_get(&attempt->halves, &tid);
	uint64_t ids[MOST_HALVES_OF_A_SAMPLE];
	size_t count = 0;

	for (size_t i = 0; thread && i < thread->count; i++)
		if (thread->windows[i].begin <= time && time <= thread->windows[i].end)
			ids[count++] = htole64(thread->windows[i].id);
	wm_out_varint(row, count);
	wm_out_bytes(row, ids, count * sizeof(*ids));
}

static int add_spans(struct attempt *attempt, struct wm_insert *insert, struct wm_error *err)
{
	const struct wm_signposts *signposts = wm_profile_signposts(attempt->upload->profile);
	int rc = 0;

	for (size_t i = 0; rc == 0 && i < signposts->spans.count; i++) {
		const struct wm_paired_span *span = &signposts->spans.items[i];

		if (!wm_span_is_whole(span) ||
		    !begin_timed_row(attempt, &attempt->known_spans, span->begin,
				     *wm_signposts_emitter(signposts, span->began_on),
				     &insert->rows))
			continue;
		wm_wire_string(&insert->rows, wm_signposts_site(signposts, span->site)->name);
		wm_wire_u64(&insert->rows, wm_span_duration(span));
		wm_wire_u64(&insert->rows, span->arg);
		write_origins(&attempt->upload->origins, i, &insert->rows);
		attempt->self.spans++;
		rc = wm_insert_end_row(insert, err);
	}
	return rc;
}

static void write_event(const struct wm_upload *upload, uint64_t id, struct wm_out *row)
{
	const struct wm_event *event = &wm_profile_header(upload->profile)->events.items[id];

	wm_wire_string(row, upload->event_names.items[id]);
	wm_wire_string(row, wm_fleet_kind_name(wm_fleet_kind_of(&event->attr)));
	wm_out_char(row, (event->attr.flags & WM_ATTR_EXCLUDE_KERNEL) != 0);
}

/* Files that overlap need not place their gaps alike, so gaps are not matched one by one. */
static bool came_with_neighbour(const struct attempt *attempt, uint64_t gap_time)
{
	uint64_t time = gap_time + attempt->upload->to_wall_time;

	wm_vec_each(other, &attempt->neighbours)
		if (other->id != attempt->upload->id && other->first_time <= time &&
		    time <= other->last_time)
			return true;
	return false;
}

static bool write_sample(struct attempt *attempt, const struct wm_upload_sample *sample,
			 struct wm_span_index *span_index, struct wm_out *row)
{
	const struct wm_upload *upload = attempt->upload;
	struct wm_upload_context_key context = upload->contexts.items[sample->context].key;
	const wm_window_vec *spans = wm_span_index_at(span_index, context.tid, sample->time);
	bool is_gap = wm_profile_is_unsampled(upload->profile, sample->stack);

	if (!spans)
		return false;
	if ((is_gap && came_with_neighbour(attempt, sample->time)) ||
	    !begin_timed_row(attempt, &attempt->known_samples, sample->time,
			     (struct wm_emitter_key){ context.pid, context.tid, context.comm },
			     row))
		return true;
	write_event(upload, context.event, row);
	wm_wire_u64(row, sample->period);
	wm_wire_u64(row, upload->stack_ids.items[sample->stack]);
	wm_out_varint(row, spans->count);
	wm_vec_each(span, spans)
		wm_wire_string(row, span->name);
	wm_out_varint(row, spans->count);
	wm_vec_each(span, spans)
		wm_wire_u64(row, span->end - span->begin);
	write_halves(attempt, context.tid, sample->time, row);
	attempt->self.samples++;
	attempt->gaps += is_gap;
	return true;
}

static int add_samples(struct attempt *attempt, struct wm_insert *insert, struct wm_error *err)
{
	const struct wm_upload *upload = attempt->upload;
	WM_CLEANUP(wm_span_index_free) struct wm_span_index span_index = {};
	struct wm_upload_sample samples[WM_SAMPLES_AT_ONCE];
	int rc = wm_span_index_add_all(&span_index, wm_profile_signposts(upload->profile));

	for (uint64_t first = 0; rc == 0 && first < upload->row_count;
	     first += WM_SAMPLES_AT_ONCE) {
		ptrdiff_t count =
			wm_upload_samples(upload, first, samples, WM_SAMPLES_AT_ONCE, err);

		for (ptrdiff_t i = 0; i < count; i++)
			if (!write_sample(attempt, &samples[i], &span_index, &insert->rows))
				return -ENOMEM;
		rc = count < 0 ? (int)count : wm_insert_end_row(insert, err);
	}
	return rc;
}

static void write_labels(const struct attempt *attempt, struct wm_out *row)
{
	const wm_word_vec *labels = attempt->labels;
	const char *recorded = wm_profile_header(attempt->upload->profile)->hostname;
	size_t host = wm_label_named(labels, WM_HOST_LABEL);
	struct utsname machine = {};

	uname(&machine);
	wm_wire_string(row, host < labels->count ? labels->items[host] + strlen(WM_HOST_LABEL)
						 : (recorded ?: machine.nodename));
	wm_out_varint(row, labels->count - (host < labels->count));
	for (size_t i = 0; i < labels->count; i++)
		if (i != host)
			wm_wire_string(row, labels->items[i]);
}

/* A proxy may have dropped or repeated a request. A replica may only be behind, so it gets time. */
static int verify(const struct attempt *attempt, struct wm_error *err)
{
	int rc = is_whole(attempt->server, &attempt->self, err);

	for (unsigned i = 0; rc == 0 && i < RECOUNTS - 1; i++) {
		usleep(FIRST_RECOUNT_US << i);
		rc = is_whole(attempt->server, &attempt->self, err);
	}
	if (rc == 0)
		return wm_fail(err, EAGAIN, "%s: it has other rows than those sent",
			       attempt->server->options.http.url);
	return WM_MIN(rc, 0);
}

static int add_recording(struct attempt *attempt, struct wm_insert *insert, struct wm_error *err)
{
	const struct wm_upload *upload = attempt->upload;
	int rc = verify(attempt, err);
	const uint64_t numbers[] = {
		upload->run,
		upload->id,
		wm_clock_ns(CLOCK_REALTIME),
		upload->first_time,
		upload->last_time,
		attempt->self.samples,
		attempt->self.spans,
		wm_reader_totals(wm_profile_reader(upload->profile))->lost,
	};

	begin_row(attempt, &insert->rows);
	for (size_t i = 0; i < WM_COUNT(numbers); i++)
		wm_wire_u64(&insert->rows, numbers[i]);
	write_labels(attempt, &insert->rows);
	return rc;
}

static int send_tables(struct attempt *attempt, struct wm_error *err)
{
	static int (*const add[WM_FLEET_TABLES])(struct attempt *, struct wm_insert *,
						 struct wm_error *) = {
		[WM_RECORDINGS] = add_recording, [WM_SAMPLES] = add_samples,
		[WM_SPANS] = add_spans,          [WM_HALF_SPANS] = add_half_spans,
		[WM_ORIGINS] = add_origins,      [WM_STACKS] = add_stacks,
		[WM_FRAMES] = add_frames,
	};
	int rc = 0;

	/* Whatever a row refers to goes before it. */
	for (int table = WM_FLEET_TABLES - 1; rc == 0 && table >= 0; table--) {
		WM_CLEANUP(wm_insert_free)
		struct wm_insert insert = wm_schema_insert(attempt->server, table);

		rc = add[table](attempt, &insert, err);
		if (rc == 0)
			rc = wm_insert_send(&insert, err);
	}
	return rc;
}

int wm_fleet_push(struct wm_server *server, const struct wm_upload *upload,
		  const wm_word_vec *labels, struct wm_pushed *pushed, struct wm_error *err)
{
	WM_CLEANUP(attempt_free)
	struct attempt attempt = { server, upload, labels, .self.day = upload->last_time / WM_DAY };
	int rc = wm_schema_check(server, err);

	if (rc == 0)
		rc = find_known(&attempt, pushed->stale, err);
	pushed->known = rc > 0;
	if (rc != 0)
		return WM_MIN(rc, 0);
	if (getentropy(&attempt.self.push, sizeof(attempt.self.push)) < 0)
		return wm_fail_errno(err, "cannot get a random number");
	/* Until the last check has passed, this try may have been entered wrongly. */
	pushed->stale = true;
	rc = send_tables(&attempt, err);
	pushed->samples = attempt.self.samples - attempt.gaps;
	pushed->spans = attempt.self.spans;
	return rc < 0 ? rc : check_no_rival(&attempt, err);
}
