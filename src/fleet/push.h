/*
 * Sends a recording so that it counts exactly once. ClickHouse has no transactions, and a request
 * that fails may have had its effect. So each try marks its rows with a new random number, and ends
 * by entering that number in recordings. Queries take one entered number for each recording; the
 * rows of other tries are never read, and expire with their day.
 */
#pragma once

#include "fleet/server.h"
#include "fleet/upload.h"

struct wm_pushed {
	bool known; /* the server had all of it, and nothing was sent */
	bool stale; /* what the server has must be replaced, by the next try */
	/* What was sent: less than the upload has, if another file of its recorder overlaps it. */
	uint64_t samples;
	uint64_t spans;
};

/*
 * One try, which may be repeated after any failure. labels are "NAME=VALUE"; without a host, it is
 * the recording's. The upload is not empty. pushed starts zeroed, and goes from one try to the
 * next.
 */
int wm_fleet_push(struct wm_server *server, const struct wm_upload *upload,
		  const wm_word_vec *labels, struct wm_pushed *pushed, struct wm_error *err);
