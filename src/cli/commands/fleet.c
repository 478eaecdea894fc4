#include "base/os/file.h"
#include "cli/args/values.h"
#include "cli/commands/fleet_push.h"
#include "cli/destination.h"
#include "cli/terminal/terminal.h"
#include "fleet/dates.h"
#include "fleet/explain.h"
#include "fleet/labels.h"
#include "fleet/query.h"
#include "fleet/schema.h"

#define DEFAULT_DATABASE "waymark"
#define DEFAULT_OUTPUT "fleet.data"
/* A server that was idle may have to wake; and a query is silent for as long as it runs. */
#define FIRST_PATIENCE (30 * WM_SECOND)
#define QUERY_PATIENCE (600 * WM_SECOND)
#define LONGEST_PUSH_PATIENCE (120 * WM_SECOND)
#define SHORTEST_PUSH_PATIENCE (5 * WM_SECOND)

enum { LONGEST_CREDENTIALS = 4096, MOST_DAYS = 10000 };

enum action { INIT, PUSH, QUERY, EXPLAIN };

static const char *const actions[] = { "init", "push", "query", "explain", NULL };

struct settings {
	struct wm_server_options server;
	const char *credentials;
	uint64_t timeout;
	struct init_options {
		struct wm_schema_options schema;
		bool print;
	} init;
	struct cli_push_options push;
	struct wm_fleet_filter filter; /* its labels serve push too */
	const char *output;
	bool as_json;
};

static int parse_name(const char *text, void *field, struct wm_error *err)
{
	if (wm_is_plain_name(text, strlen(text)))
		return cli_text(text, field, err);
	return wm_fail(err, EINVAL, "'%s' is not a name of letters, digits and _-.", text);
}

static int parse_label(const char *text, void *field, struct wm_error *err)
{
	size_t length = strcspn(text, "=");

	if (!wm_is_plain_name(text, length) || !text[length] || !text[length + 1])
		return wm_fail(err, EINVAL, "'%s' is not NAME=VALUE, such as service=api", text);
	return wm_vec_push((wm_word_vec *)field, text) ? 0 : -ENOMEM;
}

static int parse_days(const char *text, void *field, struct wm_error *err)
{
	if (cli_positive(text, field, err) == 0 && *(uint64_t *)field <= MOST_DAYS)
		return 0;
	return wm_fail(err, EINVAL, "'%s' is not a number of days from 1 to %d", text, MOST_DAYS);
}

static int parse_date(const char *text, void *field, struct wm_error *err)
{
	if (wm_parse_date(text, wm_clock_ns(CLOCK_REALTIME), field) && *(uint64_t *)field)
		return 0;
	return wm_fail(err, EINVAL,
		       "'%s' is not a time after 1970, such as 15m (ago) or 2026-03-01T14:30",
		       text);
}

static const char *const formats[] = { "text", "json", NULL };

static int parse_format(const char *text, void *field, struct wm_error *err)
{
	int choice = cli_choose(text, CLI_CHOICES(formats), err);

	*(bool *)field = choice > 0;
	return WM_MIN(choice, 0);
}

#define FIELD(name) offsetof(struct settings, name)

static const struct cli_option server_options[] = {
	{ 0, "url", "URL", "ClickHouse's HTTP address (default $WAYMARK_FLEET_URL)", cli_text,
	  FIELD(server.http.url) },
	{ 0, "database", "NAME", "the database (default " DEFAULT_DATABASE ")", parse_name,
	  FIELD(server.database) },
	{ 0, "credentials", "FILE",
	  "a file that holds USER:PASSWORD (default $WAYMARK_FLEET_USER and "
	  "$WAYMARK_FLEET_PASSWORD)",
	  cli_text, FIELD(credentials) },
	{ 0, "cacert", "FILE", "trust these authorities, and not the system's", cli_text,
	  FIELD(server.http.ca_file) },
	{ 0, "timeout", "DURATION",
	  "how long the server may be silent (default 30s at first; then 2m in a push, else 10m)",
	  cli_duration, FIELD(timeout) },
	{},
};

static const struct cli_option init_options[] = {
	{ 0, "cluster", "NAME", "shard over this cluster; run init once for each of its servers",
	  parse_name, FIELD(init.schema.cluster) },
	{ 0, "keep-days", "DAYS", "delete older recordings (default: keep all)", parse_days,
	  FIELD(init.schema.keep_days) },
	{ 0, "print", NULL, "print the SQL instead of running it", cli_switch, FIELD(init.print) },
	{},
};

static const struct cli_option label_options[] = {
	{ 0, "label", "NAME=VALUE",
	  "push: add a label; host defaults to the recording's. Else only recordings with this "
	  "label, or any of those given for one name",
	  parse_label, FIELD(filter.labels) },
	{},
};

static const struct cli_option push_options[] = {
	{ 0, "watch", "DIR", "push DIR's numbered files (perf.data.1, ...), now and as they appear",
	  cli_text, FIELD(push.watch) },
	{ 0, "retry-for", "DURATION",
	  "how long to retry while the server fails (default 1m; with --watch, for ever)",
	  cli_duration, FIELD(push.retry_for) },
	{},
};

static const struct cli_option query_options[] = {
	{ 0, "since", "TIME", "only from this time: 15m, 2h or 7d ago, or 2026-03-01T14:30",
	  parse_date, FIELD(filter.since) },
	{ 0, "until", "TIME", "only before this time", parse_date, FIELD(filter.until) },
	{ 0, "span", "NAME", "spans of this name; query keeps only what threads did inside them",
	  cli_text, FIELD(filter.span) },
	{ 0, "slower-than", "DURATION",
	  "query: only spans that took longer than this, such as 6ms. explain: these are the slow "
	  "ones (default: the slowest 1%)",
	  cli_duration, FIELD(filter.slower_than) },
	{ 'o', "output", "FILE",
	  "query: where to write (default " DEFAULT_OUTPUT "); - for standard output", cli_text,
	  FIELD(output) },
	{ 0, "format", "FORMAT", "explain: text or json", parse_format, FIELD(as_json),
	  CLI_CHOICES(formats) },
	{},
};

static void check_options_fit(const struct cli_command *command, enum action action,
			      const struct settings *settings)
{
	const struct wm_fleet_filter *filter = &settings->filter;
	const struct init_options *init = &settings->init;
	const bool used[] = {
		[INIT] = init->schema.cluster || init->schema.keep_days || init->print,
		[PUSH] = settings->push.watch || settings->push.retry_for,
		[QUERY] = settings->output ||
			  (action != EXPLAIN &&
			   (filter->since || filter->until || filter->span || filter->slower_than)),
		[EXPLAIN] = settings->as_json,
	};

	for (size_t other = 0; other < WM_COUNT(used); other++)
		if (used[other] && other != action)
			cli_usage_error(command, "some of these options are for %s, not for %s",
					actions[other], actions[action]);
	if (action == INIT && filter->labels.count)
		cli_usage_error(command, "--label is for push, query and explain");
	if (action == EXPLAIN && !filter->span)
		cli_usage_error(command, "say which spans to explain, with --span");
	for (size_t i = 0; action == PUSH && i < filter->labels.count; i++)
		if (wm_label_named(&filter->labels, filter->labels.items[i]) != i)
			cli_usage_error(command,
					"--label %s: a recording has one value for each name",
					filter->labels.items[i]);
	if (filter->until && filter->since >= filter->until)
		cli_usage_error(command, "--since must be earlier than --until");
	if (settings->output && strcmp(settings->output, "-") == 0 && isatty(STDOUT_FILENO))
		cli_usage_error(command, "a profile is binary: name a file with -o");
}

/* No message repeats an operand that may be an address, and so hold a password. */
static enum action settle_action(const struct cli_command *command, char **operands,
				 const struct settings *settings)
{
	struct wm_error err = {};

	if (!operands[0])
		cli_usage_error(command, "say what to do: init, push, query or explain");
	for (char **operand = operands; *operand; operand++)
		if (strstr(*operand, "://"))
			cli_usage_error(command, "give the address with --url");

	int action = cli_choose(operands[0], CLI_CHOICES(actions), &err);

	if (action < 0)
		cli_usage_error(command, "%s", err.message);
	if (operands[1] && (action != PUSH || settings->push.watch))
		cli_usage_error(command, "%s takes no file, but '%s' is one",
				action == PUSH ? "--watch" : operands[0], operands[1]);
	check_options_fit(command, action, settings);
	return action;
}

static const char *from_environment(const char *name)
{
	const char *value = getenv(name);

	return value && value[0] ? value : NULL;
}

static void settle_address(const struct cli_command *command, struct wm_http_options *http)
{
	struct wm_error err = {};

	http->url = http->url ?: from_environment("WAYMARK_FLEET_URL");
	if (!http->url)
		cli_usage_error(command,
				"give ClickHouse's address, in --url or WAYMARK_FLEET_URL");
	if (wm_http_check_url(http->url, &err) < 0)
		cli_usage_error(command, "%s", err.message);
}

/* http then points into text. */
static int find_credentials(const char *path, struct wm_out *text, struct wm_http_options *http,
			    struct wm_error *err)
{
	if (!path) {
		http->password = from_environment("WAYMARK_FLEET_PASSWORD");
		http->user = from_environment("WAYMARK_FLEET_USER");
		if (http->password && !http->user)
			http->user = "default";
		return 0;
	}

	int rc = wm_read_file(path, LONGEST_CREDENTIALS, text);

	/* What was given in place of a file's name may be the credentials themselves. */
	if (rc < 0)
		return wm_error_prefix(err, rc, "cannot read %s",
				       strchr(path, ':') ? "the file of --credentials" : path);

	struct wm_bytes whole = { (const uint8_t *)wm_out_string(text), text->size };
	char *line = (char *)wm_without_bom(whole).data;
	size_t length = strcspn(line, "\r\n"), colon = strcspn(line, ":");

	if (colon == 0 || colon >= length)
		return wm_fail(err, EINVAL, "%s: its first line is not USER:PASSWORD", path);
	line[colon] = line[length] = '\0';
	http->user = line;
	http->password = line + colon + 1;
	return 0;
}

static int print_schema(const struct settings *settings)
{
	WM_AUTO_OUT struct wm_out out = WM_OUT_FD(STDOUT_FILENO);

	wm_schema_write(settings->server.database, &settings->init.schema, &out);
	return cli_finish_output(&out, NULL);
}

static int init(struct wm_server *server, const struct settings *settings)
{
	struct wm_warnings warnings = {};
	struct wm_error err = {};
	int rc = wm_schema_create(server, &settings->init.schema, &warnings, &err);

	cli_say_warnings(&warnings);
	if (rc < 0)
		return cli_fail(&err, rc);
	cli_say("%s: database '%s' is ready", server->options.http.url, server->options.database);
	return CLI_DONE;
}

/* A perf.data cannot be written in one pass, and the destination may be a pipe. */
static int save(const struct wm_merged *merged, const char *path, struct wm_error *err)
{
	WM_CLEANUP(cli_destination_free) struct cli_destination destination;
	WM_AUTO_CLOSE int draft = wm_open_temporary();
	int rc = cli_destination_open(&destination, strcmp(path, "-") != 0 ? path : NULL,
				      CLI_SOURCES(""), err);

	if (rc < 0)
		return rc;
	rc = draft < 0 ? draft : wm_merged_write(merged, draft);
	if (rc < 0)
		return wm_error_prefix(err, rc, "cannot write a temporary file");
	destination.out.error = wm_copy_rest(draft, destination.out.fd);
	return cli_destination_commit(&destination, err);
}

static void say_merged(const struct wm_merged *merged, const struct wm_fleet_filter *filter,
		       const char *path)
{
	const struct wm_merged_sources *sources = &merged->sources;

	cli_say("%s: %s sample%s from %s recording%s on %s host%s, %s to %s",
		strcmp(path, "-") != 0 ? path : "standard output",
		wm_count_text(merged->samples).text, wm_plural(merged->samples),
		wm_count_text(sources->recordings).text, wm_plural(sources->recordings),
		wm_count_text(sources->hosts).text, wm_plural(sources->hosts),
		wm_date_text(WM_MAX(sources->first_time, filter->since)).text,
		wm_date_text(WM_MIN(sources->last_time, filter->until ?: UINT64_MAX)).text);
}

static int query(struct wm_server *server, const struct settings *settings)
{
	WM_CLEANUP(wm_merged_free) struct wm_merged merged = {};
	const char *path = settings->output ?: DEFAULT_OUTPUT;
	struct wm_warnings warnings = {};
	struct wm_error err = {};
	int rc = wm_fleet_query(server, &settings->filter, &merged, &warnings, &err);

	cli_say_warnings(&warnings);
	if (rc == 0)
		rc = save(&merged, path, &err);
	if (rc < 0)
		return cli_fail(&err, rc);
	say_merged(&merged, &settings->filter, path);
	return CLI_DONE;
}

static int explain(struct wm_server *server, const struct settings *settings)
{
	WM_CLEANUP(wm_fleet_explanation_free) struct wm_fleet_explanation result = {};
	WM_AUTO_OUT struct wm_out out = WM_OUT_FD(STDOUT_FILENO);
	const struct wm_merged_sources *sources = &result.merged.sources;
	struct wm_warnings warnings = {};
	struct wm_error err = {};
	int rc = wm_fleet_explain(server, &settings->filter, &result, &warnings, &err);

	cli_say_warnings(&warnings);
	if (rc < 0)
		return cli_fail(&err, rc);
	cli_say("from %s recording%s on %s host%s", wm_count_text(sources->recordings).text,
		wm_plural(sources->recordings), wm_count_text(sources->hosts).text,
		wm_plural(sources->hosts));
	if (settings->as_json)
		wm_explanation_write_json(&result.explanation, &out);
	else
		wm_explanation_write_text(&result.explanation, 0, cli_screen().columns, &out);
	return cli_finish_output(&out, NULL);
}

static void choose_patience(enum action action, struct settings *settings)
{
	uint64_t usual = action == PUSH ? LONGEST_PUSH_PATIENCE : QUERY_PATIENCE;

	if (settings->push.retry_for)
		usual = WM_MIN(usual, WM_MAX(settings->push.retry_for, SHORTEST_PUSH_PATIENCE));
	settings->server.patience = settings->timeout ?: usual;
	settings->server.first_patience = settings->timeout ?: WM_MIN(usual, FIRST_PATIENCE);
}

static int connect_and_act(enum action action, struct settings *settings, char **paths)
{
	WM_AUTO_OUT struct wm_out credentials = WM_OUT_MEMORY;
	WM_CLEANUP(wm_server_close) struct wm_server server = {};
	struct wm_error err = {};
	int rc =
		find_credentials(settings->credentials, &credentials, &settings->server.http, &err);

	choose_patience(action, settings);
	if (rc == 0)
		rc = wm_server_open(&server, &settings->server, &err);
	if (rc < 0)
		return cli_fail(&err, rc);
	if (action == PUSH)
		return cli_fleet_push(&server, &settings->push, &settings->filter.labels, paths);
	return (action == INIT ? init : action == QUERY ? query : explain)(&server, settings);
}

static int run(const struct cli_command *command, char **argv)
{
	struct settings settings = { .server.database = DEFAULT_DATABASE };
	char **operands = cli_parse(command, argv, &settings);
	enum action action = settle_action(command, operands, &settings);

	if (settings.init.print)
		return print_schema(&settings);
	settle_address(command, &settings.server.http);

	int status = connect_and_act(action, &settings, operands + 1);

	wm_vec_free(&settings.filter.labels);
	return status;
}

const struct cli_command cli_fleet_command = {
	.name = "fleet",
	.summary = "gather many machines' profiles in ClickHouse",
	.operands = "init|push|query|explain [FILE...]",
	.description =
		"Keep many machines' recordings in ClickHouse. init creates the tables. push "
		"sends recordings (default perf.data), each of which counts once however "
		"often it is sent. query adds them up by time and label, into a profile for "
		"report, diff, view and export. explain says why their slow spans were slow.",
	.examples =
		"export WAYMARK_FLEET_URL=https://clickhouse.example.com:8443\n"
		"waymark fleet init --keep-days 30\n"
		"waymark fleet push --label service=api --label version=1.4 --watch profiles\n"
		"waymark fleet query --label service=api --since 1h && waymark view fleet.data\n"
		"waymark fleet explain --span request --slower-than 50ms --since 1h",
	.groups = { { "Server", server_options },
		    { "init", init_options },
		    { "push, query and explain", label_options },
		    { "push", push_options },
		    { "query and explain", query_options } },
	.run = run,
};
