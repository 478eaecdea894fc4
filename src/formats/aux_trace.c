/*
 * The bytes of a hardware trace, such as Intel PT or CoreSight, as a decoder takes them. Each CPU
 * or thread has a trace of its own, and joined they would be nonsense, so one is written.
 */
#include <inttypes.h>

#include "formats/export.h"

enum { MOST_LISTED = 16, PADDING = 8 };

/* An AUXTRACE record. */
struct chunk {
	uint64_t offset; /* in the trace */
	uint32_t buffer;
	int32_t tid;
	int32_t cpu; /* -1 if the trace follows a thread */
	struct wm_bytes bytes;
};

struct extraction {
	WM_TABLE(struct trace {
		uint32_t key; /* buffer */
		int32_t tid;
		int32_t cpu;
	}) traces;
	uint32_t chosen; /* among the traces, or WM_NONE */
	uint64_t end;    /* of what has been written, in the trace */
	uint64_t breaks;
};

static void extraction_free(struct extraction *extraction)
{
	wm_table_free(&extraction->traces);
}

static bool decode_chunk(const struct wm_entry *entry, bool swapped, struct chunk *chunk)
{
	struct wm_cursor all = wm_cursor_over(entry->bytes.data, entry->bytes.size, swapped);
	struct wm_cursor cur = wm_cursor_part(&all, entry->record.header.size);

	wm_cursor_take(&cur, sizeof(struct wm_record_header) + sizeof(uint64_t)); /* and the size */
	chunk->offset = wm_cursor_u64(&cur);
	wm_cursor_u64(&cur); /* a reference time */
	chunk->buffer = wm_cursor_u32(&cur);
	chunk->tid = (int32_t)wm_cursor_u32(&cur);
	chunk->cpu = (int32_t)wm_cursor_u32(&cur);
	chunk->bytes = (struct wm_bytes){ all.at, all.left };
	return !cur.overrun;
}

static int take_chunk(struct extraction *extraction, const struct wm_filter *filter,
		      const struct chunk *chunk, struct wm_out *out)
{
	struct trace *trace = wm_table_put(&extraction->traces, &chunk->buffer);

	if (!trace)
		return -ENOMEM;
	*trace = (struct trace){ chunk->buffer, chunk->tid, chunk->cpu };
	if (extraction->chosen == WM_NONE &&
	    wm_filter_takes_trace(filter, chunk->cpu, chunk->tid)) {
		extraction->chosen = wm_table_id(&extraction->traces, trace);
		extraction->end = chunk->offset;
	}
	if (extraction->chosen != wm_table_id(&extraction->traces, trace))
		return 0;
	/* A chunk's size includes padding, which the next one's offset does not. */
	extraction->breaks += extraction->end - chunk->offset >= PADDING;
	extraction->end = chunk->offset + chunk->bytes.size;
	wm_out_bytes(out, chunk->bytes.data, chunk->bytes.size);
	return 0;
}

static void write_option(const struct trace *trace, struct wm_out *out)
{
	wm_out_printf(out, "--%s %d", trace->cpu < 0 ? "tid" : "cpu",
		      trace->cpu < 0 ? trace->tid : trace->cpu);
}

static int say_what_was_left(const struct extraction *extraction, const struct wm_profile *profile,
			     struct wm_error *err)
{
	const struct wm_filter *filter = wm_profile_filter(profile);
	const char *name = wm_reader_name(wm_profile_reader(profile));
	WM_AUTO_OUT struct wm_out list = WM_OUT_MEMORY;
	size_t matches = 0;

	wm_vec_each(trace, &extraction->traces) {
		size_t index = wm_table_id(&extraction->traces, trace);

		matches += wm_filter_takes_trace(filter, trace->cpu, trace->tid);
		wm_out_text(&list, !index || index > MOST_LISTED ? "" : ", ");
		if (index < MOST_LISTED)
			write_option(trace, &list);
		else if (index == MOST_LISTED)
			wm_out_text(&list, "...");
	}
	if (!extraction->traces.count)
		return wm_fail(err, ENODATA, "%s: it holds no hardware trace", name);
	if (!matches)
		return wm_fail(err, ENODATA, "%s: it has traces only for %s", name,
			       wm_out_string(&list));
	if (matches > 1)
		wm_warn(wm_profile_warnings(profile),
			"%s has several traces, and only the first that matches was written: %s",
			name, wm_out_string(&list));
	if (extraction->breaks)
		wm_warn(wm_profile_warnings(profile),
			"%s: the trace has gaps or overlaps (%" PRIu64
			"), where a decoder must resynchronise",
			name, extraction->breaks);
	return 0;
}

int wm_export_aux(struct wm_profile *profile, struct wm_out *out, struct wm_error *err)
{
	WM_CLEANUP(extraction_free) struct extraction extraction = { .chosen = WM_NONE };
	struct wm_entry entry;
	struct chunk chunk;
	int rc;

	while ((rc = wm_reader_next(wm_profile_reader(profile), &entry, err)) > 0)
		if (entry.record.header.type == WM_RECORD_AUXTRACE &&
		    decode_chunk(&entry, wm_profile_header(profile)->swapped, &chunk) &&
		    take_chunk(&extraction, wm_profile_filter(profile), &chunk, out) < 0)
			return -ENOMEM;
	return rc < 0 ? rc : say_what_was_left(&extraction, profile, err);
}
