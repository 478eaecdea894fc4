/*
 * Cuts a run of bytes, in memory or arriving through a descriptor, into records. Compressed
 * records are given as they are, and then the records inside them.
 */
#pragma once

#include "base/error.h"
#include "base/memory.h"
#include "base/vec.h"
#include "perfdata/layout/format.h"

struct wm_raw_record {
	struct wm_record_header header; /* in our byte order */
	struct wm_bytes bytes;          /* as written, with any payload that follows the record */
	uint64_t offset; /* in the file; of the compressed record, if it was in one */
	bool lasting;    /* the bytes are the caller's memory, not our buffer */
};

enum {
	WM_STREAM_LOOKAHEAD = 16,    /* records */
	WM_FAULT_AROUND = WM_KIB(64) /* what Linux maps of a file at one fault */
};

struct wm_stream {
	const uint8_t *at;
	const uint8_t *end;
	uint64_t offset;
	bool swap;
	int fd; /* -1 if all the bytes are there */
	wm_byte_vec buffer;
	struct wm_inflater *inflater;
};

struct wm_stream wm_stream_over(struct wm_bytes bytes, uint64_t offset, bool swap);
/* Borrows fd. */
struct wm_stream wm_stream_from(int fd, uint64_t offset, bool swap);
void wm_stream_free(struct wm_stream *stream);

int wm_stream_next_any(struct wm_stream *stream, struct wm_raw_record *raw, struct wm_error *err);

/* Whether records can be used where they are. */
WM_INLINE bool wm_stream_is_direct(const struct wm_stream *stream)
{
	return stream->fd < 0 && !stream->swap && !stream->inflater;
}

/* The record that starts what is left of a direct stream, if it is whole and the kernel's. */
WM_INLINE struct wm_bytes wm_stream_peek(const uint8_t *at, size_t left)
{
	if (wm_unlikely(left < sizeof(struct wm_record_header)))
		return (struct wm_bytes){};

	struct wm_record_header header = wm_header_at(at);

	if (wm_unlikely(!wm_is_kernel_record(header.type) || header.size < sizeof(header) ||
			header.size > left))
		return (struct wm_bytes){};
	/* Each header says where the next is, so unaided their cache misses would come in turn. */
	size_t ahead = WM_MAX(WM_STREAM_LOOKAHEAD * (size_t)header.size, WM_KIB(4));

	if (wm_likely(left > ahead)) {
		/* A prefetch from a page that is not mapped yet is dropped. */
		if (wm_unlikely((uintptr_t)(at + ahead) % WM_FAULT_AROUND < header.size))
			(void)*(const volatile uint8_t *)(at + ahead);
		__builtin_prefetch(at + ahead);
		__builtin_prefetch(at + ahead - WM_CACHE_LINE);
	}
	return (struct wm_bytes){ at, header.size };
}

WM_INLINE void wm_stream_pass(struct wm_stream *stream, size_t size)
{
	stream->at += size;
	stream->offset += size;
}

/*
 * 1 for a record, whose bytes last until the next call; 0 at the end; -EBADMSG where the rest
 * cannot be read, with the reason.
 */
WM_INLINE int wm_stream_next(struct wm_stream *stream, struct wm_raw_record *raw,
			     struct wm_error *err)
{
	struct wm_bytes record = {};

	if (wm_likely(wm_stream_is_direct(stream)))
		record = wm_stream_peek(stream->at, (size_t)(stream->end - stream->at));
	if (wm_unlikely(!record.size))
		return wm_stream_next_any(stream, raw, err);
	*raw = (struct wm_raw_record){ wm_header_at(record.data), record, stream->offset, true };
	wm_stream_pass(stream, record.size);
	return 1;
}
