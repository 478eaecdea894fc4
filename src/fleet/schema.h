/*
 * The tables, which docs/fleet.md describes. Every row begins with its recording's day, by which it
 * is partitioned and expires, and with the random number of the push that sent it, by which it is
 * sharded. A push counts only once its row in recordings exists, and that is written last.
 */
#pragma once

#include "fleet/server.h"

#define WM_DAY (WM_SECOND * 24 * 60 * 60)

/* In 2104, when the Date of old servers ends. */
#define WM_LAST_DAY UINT64_C(49000)

enum { WM_SCHEMA_VERSION = 2, WM_OLDEST_CLIENT = 1 };

/* In the order of their expiry, so that no recording outlives its parts. */
enum wm_fleet_table {
	WM_RECORDINGS,
	WM_SAMPLES,
	WM_SPANS,
	WM_HALF_SPANS,
	WM_ORIGINS,
	WM_STACKS,
	WM_FRAMES,
	WM_FLEET_TABLES
};

struct wm_schema_options {
	const char *cluster; /* see wm_is_plain_name; NULL for a single server */
	uint64_t keep_days;  /* 0 leaves retention as it is */
};

/* The statements that wm_schema_create runs on a current server. */
void wm_schema_write(const char *database, const struct wm_schema_options *options,
		     struct wm_out *out);
/* Creates what is missing on this one server, and adds what an earlier schema lacks. */
int wm_schema_create(struct wm_server *server, const struct wm_schema_options *options,
		     struct wm_warnings *warnings, struct wm_error *err);
/* Fails unless the server has the schema that we know. */
int wm_schema_check(struct wm_server *server, struct wm_error *err);

struct wm_insert wm_schema_insert(struct wm_server *server, enum wm_fleet_table table);
