#include "cli/commands/fleet_push.h"

#include "base/random.h"
#include "base/text/units.h"
#include "cli/reading.h"
#include "fleet/push.h"
#include "fleet/schema.h"
#include "fleet/watch.h"

#define DEFAULT_RETRY_FOR (60 * WM_SECOND)
#define FIRST_PAUSE (250 * WM_MS)
#define LONGEST_PAUSE (60 * WM_SECOND)
#define SCAN_INTERVAL (500 * WM_MS)

struct pusher {
	struct wm_server *server;
	const wm_word_vec *labels;
	uint64_t retry_for;
	uint64_t random;
	bool watching;
};

enum outcome {
	PUSHED,
	BAD_FILE,
	BROKEN, /* the next file would fare no better */
};

static void pause_for(uint64_t ns)
{
	struct timespec length = wm_timespec(ns);

	nanosleep(&length, NULL);
}

/* Pauses are random, so that a fleet does not fall all at once on a server that has come back. */
static int push_with_retries(struct pusher *pusher, const char *path,
			     const struct wm_upload *upload, struct wm_pushed *pushed,
			     struct wm_error *err)
{
	uint64_t first_failure = 0;

	for (uint64_t limit = FIRST_PAUSE;; limit = WM_MIN(2 * limit, LONGEST_PAUSE)) {
		*err = (struct wm_error){};

		int rc = wm_fleet_push(pusher->server, upload, pusher->labels, pushed, err);
		uint64_t now = wm_now(), pause = limit - wm_random(&pusher->random) % (limit / 2);

		first_failure = first_failure ?: pusher->server->asked_at;
		if (rc != -EAGAIN || now - first_failure >= pusher->retry_for)
			return rc;
		pause = WM_MIN(pause, pusher->retry_for - (now - first_failure));
		cli_say("%s: %s; trying again in %s", path, wm_error_text(err, rc),
			wm_duration_text(pause).text);
		pause_for(pause);
	}
}

static enum outcome send_upload(struct pusher *pusher, const char *path,
				const struct wm_upload *upload)
{
	uint64_t bytes_before = pusher->server->bytes_sent;
	struct wm_pushed pushed = {};
	struct wm_error err;
	int rc = push_with_retries(pusher, path, upload, &pushed, &err);

	if (rc < 0)
		cli_fail(&err, wm_error_prefix(&err, rc, "cannot push %s", path));
	else if (pushed.known)
		cli_say("%s: the server has it already%s", path,
			pusher->labels->count ? ", and keeps its labels" : "");
	else
		cli_say("%s: pushed %s sample%s and %s span%s in %s%s", path,
			wm_count_text(pushed.samples).text, wm_plural(pushed.samples),
			wm_count_text(pushed.spans).text, wm_plural(pushed.spans),
			wm_size_text(pusher->server->bytes_sent - bytes_before).text,
			pushed.samples + pushed.spans < upload->sample_count + upload->span_count
				? "; the rest came with another of its recorder's files"
				: "");
	return rc < 0 ? BROKEN : PUSHED;
}

static enum outcome push_file(struct pusher *pusher, const char *path)
{
	WM_CLEANUP(wm_warnings_free) struct wm_warnings warnings = {};
	WM_CLEANUP(wm_upload_free) struct wm_upload upload;
	struct wm_profile_options options = { .reader.warnings = &warnings };
	struct wm_error err = {};

	cli_complete_lookup(&options.lookup, &warnings);

	int rc = wm_upload_read(&upload, path, &options, &err);

	/*
	 * It may be a copy under way, whose samples would be counted again with the whole file's.
	 */
	if (rc == 0 && pusher->watching &&
	    !wm_reader_totals(wm_profile_reader(upload.profile))->complete)
		rc = wm_fail(&err, EINVAL,
			     "%s is not complete; if it will stay so, push it by name", path);
	else
		cli_say_warnings(&warnings);
	if (rc < 0) {
		cli_fail(&err, rc);
		return rc == -ENOMEM || rc == -EIO ? BROKEN : BAD_FILE;
	}
	if (upload.sample_count || upload.span_count)
		return send_upload(pusher, path, &upload);
	cli_say("%s: no samples or spans to push", path);
	return PUSHED;
}

static enum outcome push_new_files(struct pusher *pusher, struct wm_watch *watch)
{
	wm_vec_each(file, &watch->files) {
		if (file->done || wm_is_being_written(file->path))
			continue;
		if (file->missed)
			cli_say("warning: %s file%s before %s came and went unpushed; keep more "
				"with --switch-max-files",
				wm_count_text(file->missed).text, wm_plural(file->missed),
				file->path);
		if (push_file(pusher, file->path) == BROKEN)
			return BROKEN;
		file->done = true;
	}
	return PUSHED;
}

/* Ends only in failure. A signal may end the process at any moment, at no loss. */
static int follow(struct pusher *pusher, const char *directory)
{
	WM_CLEANUP(wm_watch_free) struct wm_watch watch = { directory };
	struct wm_error err = {};
	int rc = wm_watch_scan(&watch, &err);

	/*
	 * The first file may be hours away, and a wrong password should not take that long to show.
	 */
	if (rc == 0)
		rc = wm_schema_check(pusher->server, &err);
	if (rc < 0 && rc != -EAGAIN)
		return cli_fail(&err, rc);
	cli_say("watching %s%s%s", directory, rc < 0 ? "; for now, " : "", err.message);
	do {
		if (push_new_files(pusher, &watch) == BROKEN)
			return CLI_FAILED;
		pause_for(SCAN_INTERVAL);
		err = (struct wm_error){};
	} while ((rc = wm_watch_scan(&watch, &err)) == 0);
	return cli_fail(&err, rc);
}

int cli_fleet_push(struct wm_server *server, const struct cli_push_options *options,
		   const wm_word_vec *labels, char **paths)
{
	uint64_t usual = options->watch ? UINT64_MAX : DEFAULT_RETRY_FOR;
	struct pusher pusher = { server, labels, options->retry_for ?: usual, wm_now(),
				 options->watch != NULL };
	enum outcome worst = PUSHED;

	if (options->watch)
		return follow(&pusher, options->watch);
	if (!*paths)
		worst = push_file(&pusher, "perf.data");
	for (; *paths && worst != BROKEN; paths++) {
		enum outcome outcome = push_file(&pusher, *paths);

		worst = WM_MAX(worst, outcome);
	}
	return worst == PUSHED ? CLI_DONE : CLI_FAILED;
}
