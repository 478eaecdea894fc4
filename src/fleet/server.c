#include "fleet/server.h"

#include <ctype.h>
#include <libdeflate.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/text/units.h"
#include "fleet/wire.h"

/*
 * A server that fails once its answer has begun leaves the status at 200, and appends its message
 * to the body. We ask it to hold the answer back until the end; and in case it or a proxy does not,
 * every row begins with a byte that no text has.
 */
#define HOLD_ANSWER "wait_end_of_query=1"
#define ROW_MARK 0xff

/* A Distributed table would otherwise say yes before its shard has the rows. */
#define AWAIT_SHARDS "insert_distributed_sync=1"

enum { HTTP_OK = 200, HTTP_TIMEOUT = 408, HTTP_TOO_MANY = 429, HTTP_SERVER_ERROR = 500 };
enum { LONGEST_NAME = 128, LONGEST_MESSAGE = 400, GZIP_LEVEL = 1 };

bool wm_is_plain_name(const char *name, size_t length)
{
	for (size_t i = 0; i < length; i++)
		if (!isalnum((unsigned char)name[i]) && !strchr("_-.", name[i]))
			return false;
	return length > 0 && length <= LONGEST_NAME;
}

int wm_server_open(struct wm_server *server, const struct wm_server_options *options,
		   struct wm_error *err)
{
	*server = (struct wm_server){ *options };
	return wm_http_open(&options->http, &server->http, err);
}

void wm_server_close(struct wm_server *server)
{
	wm_http_close(wm_take(server->http));
}

/* Old servers answer 500 to nearly everything, so their own numbers must tell what will last. */
static bool may_pass(int status, int exception)
{
	static const int lasting[] = {
		16,  /* NO_SUCH_COLUMN_IN_TABLE */
		47,  /* UNKNOWN_IDENTIFIER */
		62,  /* SYNTAX_ERROR */
		164, /* READONLY */
		192, /* UNKNOWN_USER */
		193, /* WRONG_PASSWORD */
		194, /* REQUIRED_PASSWORD */
		195, /* IP_ADDRESS_NOT_ALLOWED */
		291, /* DATABASE_ACCESS_DENIED */
		497, /* ACCESS_DENIED */
		516, /* AUTHENTICATION_FAILED */
	};

	for (size_t i = 0; i < WM_COUNT(lasting); i++)
		if (exception == lasting[i])
			return false;
	return status == HTTP_OK || status == HTTP_TIMEOUT || status == HTTP_TOO_MANY ||
	       status >= HTTP_SERVER_ERROR;
}

/* A proxy's error page may quote the request. */
static void hide_password(const struct wm_server *server, struct wm_out *answer)
{
	const char *password = server->options.http.password;
	size_t length = password ? strlen(password) : 0;

	for (char *at; length && (at = memmem(answer->data, answer->size, password, length));)
		memset(at, password[0] == '*' ? '#' : '*', length);
}

/* When a shard fails, the cause comes several lines down. */
static void copy_as_one_line(const char *text, char line[static LONGEST_MESSAGE])
{
	size_t length = 0;

	for (; *text && length < LONGEST_MESSAGE - 1; text++)
		if (!isspace((unsigned char)*text))
			line[length++] = *text;
		else if (length && text[1] && !isspace((unsigned char)text[1]))
			line[length++] = ' ';
	line[length] = '\0';
}

/* Fails with the beginning of the exception in an answer, or else of the answer. */
static int refuse(struct wm_server *server, int status, struct wm_out *answer, struct wm_error *err)
{
	static const char prefix[] = "Code: ";
	const char *text = wm_out_string(answer);
	const char *found =
		answer->size ? memmem(text, answer->size, prefix, strlen(prefix)) : NULL;

	server->exception = found ? (int)strtol(found + strlen(prefix), NULL, 10) : 0;
	if (answer->size)
		hide_password(server, answer);
	if (status == HTTP_OK && !found)
		return wm_fail(err, EPROTO, "%s: the answer is not ClickHouse's",
			       server->options.http.url);

	char line[LONGEST_MESSAGE];

	copy_as_one_line(found ? found : text, line);
	return wm_fail(err, may_pass(status, server->exception) ? EAGAIN : EREMOTEIO,
		       "%s: HTTP %d: %s", server->options.http.url, status, line);
}

static int post(struct wm_server *server, const struct wm_http_request *request,
		struct wm_out *answer, struct wm_error *err)
{
	struct wm_http_request limited = *request;

	limited.patience =
		server->has_answered ? server->options.patience : server->options.first_patience;
	server->asked_at = wm_now();

	int status = wm_http_post(server->http, &limited, answer, err);

	server->has_answered |= status >= 0;
	server->exception = 0;
	if (status < 0)
		return wm_error_prefix(err, status, "%s", server->options.http.url);
	return status == HTTP_OK ? 0 : refuse(server, status, answer, err);
}

static int post_for_silence(struct wm_server *server, const struct wm_http_request *request,
			    struct wm_error *err)
{
	WM_AUTO_OUT struct wm_out answer = WM_OUT_MEMORY;
	int rc = post(server, request, &answer, err);

	return rc == 0 && answer.size ? refuse(server, HTTP_OK, &answer, err) : rc;
}

static struct wm_bytes bytes_of(const char *text)
{
	return (struct wm_bytes){ (const uint8_t *)text, strlen(text) };
}

int wm_server_run(struct wm_server *server, struct wm_error *err, const char *format, ...)
{
	WM_CLEANUP(wm_arena_free) struct wm_arena arena = {};
	va_list args;

	va_start(args, format);
	const char *sql = wm_arena_vprintf(&arena, format, args);
	va_end(args);
	if (!sql)
		return -ENOMEM;
	return post_for_silence(server, &(struct wm_http_request){ HOLD_ANSWER, bytes_of(sql) },
				err);
}

static int read_rows(struct wm_server *server, struct wm_out *answer, wm_row_reader *read,
		     void *context, struct wm_error *err)
{
	struct wm_cursor cur = wm_wire_cursor(answer->data, answer->size);
	int rc = 0;

	while (rc == 0 && cur.left)
		if (wm_cursor_u8(&cur) == ROW_MARK)
			rc = read(&cur, context);
		else
			wm_cursor_fail(&cur);
	return cur.overrun ? refuse(server, HTTP_OK, answer, err) : rc;
}

int wm_server_select(struct wm_server *server, wm_row_reader *read, void *context,
		     struct wm_error *err, const char *format, ...)
{
	WM_CLEANUP(wm_arena_free) struct wm_arena arena = {};
	WM_AUTO_OUT struct wm_out answer = WM_OUT_MEMORY;
	const char *parameters =
		wm_arena_printf(&arena, HOLD_ANSWER "&database=%s", server->options.database);
	va_list args;

	va_start(args, format);
	const char *sql = wm_arena_vprintf(&arena, format, args);
	va_end(args);
	if (sql)
		sql = wm_arena_printf(&arena, "SELECT toUInt8(%d), %s FORMAT RowBinary", ROW_MARK,
				      sql);
	if (!sql || !parameters)
		return -ENOMEM;

	int rc = post(server, &(struct wm_http_request){ parameters, bytes_of(sql) }, &answer, err);

	return rc < 0 ? rc : read_rows(server, &answer, read, context, err);
}

int wm_read_u64_row(struct wm_cursor *row, void *context)
{
	*(uint64_t *)context = wm_cursor_u64(row);
	return 0;
}

/* gzip is the one encoding that servers of every age take. */
static int compress(const struct wm_out *rows, struct wm_out *packed)
{
	struct libdeflate_compressor *compressor = libdeflate_alloc_compressor(GZIP_LEVEL);

	if (!compressor)
		return -ENOMEM;

	size_t bound = libdeflate_gzip_compress_bound(compressor, rows->size);
	void *to = wm_out_claim(packed, bound);

	if (to)
		packed->size =
			libdeflate_gzip_compress(compressor, rows->data, rows->size, to, bound);
	libdeflate_free_compressor(compressor);
	return packed->error;
}

/*
 * With wait_for_async_insert off, as a user's profile may have it, the server says yes to rows that
 * it has only queued. Old servers lack the setting, and refuse a request that names it.
 */
static int choose_insert_settings(struct wm_server *server, struct wm_error *err)
{
	uint64_t is_off = 0;
	int rc = wm_server_select(server, wm_read_u64_row, &is_off, err,
				  "count() FROM system.settings "
				  "WHERE name = 'wait_for_async_insert' AND value != '1'");

	if (rc == 0)
		server->insert_settings =
			is_off ? AWAIT_SHARDS "&wait_for_async_insert=1" : AWAIT_SHARDS;
	return rc;
}

/* The columns are named, so that users may add their own to a table. */
static void write_insert(const struct wm_insert *insert, struct wm_out *parameters)
{
	wm_out_printf(parameters, HOLD_ANSWER "&%s&database=%s&query=INSERT+INTO+%s+(",
		      insert->server->insert_settings, insert->server->options.database,
		      insert->table);
	for (const char *column = insert->columns; column;) {
		const char *next = strstr(column, ", ");

		wm_out_printf(parameters, "%.*s%s", (int)strcspn(column, " "), column,
			      next ? "," : ")+FORMAT+RowBinary");
		column = next ? next + 2 : NULL;
	}
}

int wm_insert_send(struct wm_insert *insert, struct wm_error *err)
{
	WM_AUTO_OUT struct wm_out parameters = WM_OUT_MEMORY;
	WM_AUTO_OUT struct wm_out packed = WM_OUT_MEMORY;

	if (insert->rows.error || !insert->rows.size)
		return insert->rows.error;

	int rc = insert->server->insert_settings ? 0 : choose_insert_settings(insert->server, err);

	if (rc < 0)
		return rc;
	write_insert(insert, &parameters);
	if (parameters.error || compress(&insert->rows, &packed) < 0)
		return -ENOMEM;

	struct wm_http_request request = {
		.parameters = wm_out_string(&parameters),
		.body = { (const uint8_t *)packed.data, packed.size },
		.gzipped = true,
		.at_most_once = true,
	};

	insert->rows.size = 0;
	insert->server->bytes_sent += packed.size;
	return post_for_silence(insert->server, &request, err);
}

void wm_insert_free(struct wm_insert *insert)
{
	wm_out_free(&insert->rows);
}
