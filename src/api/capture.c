#include <waymark/capture.h>

#include <inttypes.h>
#include <semaphore.h>

#include "api/support.h"
#include "base/os/thread.h"
#include "record/recorder.h"

#define KNOWN_FLAGS                                                                  \
	(WM_CAPTURE_NO_SIGNPOSTS | WM_CAPTURE_NO_WAITS | WM_CAPTURE_FRAME_POINTERS | \
	 WM_CAPTURE_COMPRESS)

struct wm_capture {
	pid_t owner;
	pid_t target;
	struct wm_recorder *recorder;
	pthread_t thread;
	bool has_thread;
	sem_t begun;
	int start_status; /* these three are the thread's, until it posts begun or is joined */
	int status;
	struct wm_error error;

	/* The recorder's options, and what they point to. */
	struct wm_record_options options;
	struct wm_arena strings;
	struct wm_warnings warnings;
};

static int check(const char *path, const struct wm_capture_options *options, struct wm_error *err)
{
	if (strcmp(path, "-") == 0)
		return wm_fail(err, EINVAL, "a capture goes to a file, not to standard output");
	if (options->command && options->pid)
		return wm_fail(err, EINVAL, "command and pid both name the target; set one");
	if (options->command && !options->command[0])
		return wm_fail(err, EINVAL, "the command is empty");
	if (options->pid < 0 || options->pid > INT32_MAX)
		return wm_fail(err, ESRCH, "there is no process %" PRId64, options->pid);
	if (options->frequency_hz && options->period)
		return wm_fail(err, EINVAL, "frequency_hz and period both set the rate; set one");
	return wm_api_check_flags(options->flags, KNOWN_FLAGS, err);
}

static int translate(struct wm_capture *capture, const char *path,
		     const struct wm_capture_options *theirs, struct wm_error *err)
{
	struct wm_record_options *ours = &capture->options;

	if (!wm_api_keep(&capture->strings, &path))
		return -ENOMEM;
	*ours = (struct wm_record_options){
		.argv = theirs->command, /* not used once the command has begun */
		.duration = theirs->duration_ns,
		.frequency = theirs->frequency_hz,
		.period = theirs->period,
		.call_graph = theirs->flags & WM_CAPTURE_FRAME_POINTERS ? WM_CALL_GRAPH_FP
									: WM_CALL_GRAPH_DEFAULT,
		.no_signposts = theirs->flags & WM_CAPTURE_NO_SIGNPOSTS,
		.no_waits = theirs->flags & WM_CAPTURE_NO_WAITS,
		.output.path = path,
		.output.writer.compression_level = theirs->flags & WM_CAPTURE_COMPRESS ? 1 : 0,
		.lookup.search.warnings = &capture->warnings,
	};
	if (!theirs->command) {
		capture->target = theirs->pid ? (pid_t)theirs->pid : capture->owner;
		if (!wm_vec_push(&ours->target.pids, (uint64_t)capture->target))
			return -ENOMEM;
	}
	return theirs->events ? wm_events_parse(theirs->events, &ours->events, err) : 0;
}

/* Events skip the thread that opens them, so neither this one nor those it starts are recorded. */
static void *record(void *argument)
{
	struct wm_capture *capture = argument;
	struct wm_record_summary summary;
	int rc = capture->start_status = wm_recorder_start(capture->recorder, &capture->error);

	sem_post(&capture->begun);
	if (rc == 0)
		rc = wm_recorder_run(capture->recorder, &capture->error);
	if (rc == 0)
		rc = wm_recorder_finish(capture->recorder, &summary, &capture->error);
	capture->status = rc;
	return NULL;
}

static void join(struct wm_capture *capture)
{
	if (capture->has_thread)
		pthread_join(capture->thread, NULL);
	capture->has_thread = false;
}

static int start(struct wm_capture *capture, const char *path,
		 const struct wm_capture_options *theirs)
{
	struct wm_error *err = &capture->error;
	struct wm_capture_options options;
	int rc;

	/* The command is forked from the caller's thread, whose signal mask it should have. */
	if ((rc = wm_options_import(&options, sizeof(options), theirs, err)) < 0 ||
	    (rc = check(path, &options, err)) < 0 ||
	    (rc = translate(capture, path, &options, err)) < 0 ||
	    (rc = wm_recorder_create(&capture->options, &capture->recorder, err)) < 0)
		return rc;
	if (options.command)
		capture->target = wm_recorder_command(capture->recorder)->pid;
	if ((rc = wm_thread_start(&capture->thread, "wm-capture", record, capture)) < 0)
		return wm_error_prefix(err, rc, "cannot start a thread");
	capture->has_thread = true;
	TEMP_FAILURE_RETRY(sem_wait(&capture->begun));
	return capture->start_status;
}

int wm_capture_start(const char *path, const struct wm_capture_options *options,
		     struct wm_capture **started, struct wm_error *err)
{
	struct wm_capture *capture = calloc(1, sizeof(*capture));

	*started = NULL;
	if (!capture)
		return wm_error_export(err, &(struct wm_error){}, -ENOMEM);
	capture->owner = getpid();
	sem_init(&capture->begun, 0, 0);

	int rc = wm_error_export(err, &capture->error, start(capture, path, options));

	if (rc < 0)
		wm_capture_close(capture);
	else
		*started = capture;
	return rc;
}

/* A forked child has the handle, and shares its descriptors, but lacks its threads. */
static bool is_inherited(const struct wm_capture *capture)
{
	return capture->owner != getpid();
}

void wm_capture_stop(struct wm_capture *capture)
{
	if (!is_inherited(capture))
		wm_recorder_ask_to_stop(capture->recorder);
}

int wm_capture_finish(struct wm_capture *capture, struct wm_error *err)
{
	if (is_inherited(capture))
		return wm_error_export(
			err, &(struct wm_error){ "the capture is the parent process's" }, -EPERM);
	if (capture->target == capture->owner)
		wm_capture_stop(capture);
	join(capture);
	return wm_error_export(err, &capture->error, capture->status);
}

int32_t wm_capture_pid(const struct wm_capture *capture)
{
	return capture->target;
}

int wm_capture_exit_status(const struct wm_capture *capture)
{
	const struct wm_command *command = wm_recorder_command(capture->recorder);

	return !capture->has_thread && command->pid && command->ended ? command->status : -1;
}

const char *wm_capture_warning(const struct wm_capture *capture, size_t index)
{
	return capture->has_thread ? NULL : wm_api_warning(&capture->warnings, index);
}

void wm_capture_close(struct wm_capture *capture)
{
	if (!capture || is_inherited(capture))
		return;
	if (capture->has_thread)
		wm_capture_stop(capture);
	join(capture);
	wm_recorder_free(capture->recorder);
	wm_vec_free(&capture->options.events);
	wm_vec_free(&capture->options.target.pids);
	wm_arena_free(&capture->strings);
	wm_warnings_free(&capture->warnings);
	sem_destroy(&capture->begun);
	free(capture);
}
