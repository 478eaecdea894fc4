/*
 * Reads the streams of a pool (signpost/protocol.h), and frees their chunks. Every word of a pool
 * may be a lie, so each is read once and bounded.
 */
#pragma once

#include "record/signposts/batcher.h"

struct wm_pool_stream {
	struct wm_writer_info writer;
	int32_t own_tid;
	enum { WM_STREAM_NEW, WM_STREAM_WANTED, WM_STREAM_UNWANTED } state;
	bool ended;
	uint32_t chunk, offset;           /* how far it has been read */
	uint32_t last_chunk, last_filled; /* and written, as of the last look */
	uint32_t quiet_passes;
};

struct wm_pool_reader {
	struct wm_pool *pool;
	uint32_t units;
	uint32_t token;
	struct wm_writer_info finder; /* the process in which the pool was found */
	WM_VEC(struct wm_pool_stream) streams;
	size_t next_stream;
	uint32_t highest_unit, filled_units; /* that was read, and that has a page */
};

/* Takes in new streams, as WM_STREAM_NEW with only their own ids. */
void wm_pool_take_newcomers(struct wm_pool_reader *reader);
void wm_pool_look(struct wm_pool_reader *reader);
/*
 * Reads up to the last look, and forgets the streams that have ended. *bytes is how much it may
 * read, and is lowered. False if it left some for later.
 */
bool wm_pool_read(struct wm_pool_reader *reader, struct wm_batcher *batcher, uint64_t *bytes);
