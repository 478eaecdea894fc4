/*
 * Writes a perf.data that is readable at every moment: the header always covers the rounds that
 * are on disk, and claims no features until they exist. Failures are sticky, as in struct wm_out.
 */
#pragma once

#include "perfdata/layout/header.h"
#include "perfdata/write/write_behind.h"

struct wm_writer_options {
	bool pipe;             /* perf's pipe format, which has no trailer */
	int compression_level; /* zstd's; 0 for none */
	size_t buffers;        /* in flight to a thread that writes them; 0 writes at once */
};

struct wm_writer {
	struct wm_out out; /* in memory: the records since the last flush */
	struct wm_store store;
	struct wm_write_behind *behind;
	int compression_level;
	bool round_open; /* records have come since the last FINISHED_ROUND */
};

/*
 * Borrows fd, an empty regular file unless it takes the pipe format. The header's events and their
 * ids must be final. writer must not move afterwards. Free it even on failure.
 */
int wm_writer_begin_with(struct wm_writer *writer, int fd, const struct wm_header *header,
			 struct wm_writer_options options);

static inline int wm_writer_begin(struct wm_writer *writer, int fd, const struct wm_header *header)
{
	return wm_writer_begin_with(writer, fd, header, (struct wm_writer_options){});
}

void wm_writer_free(struct wm_writer *writer);

/* -E2BIG for a record that is too large, which is no failure of the writer. */
int wm_writer_add(struct wm_writer *writer, const struct wm_layout *layout,
		  const struct wm_record *record);
/* Whole records that are encoded already. */
void wm_writer_add_bytes(struct wm_writer *writer, struct wm_bytes records);

/* Flushes, and promises that no later record is older than the latest of the round before this. */
int wm_writer_end_round(struct wm_writer *writer);
/* Puts what has been added on disk. Returns the writer's failure, if any. */
int wm_writer_flush(struct wm_writer *writer);
/* Flushes, waits for all buffers, and writes at once from then on. */
int wm_writer_settle(struct wm_writer *writer);
/* Adds the header's features and a trailer (see trailer.h), which may be NULL. */
int wm_writer_finish(struct wm_writer *writer, const struct wm_header *header,
		     const struct wm_out *trailer);
