/*
 * Signposts as one more source of a recording's records: samples of the carrier event, shaped as
 * the kernel would shape them, so that they are ordered and unwound with all the others.
 */
#pragma once

#include "perfdata/header.h"
#include "record/collector.h"

/* Zero-initialised is closed, and every function accepts that. */
struct wm_signpost_feed {
	struct wm_collector *collector;
	struct wm_warnings *warnings;
	struct wm_layout layout;
	uint64_t id;
	struct wm_out records;
	size_t room;
	struct wm_collector_totals totals; /* after the last pass */
};

/* The index of the carrier among the kernel's events; it is added if it is not there yet. */
int wm_carrier_event(struct wm_header *events);

/* feed must not move afterwards. A failure only warns, as it does in the next function. */
void wm_signpost_feed_open(struct wm_signpost_feed *feed, struct wm_header *events,
			   struct wm_warnings *warnings);
/* Switches on the signposts of a process. Not while another thread is using the feed. */
void wm_signpost_feed_attach(struct wm_signpost_feed *feed, int32_t pid);
void wm_signpost_feed_close(struct wm_signpost_feed *feed);

/* Must see each of the kernel's records but samples, to know which processes are recorded. */
void wm_signpost_feed_watch(struct wm_signpost_feed *feed, const struct wm_layout *layout,
			    const uint8_t *bytes);
/*
 * Whole records, of about room bytes at most, which last until the next pass. The last pass adds
 * to the warnings, so their other users must be waiting for it.
 */
struct wm_bytes wm_signpost_feed_pass(struct wm_signpost_feed *feed, size_t room, bool last);

/* Makes an unwound mark's chain begin in the caller of the library. chain is the record's. */
void wm_signpost_trim_chain(struct wm_record *record, uint64_t *chain);
