#include "perfdata/read/stream.h"

#include <inttypes.h>
#include <zstd.h>

enum {
	READ_STEP = 256 * 1024,
	MAX_RECORD = 1 << 30, /* with its payload */
	SHORT_TRACING_RECORD = 16,
	/*
	 * Limits on expansion, for each compressed byte and once. Empty stack copies reach 1,600.
	 */
	BYTES_PER_BYTE = 4096,
	FREE_BYTES = 64 << 20,
	RECORDS_PER_BYTE = 2,
	FREE_RECORDS = 1 << 20,
};

/* One zstd stream runs through all compressed records, and the records in it straddle them. */
struct wm_inflater {
	ZSTD_DCtx *context;
	ZSTD_inBuffer input; /* the latest compressed record */
	bool drained;
	uint64_t offset;
	wm_byte_vec output;
	size_t taken; /* of output */
	uint64_t bytes_allowed;
	uint64_t records_allowed;
};

struct wm_stream wm_stream_over(struct wm_bytes bytes, uint64_t offset, bool swap)
{
	const uint8_t *end = bytes.size ? bytes.data + bytes.size : bytes.data;

	return (struct wm_stream){ bytes.data, end, offset, swap, .fd = -1 };
}

struct wm_stream wm_stream_from(int fd, uint64_t offset, bool swap)
{
	return (struct wm_stream){ .offset = offset, .swap = swap, .fd = fd };
}

void wm_stream_free(struct wm_stream *stream)
{
	if (stream->inflater) {
		ZSTD_freeDCtx(stream->inflater->context);
		wm_vec_free(&stream->inflater->output);
		free(wm_take(stream->inflater));
	}
	wm_vec_free(&stream->buffer);
}

/* The length of the record at cur with its payload. Sets overrun if too little is there to tell. */
static uint64_t measure(struct wm_cursor *cur, struct wm_record_header *header)
{
	header->type = wm_cursor_u32(cur);
	header->misc = wm_cursor_u16(cur);
	header->size = wm_cursor_u16(cur);
	if (header->type >= WM_RECORD_SIMPLEPERF_KERNEL_SYMBOL &&
	    header->type <= WM_RECORD_SIMPLEPERF_DEBUG)
		return (uint64_t)header->misc << 16 | header->size;
	if (header->size < sizeof(*header))
		return 0;
	if (header->type == WM_RECORD_AUXTRACE) {
		uint64_t payload = wm_cursor_u64(cur);

		return header->size + WM_MIN(payload, (uint64_t)MAX_RECORD);
	}
	if (header->type == WM_RECORD_HEADER_TRACING_DATA && header->size <= SHORT_TRACING_RECORD)
		return header->size + WM_ALIGN_UP((uint64_t)wm_cursor_u32(cur), 8);
	return header->size;
}

/* 1 if a whole record starts window, 0 if only part of one does. */
static int cut(struct wm_bytes window, bool swap, struct wm_raw_record *raw, struct wm_error *err)
{
	struct wm_cursor cur = wm_cursor_over(window.data, window.size, swap);
	uint64_t size = measure(&cur, &raw->header);

	if (cur.overrun)
		return 0;
	if (size < sizeof(raw->header) || size > MAX_RECORD)
		return wm_fail(err, EBADMSG, "a record has an impossible size at offset %" PRIu64,
			       raw->offset);
	raw->bytes = (struct wm_bytes){ window.data, size };
	return size <= window.size;
}

static int exceed_limit(struct wm_error *err)
{
	return wm_fail(
		err, EBADMSG,
		"its compressed data expand beyond the limit (%d bytes or %d records a byte)",
		BYTES_PER_BYTE, RECORDS_PER_BYTE);
}

static int inflate_more(struct wm_inflater *inflater, struct wm_error *err)
{
	wm_vec_erase(&inflater->output, 0, inflater->taken);
	inflater->taken = 0;
	if (!wm_vec_reserve(&inflater->output, inflater->output.count + READ_STEP))
		return -ENOMEM;

	ZSTD_outBuffer to = { inflater->output.items + inflater->output.count, READ_STEP, 0 };
	size_t status = ZSTD_decompressStream(inflater->context, &to, &inflater->input);

	if (ZSTD_isError(status))
		return wm_fail(err, EBADMSG,
			       "the compressed record at offset %" PRIu64 " is bad (%s)",
			       inflater->offset, ZSTD_getErrorName(status));
	if (to.pos > inflater->bytes_allowed)
		return exceed_limit(err);
	inflater->bytes_allowed -= to.pos;
	inflater->output.count += to.pos;
	inflater->drained = inflater->input.pos == inflater->input.size && to.pos < to.size;
	return 0;
}

static int next_inflated(struct wm_inflater *inflater, bool swap, struct wm_raw_record *raw,
			 struct wm_error *err)
{
	*raw = (struct wm_raw_record){ .offset = inflater->offset };
	for (;;) {
		size_t left = inflater->output.count - inflater->taken;
		struct wm_bytes window = { left ? inflater->output.items + inflater->taken : NULL,
					   left };
		int rc = cut(window, swap, raw, err);

		if (rc > 0) {
			inflater->taken += raw->bytes.size;
			return inflater->records_allowed-- ? 1 : exceed_limit(err);
		}
		if (rc < 0 || inflater->drained)
			return rc;
		if (left > WM_MAX_BUFFERED_RECORD)
			return wm_fail(err, EBADMSG,
				       "a compressed record expands beyond the limit (%d MiB)",
				       WM_MAX_BUFFERED_RECORD >> 20);
		rc = inflate_more(inflater, err);
		if (rc < 0)
			return rc;
	}
}

static int begin_inflating(struct wm_stream *stream, const struct wm_raw_record *raw,
			   struct wm_error *err)
{
	struct wm_cursor cur = wm_cursor_over(raw->bytes.data, raw->bytes.size, stream->swap);
	struct wm_inflater *inflater = stream->inflater;

	if (!inflater) {
		inflater = stream->inflater = calloc(1, sizeof(*inflater));
		if (!inflater)
			return -ENOMEM;
		inflater->context = ZSTD_createDCtx();
		inflater->bytes_allowed = FREE_BYTES;
		inflater->records_allowed = FREE_RECORDS;
	}
	wm_cursor_take(&cur, sizeof(raw->header));
	if (raw->header.type == WM_RECORD_COMPRESSED2)
		cur = wm_cursor_part(&cur, wm_cursor_u64(&cur));
	if (cur.overrun)
		return wm_fail(err, EBADMSG,
			       "a compressed record has an impossible size at offset %" PRIu64,
			       raw->offset);
	inflater->input = (ZSTD_inBuffer){ cur.at, cur.left, 0 };
	inflater->drained = !cur.left;
	inflater->offset = raw->offset;
	inflater->bytes_allowed += cur.left * BYTES_PER_BYTE;
	inflater->records_allowed += cur.left * RECORDS_PER_BYTE;
	return inflater->context ? 1 : -ENOMEM;
}

/* The buffer grows only by what has arrived, whatever length a record claims. */
static int read_more(struct wm_stream *stream, struct wm_error *err)
{
	wm_byte_vec *buffer = &stream->buffer;

	wm_vec_erase(buffer, 0, buffer->count - (size_t)(stream->end - stream->at));
	if (!wm_vec_reserve(buffer, buffer->count + READ_STEP))
		return -ENOMEM;

	ssize_t got =
		TEMP_FAILURE_RETRY(read(stream->fd, buffer->items + buffer->count, READ_STEP));

	if (got < 0)
		return wm_fail_errno(err, "cannot read");
	buffer->count += (size_t)got;
	stream->at = buffer->items;
	stream->end = buffer->items + buffer->count;
	return got > 0;
}

static int next_outer(struct wm_stream *stream, struct wm_raw_record *raw, struct wm_error *err)
{
	*raw = (struct wm_raw_record){ .offset = stream->offset, .lasting = stream->fd < 0 };
	for (;;) {
		struct wm_bytes window = { stream->at, (size_t)(stream->end - stream->at) };
		int rc = cut(window, stream->swap, raw, err);

		if (rc != 0)
			return rc;
		rc = stream->fd < 0 ? 0 : read_more(stream, err);
		if (rc < 0)
			return rc;
		if (rc > 0)
			continue;
		if (window.size ||
		    (stream->inflater && stream->inflater->output.count > stream->inflater->taken))
			return wm_fail(err, EBADMSG, "it ends within a record, at offset %" PRIu64,
				       stream->offset);
		return 0;
	}
}

int wm_stream_next_any(struct wm_stream *stream, struct wm_raw_record *raw, struct wm_error *err)
{
	int rc = stream->inflater ? next_inflated(stream->inflater, stream->swap, raw, err) : 0;

	if (rc != 0)
		return rc;
	rc = next_outer(stream, raw, err);
	if (rc <= 0)
		return rc;
	wm_stream_pass(stream, raw->bytes.size);
	if (raw->header.type == WM_RECORD_COMPRESSED || raw->header.type == WM_RECORD_COMPRESSED2)
		return begin_inflating(stream, raw, err);
	return 1;
}
