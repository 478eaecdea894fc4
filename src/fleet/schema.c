#include "fleet/schema.h"

#include <inttypes.h>

#include "base/text/units.h"
#include "fleet/dates.h"
#include "fleet/wire.h"

#define COMMON "day Date, push UInt64, "
#define ORIGINS "origins Array(UInt64), origin_times Array(UInt64), origin_counts Array(UInt32)"
#define STATEMENT_END ";\n"

enum { FIRST_RELEASE_WITH_TTL = 20 };

static const struct table {
	const char *name;
	const char *engine;
	const char *order;
	const char *columns;
} tables[WM_FLEET_TABLES] = {
	[WM_RECORDINGS] = { "recordings", "MergeTree", "(run, first_time)",
			    COMMON "run UInt64, id UInt64, pushed UInt64, first_time UInt64, "
				   "last_time UInt64, samples UInt64, spans UInt64, lost UInt64, "
				   "host String, labels Array(String)" },
	[WM_SAMPLES] = { "samples", "MergeTree", "(push, time)",
			 COMMON "time UInt64, pid Int32, tid Int32, comm String, event String, "
				"kind String, user_only UInt8, period UInt64, stack UInt64, "
				"span_names Array(String), span_durations Array(UInt64), "
				"half_spans Array(UInt64)" },
	[WM_SPANS] = { "spans", "MergeTree", "(push, time)",
		       COMMON "time UInt64, pid Int32, tid Int32, comm String, name String, "
			      "duration UInt64, arg UInt64, " ORIGINS },
	[WM_HALF_SPANS] = { "half_spans", "MergeTree", "(push, time)",
			    COMMON "time UInt64, pid Int32, tid Int32, comm String, name String, "
				   "span UInt64, first UInt8, edge UInt64, " ORIGINS },
	[WM_ORIGINS] = { "origins", "ReplacingMergeTree", "id",
			 COMMON "id UInt64, kind String, basis String, ended_by String, comms "
				"Array(String), stacks Array(UInt64)" },
	[WM_STACKS] = { "stacks", "ReplacingMergeTree", "id",
			COMMON "id UInt64, truncated UInt8, frames Array(UInt64)" },
	[WM_FRAMES] = { "frames", "ReplacingMergeTree", "id",
			COMMON "id UInt64, in_kernel UInt8, dso String, functions Array(String), "
			       "tail_call UInt8" },
};

struct wm_insert wm_schema_insert(struct wm_server *server, enum wm_fleet_table table)
{
	return (struct wm_insert){ server, tables[table].name, tables[table].columns,
				   WM_OUT_MEMORY };
}

/* What follows a table's name to give the one that holds this server's rows. */
static const char *local_suffix(const struct wm_schema_options *options)
{
	return options->cluster ? "_local" : "";
}

/* A recording's parts stay a day longer than it does, because tables expire at their own pace. */
static uint64_t days_kept(const struct wm_schema_options *options, const struct table *table)
{
	return options->keep_days + (table == &tables[WM_RECORDINGS] ? 1 : 2);
}

static void write_table(const char *database, const struct wm_schema_options *options,
			const struct table *table, struct wm_out *out)
{
	wm_out_printf(out,
		      "CREATE TABLE IF NOT EXISTS `%s`.%s%s\n  (%s)\n"
		      "  ENGINE = %s PARTITION BY day ORDER BY %s" STATEMENT_END,
		      database, table->name, local_suffix(options), table->columns, table->engine,
		      table->order);
	if (options->cluster)
		wm_out_printf(out,
			      "CREATE TABLE IF NOT EXISTS `%s`.%s\n  (%s)\n"
			      "  ENGINE = Distributed('%s', '%s', '%s_local', push)" STATEMENT_END,
			      database, table->name, table->columns, options->cluster, database,
			      table->name);
	if (options->keep_days)
		wm_out_printf(out,
			      "ALTER TABLE `%s`.%s%s MODIFY TTL day + INTERVAL %" PRIu64
			      " DAY" STATEMENT_END,
			      database, table->name, local_suffix(options),
			      days_kept(options, table));
}

static void write_version(const char *database, const char *view, const char *cluster,
			  struct wm_out *out)
{
	wm_out_printf(out,
		      "CREATE VIEW IF NOT EXISTS `%s`.%s\n"
		      "  AS SELECT toUInt64(%d) AS version, toUInt64(%d) AS oldest_client, "
		      "'%s' AS cluster" STATEMENT_END,
		      database, view, WM_SCHEMA_VERSION, WM_OLDEST_CLIENT, cluster ? cluster : "");
}

/* The version comes last, so that a schema that has one is whole. */
void wm_schema_write(const char *database, const struct wm_schema_options *options,
		     struct wm_out *out)
{
	wm_out_printf(out, "CREATE DATABASE IF NOT EXISTS `%s`" STATEMENT_END, database);
	for (size_t i = 0; i < WM_FLEET_TABLES; i++)
		write_table(database, options, &tables[i], out);
	write_version(database, "schema_version", options->cluster, out);
}

struct layout {
	uint64_t version;
	uint64_t oldest_client; /* a fleet's hosts cannot all be upgraded at once */
	const char *cluster;
	struct wm_strings strings;
};

static void layout_free(struct layout *layout)
{
	wm_strings_free(&layout->strings);
}

static int take_layout(struct wm_cursor *row, void *context)
{
	struct layout *layout = context;

	layout->version = wm_cursor_u64(row);
	layout->oldest_client = wm_cursor_u64(row);
	layout->cluster = wm_wire_take_string(row, &layout->strings);
	return layout->cluster ? 0 : -ENOMEM;
}

/* -ENOENT if the server has no schema. */
static int read_layout(struct wm_server *server, struct layout *layout, struct wm_error *err)
{
	const char *url = server->options.http.url, *database = server->options.database;
	int rc = wm_server_select(server, take_layout, layout, err,
				  "version, oldest_client, cluster FROM schema_version");

	if (server->exception == WM_UNKNOWN_TABLE || server->exception == WM_UNKNOWN_DATABASE)
		return wm_fail(err, ENOENT,
			       "%s: no tables in database '%s'; run 'waymark fleet init' first",
			       url, database);
	if (rc == 0 && !layout->cluster)
		return wm_fail(err, EPROTO, "%s: the answer is not ClickHouse's", url);
	if (rc == 0 && layout->oldest_client > WM_SCHEMA_VERSION)
		return wm_fail(err, ENOTSUP,
			       "%s: database '%s' has schema %" PRIu64
			       ", but this waymark knows %d",
			       url, database, layout->version, WM_SCHEMA_VERSION);
	return rc;
}

int wm_schema_check(struct wm_server *server, struct wm_error *err)
{
	WM_CLEANUP(layout_free) struct layout layout = {};
	int rc = read_layout(server, &layout, err);

	if (rc == 0 && layout.version < WM_SCHEMA_VERSION)
		return wm_fail(err, ENOTSUP,
			       "%s: database '%s' has schema %" PRIu64
			       "; run 'waymark fleet init' again to upgrade it to %d",
			       server->options.http.url, server->options.database, layout.version,
			       WM_SCHEMA_VERSION);
	return rc;
}

static int check_cluster(struct wm_server *system, const char *cluster, struct wm_error *err)
{
	uint64_t members = 0;
	int rc = wm_server_select(system, wm_read_u64_row, &members, err,
				  "count() FROM clusters WHERE cluster = '%s'", cluster);

	if (rc == 0 && !members)
		return wm_fail(err, ENOENT, "%s: its remote_servers have no cluster named '%s'",
			       system->options.http.url, cluster);
	return rc;
}

/* A table of this name may be from an init that was cut short. Another's must not get our TTL. */
static int check_unclaimed(struct wm_server *system, const char *database, const char *table,
			   bool distributed, struct wm_error *err)
{
	uint64_t foreign = 0;
	int rc = wm_server_select(
		system, wm_read_u64_row, &foreign, err,
		"count() FROM tables WHERE database = '%s' AND name = '%s' AND NOT "
		"((engine = 'Distributed') = %d AND name IN (SELECT table FROM columns "
		"WHERE database = '%s' AND name = 'push'))",
		database, table, distributed, database);

	if (rc == 0 && foreign)
		return wm_fail(err, EEXIST,
			       "%s: database '%s' has some other table named '%s'; choose another "
			       "--database",
			       system->options.http.url, database, table);
	return rc;
}

/* Creating tables cannot turn one layout into another, and must not seem to. */
static int check_fits(struct wm_server *server, const char *cluster, bool *is_old,
		      struct wm_error *err)
{
	WM_CLEANUP(layout_free) struct layout layout = {};
	int rc = read_layout(server, &layout, err);

	if (rc == 0 && strcmp(layout.cluster, cluster ? cluster : "") != 0)
		return wm_fail(err, EEXIST, "%s: database '%s' was made %s%s",
			       server->options.http.url, server->options.database,
			       layout.cluster[0] ? "with --cluster " : "without --cluster",
			       layout.cluster);
	/* Clients may use a later schema, but know neither all its tables nor its retention. */
	if (rc == 0 && layout.version > WM_SCHEMA_VERSION)
		return wm_fail(err, ENOTSUP,
			       "%s: database '%s' has schema %" PRIu64
			       ", so init needs a newer waymark",
			       server->options.http.url, server->options.database, layout.version);
	*is_old = rc == 0 && layout.version < WM_SCHEMA_VERSION;
	if (rc != -ENOENT && !*is_old)
		return rc;
	*err = (struct wm_error){};

	struct wm_server system = *server;

	system.options.database = "system";
	rc = cluster ? check_cluster(&system, cluster, err) : 0;
	for (size_t i = 0; rc == 0 && i < WM_FLEET_TABLES; i++)
		rc = check_unclaimed(&system, server->options.database, tables[i].name,
				     cluster != NULL, err);
	return rc;
}

static int run_script(struct wm_server *server, struct wm_out *script, struct wm_error *err)
{
	int rc = script->error;

	for (const char *at = wm_out_string(script), *end;
	     rc == 0 && (end = strstr(at, STATEMENT_END)); at = end + strlen(STATEMENT_END))
		rc = wm_server_run(server, err, "%.*s", (int)(end - at), at);
	return rc;
}

static int run_statements(struct wm_server *server, const struct wm_schema_options *options,
			  struct wm_error *err)
{
	WM_AUTO_OUT struct wm_out script = WM_OUT_MEMORY;

	wm_schema_write(server->options.database, options, &script);
	return run_script(server, &script, err);
}

/* Old servers have no ADD COLUMN IF NOT EXISTS, and an upgrade may have been cut short. */
static int add_columns(struct wm_server *system, const char *database, const struct table *table,
		       const char *suffix, struct wm_error *err)
{
	int rc = 0;

	for (const char *column = table->columns; rc == 0 && *column;
	     column += strspn(column, ", ")) {
		int length = (int)strcspn(column, ",");
		uint64_t present = 0;

		rc = wm_server_select(system, wm_read_u64_row, &present, err,
				      "count() FROM columns WHERE database = '%s' AND table = "
				      "'%s%s' AND name = '%.*s'",
				      database, table->name, suffix, (int)strcspn(column, " "),
				      column);
		if (rc == 0 && !present)
			rc = wm_server_run(system, err, "ALTER TABLE `%s`.%s%s ADD COLUMN %.*s",
					   database, table->name, suffix, length, column);
		column += length;
	}
	return rc;
}

/* The new tables would otherwise keep their rows for ever. */
static int check_retention(struct wm_server *server, const struct wm_schema_options *options,
			   struct wm_error *err)
{
	struct wm_server system = *server;
	uint64_t expiring = 0;

	system.options.database = "system";

	int rc = wm_server_select(&system, wm_read_u64_row, &expiring, err,
				  "count() FROM tables WHERE database = '%s' AND name = "
				  "'recordings%s' AND position(engine_full, ' TTL ') > 0",
				  server->options.database, local_suffix(options));

	if (rc == 0 && expiring && !options->keep_days)
		return wm_fail(
			err, EINVAL,
			"%s: database '%s' expires its rows, so its upgrade needs --keep-days too",
			server->options.http.url, server->options.database);
	return rc;
}

/* Hosts push meanwhile, so the version is never missing: the new one is renamed into place. */
static int upgrade(struct wm_server *server, const struct wm_schema_options *options,
		   struct wm_error *err)
{
	const char *database = server->options.database;
	WM_AUTO_OUT struct wm_out script = WM_OUT_MEMORY;
	struct wm_server system = *server;
	int rc = 0;

	system.options.database = "system";
	for (size_t i = 0; rc == 0 && i < WM_FLEET_TABLES; i++) {
		rc = add_columns(&system, database, &tables[i], local_suffix(options), err);
		if (rc == 0 && options->cluster)
			rc = add_columns(&system, database, &tables[i], "", err);
	}
	write_version(database, "schema_version_new", options->cluster, &script);
	wm_out_printf(&script,
		      "RENAME TABLE `%s`.schema_version TO `%s`.schema_version_old, "
		      "`%s`.schema_version_new TO `%s`.schema_version" STATEMENT_END
		      "DROP TABLE `%s`.schema_version_old" STATEMENT_END,
		      database, database, database, database, database);
	return rc ?: run_script(server, &script, err);
}

static int take_day(struct wm_cursor *row, void *days)
{
	return wm_vec_push((wm_u64_vec *)days, wm_cursor_u16(row)) ? 0 : -ENOMEM;
}

static int drop_old_days(struct wm_server *server, const struct wm_schema_options *options,
			 const struct table *table, struct wm_error *err)
{
	WM_AUTO_VEC wm_u64_vec days = {};
	int rc = wm_server_select(server, take_day, &days, err,
				  "day FROM %s%s WHERE toUInt16(day) + %" PRIu64 " <= %" PRIu64
				  " GROUP BY day",
				  table->name, local_suffix(options), days_kept(options, table),
				  wm_clock_ns(CLOCK_REALTIME) / WM_DAY);

	for (size_t i = 0; rc == 0 && i < days.count; i++)
		rc = wm_server_run(server, err, "ALTER TABLE `%s`.%s%s DROP PARTITION '%.10s'",
				   server->options.database, table->name, local_suffix(options),
				   wm_date_text(days.items[i] * WM_DAY).text);
	return rc;
}

static int retain(struct wm_server *server, const struct wm_schema_options *options,
		  struct wm_warnings *warnings, struct wm_error *err)
{
	uint64_t release = 0;
	int rc = wm_server_select(server, wm_read_u64_row, &release, err,
				  "toUInt64(splitByChar('.', version())[1])");

	if (rc < 0 || release >= FIRST_RELEASE_WITH_TTL)
		return rc < 0 ? rc : run_statements(server, options, err);
	wm_warn(warnings,
		"ClickHouse %" PRIu64 " cannot expire rows by itself; older days are dropped now, "
		"so run this command daily",
		release);
	for (size_t i = 0; rc == 0 && i < WM_FLEET_TABLES; i++)
		rc = drop_old_days(server, options, &tables[i], err);
	return rc;
}

int wm_schema_create(struct wm_server *server, const struct wm_schema_options *options,
		     struct wm_warnings *warnings, struct wm_error *err)
{
	bool is_old = false;
	int rc = check_fits(server, options->cluster, &is_old, err);

	if (rc == 0 && is_old)
		rc = check_retention(server, options, err);
	if (rc == 0)
		rc = run_statements(server, &(struct wm_schema_options){ options->cluster }, err);
	if (rc == 0 && is_old)
		rc = upgrade(server, options, err);
	return rc == 0 && options->keep_days ? retain(server, options, warnings, err) : rc;
}
