/*
 * A ClickHouse server, over its HTTP interface: statements, selects and batched inserts. Here and
 * in all that builds on it, -EAGAIN is a failure that may pass, and so is worth another try.
 */
#pragma once

#include "base/cursor.h"
#include "fleet/http.h"

struct wm_server_options {
	struct wm_http_options http;
	const char *database; /* see wm_is_plain_name */
	/* How long a silence ends a request. The first is a trivial one, which finds a dead server.
	 */
	uint64_t first_patience, patience;
};

struct wm_server {
	struct wm_server_options options;
	struct wm_http *http;
	int exception;       /* ClickHouse's number for the last failure, or 0 */
	uint64_t bytes_sent; /* in inserts, compressed */
	bool has_answered;
	uint64_t asked_at;           /* when the last request began */
	const char *insert_settings; /* NULL until the server has been asked about its own */
};

enum { WM_UNKNOWN_TABLE = 60, WM_UNKNOWN_DATABASE = 81 };

/* Whether a name has only letters, digits and "_-.", and so is safe in SQL between quotes. */
bool wm_is_plain_name(const char *name, size_t length);

/* What options point to must outlive the server. Close it even on failure. */
int wm_server_open(struct wm_server *server, const struct wm_server_options *options,
		   struct wm_error *err);
void wm_server_close(struct wm_server *server);

/* Runs a statement that has no result. */
WM_PRINTF(3, 4)
int wm_server_run(struct wm_server *server, struct wm_error *err, const char *format, ...);

/* Reads all of one row's fields. Those of a damaged row are zeros, and fail the select after it. */
typedef int wm_row_reader(struct wm_cursor *row, void *context);

/* The format is what follows the word SELECT. Tables are those of the options' database. */
WM_PRINTF(5, 6)
int wm_server_select(struct wm_server *server, wm_row_reader *read, void *context,
		     struct wm_error *err, const char *format, ...);
/* For a select of one UInt64. */
wm_row_reader wm_read_u64_row;

/* Append a row to rows with wire.h, then call wm_insert_end_row. Send what is left at the end. */
struct wm_insert {
	struct wm_server *server;
	const char *table;
	const char *columns; /* "name Type, name Type" */
	struct wm_out rows;
};

int wm_insert_send(struct wm_insert *insert, struct wm_error *err);
void wm_insert_free(struct wm_insert *insert);

/* Each batch becomes a part that the server must merge, so it prefers few and large ones. */
static inline int wm_insert_end_row(struct wm_insert *insert, struct wm_error *err)
{
	return insert->rows.size < WM_MIB(16) ? insert->rows.error : wm_insert_send(insert, err);
}
