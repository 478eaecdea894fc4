#include "record/recorder.h"

#include <poll.h>
#include <sys/eventfd.h>
#include <sys/stat.h>

#include "base/units.h"
#include "record/drain.h"
#include "record/output.h"

#define IDLE_WAKE (100 * WM_MS)

struct wm_recorder {
	const struct wm_record_options *options;
	struct wm_command command;
	struct wm_sampler sampler;
	struct wm_signpost_feed signposts;
	struct wm_output output;
	struct wm_drain *drain;
	struct wm_order order;
	struct wm_scribe scribe;
	int stop_fd;
	uint64_t deadline;
	uint64_t lost_reported; /* by the kernel's own LOST records */
};

int wm_recorder_create(const struct wm_record_options *options, struct wm_recorder **created,
		       struct wm_error *err)
{
	struct wm_recorder *recorder = calloc(1, sizeof(*recorder));

	if (!recorder)
		return -ENOMEM;
	recorder->options = options;
	recorder->output.fd = -1;
	recorder->command = WM_NO_COMMAND;
	recorder->stop_fd = eventfd(0, EFD_CLOEXEC);

	int rc = recorder->stop_fd < 0 ? wm_fail_errno(err, "cannot start")
				       : wm_command_prepare(&recorder->command, options->argv,
							    options->user, err);

	if (rc < 0)
		wm_recorder_free(recorder);
	else
		*created = recorder;
	return rc;
}

void wm_recorder_free(struct wm_recorder *recorder)
{
	if (!recorder)
		return;
	wm_drain_free(recorder->drain);
	wm_signpost_feed_close(&recorder->signposts);
	wm_order_free(&recorder->order);
	wm_scribe_free(&recorder->scribe);
	wm_sampler_close(&recorder->sampler);
	wm_output_close(&recorder->output);
	wm_command_free(&recorder->command);
	wm_close_at(&recorder->stop_fd);
	free(recorder);
}

static int fail_to_write(const struct wm_recorder *recorder, int rc, struct wm_error *err)
{
	return wm_error_prefix(err, rc, "cannot write %s", recorder->options->output);
}

static int open_output(struct wm_recorder *recorder, struct wm_error *err)
{
	const struct wm_command *command = &recorder->command;
	struct wm_output *output = &recorder->output;
	int rc = wm_output_create(output, recorder->options->output, err);

	if (rc < 0)
		return rc;
	/* The user who runs the command is the one who will read the recording. */
	if (output->temporary && command->user != (uid_t)-1 &&
	    fchown(output->fd, command->user, command->group) < 0)
		wm_warn(recorder->options->lookup.search.warnings, "%s stays root's: %s",
			output->path, strerror(errno));
	rc = wm_scribe_begin(&recorder->scribe, output->fd, &recorder->sampler.events,
			     recorder->options);
	return rc < 0 ? fail_to_write(recorder, rc, err) : 0;
}

int wm_recorder_start(struct wm_recorder *recorder, struct wm_error *err)
{
	const struct wm_record_options *options = recorder->options;
	struct wm_error problem = {};
	int rc;

	if ((rc = wm_sampler_open(&recorder->sampler, options, recorder->command.pid, err)) < 0)
		return rc;
	if (!options->no_signposts)
		wm_signpost_feed_open(&recorder->signposts, &recorder->sampler.events,
				      options->lookup.search.warnings);
	wm_signpost_feed_attach(&recorder->signposts, recorder->command.pid);
	if ((rc = open_output(recorder, err)) < 0)
		return rc;
	rc = wm_drain_start(&recorder->sampler, &recorder->signposts, &recorder->drain);
	if (rc < 0)
		return wm_error_prefix(err, rc, "cannot start a thread");
	rc = wm_command_start(&recorder->command, err);
	if (rc < 0)
		return rc;
	if (!options->duration ||
	    __builtin_add_overflow(wm_now(), options->duration, &recorder->deadline))
		recorder->deadline = UINT64_MAX;
	rc = wm_output_publish(&recorder->output, &problem);
	if (rc < 0)
		wm_warn(options->lookup.search.warnings, "%s", wm_error_text(&problem, rc));
	return 0;
}

static int write_record(struct wm_recorder *recorder, const struct wm_queued *queued)
{
	const struct wm_layout *layout =
		&recorder->sampler.events.events.items[queued->event].layout;
	struct wm_record record;

	if (!wm_record_decode(layout, queued->data, &record))
		return wm_scribe_take_lost(&recorder->scribe, 1);
	if (record.header.type == WM_RECORD_LOST)
		recorder->lost_reported += record.lost.count;
	return wm_is_kernel_record(record.header.type)
		       ? wm_scribe_take(&recorder->scribe, queued->event, &record)
		       : 0;
}

static int write_round(struct wm_recorder *recorder)
{
	struct wm_scribe *scribe = &recorder->scribe;
	struct wm_drained drained;
	int rc = wm_drain_take(recorder->drain, &recorder->order, &drained);

	if (rc == 0)
		rc = wm_order_release(&recorder->order, drained.settled, 0)
			     ? wm_scribe_begin_round(scribe)
			     : -ENOMEM;
	for (const struct wm_queued *queued; rc == 0 && (queued = wm_order_pop(&recorder->order));)
		rc = write_record(recorder, queued);
	wm_order_discard(&recorder->order);
	if (rc == 0)
		rc = wm_scribe_take_lost(scribe, drained.dropped);
	return rc < 0 ? rc : wm_scribe_end_round(scribe);
}

/* Returns whether to go on. */
static bool wait_for_records(struct wm_recorder *recorder)
{
	enum { RECORDS, STOP, COMMAND };
	struct pollfd waits[] = {
		[RECORDS] = { wm_drain_fd(recorder->drain), POLLIN },
		[STOP] = { recorder->stop_fd, POLLIN },
		[COMMAND] = { recorder->command.pidfd, POLLIN },
	};
	uint64_t now = wm_now();

	if (now >= recorder->deadline)
		return false;
	ppoll(waits, WM_COUNT(waits),
	      &(struct timespec){ .tv_nsec = (long)WM_MIN(recorder->deadline - now, IDLE_WAKE) },
	      NULL);
	if ((waits[COMMAND].revents || waits[COMMAND].fd < 0) &&
	    wm_command_wait(&recorder->command, 0))
		return false;
	return !waits[STOP].revents;
}

int wm_recorder_run(struct wm_recorder *recorder, struct wm_error *err)
{
	int rc = 0;

	while (rc == 0 && wait_for_records(recorder))
		rc = write_round(recorder);
	wm_sampler_stop(&recorder->sampler);
	wm_drain_stop(recorder->drain);
	if (rc == 0)
		rc = write_round(recorder);

	/* The kernel reports a loss only with its next record, which may never have come. */
	uint64_t lost = wm_sampler_lost(&recorder->sampler);

	if (rc == 0 && lost > recorder->lost_reported)
		rc = wm_scribe_take_lost(&recorder->scribe, lost - recorder->lost_reported);
	if (rc == 0)
		rc = wm_writer_flush(&recorder->scribe.writer);
	return rc < 0 ? fail_to_write(recorder, rc, err) : 0;
}

void wm_recorder_ask_to_stop(struct wm_recorder *recorder)
{
	int saved = errno;

	eventfd_write(recorder->stop_fd, 1);
	errno = saved;
}

static uint64_t nanoseconds(struct timeval time)
{
	return (uint64_t)time.tv_sec * WM_SECOND + (uint64_t)time.tv_usec * WM_US;
}

int wm_recorder_finish(struct wm_recorder *recorder, struct wm_record_summary *summary,
		       struct wm_error *err)
{
	const struct rusage *usage = &recorder->command.usage;
	struct wm_cpu_time cpu_time = { nanoseconds(usage->ru_utime),
					nanoseconds(usage->ru_stime) };
	int rc = wm_scribe_finish(&recorder->scribe, cpu_time);
	struct stat status = {};

	fstat(recorder->output.fd, &status);
	*summary = (struct wm_record_summary){
		.counts = recorder->scribe.counts,
		.signposts = recorder->signposts.totals.signposts,
		.cpu_time = cpu_time,
		.event = recorder->scribe.header.events.items[0].name,
		.kernel_hidden = recorder->sampler.opener.kernel_denied,
		.rings_limited = recorder->sampler.rings_limited,
		.file_size = (uint64_t)status.st_size,
	};
	return rc < 0 ? fail_to_write(recorder, rc, err) : 0;
}

struct wm_command *wm_recorder_command(struct wm_recorder *recorder)
{
	return &recorder->command;
}
