/*
 * Reads any perf.data as a sequence of decoded records in time order. Damage that leaves something
 * to read ends in a warning, not a failure.
 */
#pragma once

#include "base/error.h"
#include "perfdata/layout/header.h"
#include "perfdata/layout/trailer.h"
#include "perfdata/payload/switches.h"
#include "perfdata/read/chain_hash.h"
#include "perfdata/read/importer.h"
#include "perfdata/read/order.h"

struct wm_reader;

struct wm_reader_options {
	struct wm_bytes memory; /* read this rather than the path, which then only names it */
	bool file_order;        /* give every record as it is stored, and where */
	bool rereadable;        /* store a pipe first, for wm_reader_twin */
	wm_importer_finder *find_importer; /* NULL reads only perf.data */
	struct wm_warnings *warnings;
	/* Called now and then with the bytes read so far; total is 0 for a pipe. */
	void (*progress)(void *context, uint64_t done, uint64_t total);
	void *progress_context;
};

struct wm_entry {
	struct wm_record record; /* only the header, unless it is the kernel's */
	uint32_t event;          /* index in the header; 0 for a record that is not the kernel's */
	/* With any payload; none if it came out of a batch. Tools' records keep their byte order.
	 */
	struct wm_bytes bytes;
	uint64_t offset; /* with file_order */
	/* See wm_entry_hash. */
	const wm_word *digested;
	uint64_t hash;
	uint64_t coming_hash; /* of a record that is soon to be given, to warm caches with */
};

/* The hash of an entry's chain, even if that has taken the place of the recorded one. */
WM_INLINE uint64_t wm_entry_hash(const struct wm_entry *entry)
{
	struct wm_words chain = entry->record.sample.callchain;

	if (wm_likely(entry->hash && chain.items == entry->digested))
		return entry->hash;
	return wm_chain_hash(entry->record.sample.pid, entry->record.sample.ip, chain);
}

/* What reading found. Final once the last record has been given. */
struct wm_reader_totals {
	WM_TABLE(struct wm_record_count {
		uint32_t key; /* type */
		uint64_t count;
	}) records;
	uint64_t lost;
	uint64_t unreadable; /* kernel records that were skipped */
	bool complete;
	bool pipe_format;
	bool imported; /* the rest is of its translation */
	size_t file_count;
	uint64_t size;
	struct wm_credentials owner;
	uint64_t modified; /* wall-clock nanoseconds; 0 if unknown */
};

/* path is a file, a directory or "-". Messages name it. */
int wm_reader_open(const char *path, const struct wm_reader_options *options,
		   struct wm_reader **opened, struct wm_error *err);
/* A silent second reader of a rereadable one's input, from its start. Close it first. */
int wm_reader_twin(const struct wm_reader *reader, struct wm_reader **opened, struct wm_error *err);
void wm_reader_close(struct wm_reader *reader);

/* 1 for an entry, which borrows from the reader until the next call; 0 at the end. */
int wm_reader_next(struct wm_reader *reader, struct wm_entry *entry, struct wm_error *err);
/* Takes the next entry more quickly, if it is in the same batch of switches as the last. Else NULL.
 */
const struct wm_switch *wm_reader_next_switch(struct wm_reader *reader);

/*
 * Some of the records that come next, undecoded. The caller may take the first few itself, and pass
 * them, if they are samples that have hashes and plain layouts: the reader has no more to do for
 * those.
 */
const struct wm_queued *wm_reader_upcoming(const struct wm_reader *reader, size_t *count);
void wm_reader_pass(struct wm_reader *reader, size_t count);

/* A pipe's header fills as it is read, which moves the events. */
const struct wm_header *wm_reader_header(const struct wm_reader *reader);
/* Once the last record has been given: adds an event for derived figures. Returns its index. */
int wm_reader_add_event(struct wm_reader *reader, const struct wm_attr *attr, const char *name);
const struct wm_reader_totals *wm_reader_totals(const struct wm_reader *reader);
/* How many records of a type there were. Final once the last record has been given. */
uint64_t wm_reader_count(const struct wm_reader *reader, uint32_t type);
/* Size 0 if the recording has no such part. */
struct wm_bytes wm_reader_trailer(const struct wm_reader *reader, enum wm_trailer_part part);
/* The path, or "standard input". */
const char *wm_reader_name(const struct wm_reader *reader);
