#include "record/output/output.h"

#include "base/os/clock.h"
#include "record/convert/gc.h"
#include "record/output/finalize.h"

/* What a killed recorder loses at most. */
#define FLUSH_INTERVAL (200 * WM_MS)
#define FLUSH_SIZE WM_MIB(1)
/* Each stretch of a window costs a description of all processes. */
#define SHORTEST_STRETCH (100 * WM_MS)

enum { STRETCHES_PER_WINDOW = 4, STRETCHES_PER_FULL_WINDOW = 16, MAX_FINISHERS = 4 };

static struct wm_warnings *warnings_of(const struct wm_archive *archive)
{
	return archive->scribe->sampler->options->lookup.search.warnings;
}

static int explain(const struct wm_archive *archive, int rc, struct wm_error *err)
{
	return rc < 0 ? wm_error_prefix(err, rc, "cannot write %s",
					archive->options->writer.pipe ? "to the pipe"
								      : archive->options->path)
		      : 0;
}

static int begin_writing(struct wm_archive *archive, int fd, struct wm_error *err)
{
	return explain(archive,
		       wm_writer_begin_with(&archive->writer, fd, &archive->scribe->header,
					    archive->options->writer),
		       err);
}

static int begin_numbered_file(struct wm_archive *archive, struct wm_error *err)
{
	archive->numbered_fd = wm_series_create(&archive->series, err);
	return archive->numbered_fd < 0 ? archive->numbered_fd
					: begin_writing(archive, archive->numbered_fd, err);
}

int wm_archive_open(struct wm_archive *archive, struct wm_scribe *scribe, struct wm_inflow *inflow,
		    struct wm_owner owner, struct wm_error *err)
{
	const struct wm_output_options *options = &scribe->sampler->options->output;
	int rc;

	*archive = (struct wm_archive){ options,
					scribe,
					inflow,
					.output = WM_NO_OUTPUT,
					.numbered_fd = -1,
					.stretch_end = UINT64_MAX };
	if (options->writer.pipe)
		return begin_writing(archive, options->pipe_fd, err);
	if (options->flight || options->rotate) {
		rc = wm_series_init(&archive->series, options, owner, warnings_of(archive), err);
		if (rc == 0 && options->flight)
			return wm_window_extend(&archive->window, 0) ? 0 : -ENOMEM;
		return rc < 0 ? rc : begin_numbered_file(archive, err);
	}
	rc = wm_output_create(&archive->output, options->path, owner, warnings_of(archive), err);
	return rc < 0 ? rc : begin_writing(archive, archive->output.fd, err);
}

static void schedule_stretch(struct wm_archive *archive, uint64_t begin)
{
	const struct wm_output_options *options = archive->options;
	uint64_t length = options->flight
				  ? WM_MAX(options->flight / STRETCHES_PER_WINDOW, SHORTEST_STRETCH)
				  : options->rotate_time;

	archive->stretch_end = length ? begin + length : UINT64_MAX;
	archive->added = 0;
}

void wm_archive_publish(struct wm_archive *archive, uint64_t time)
{
	wm_output_publish(&archive->output);
	archive->published = true;
	schedule_stretch(archive, time);
}

static void end_writing(struct wm_archive *archive)
{
	wm_writer_free(&archive->writer);
	wm_close_at(&archive->numbered_fd);
}

void wm_archive_close(struct wm_archive *archive)
{
	if (archive->numbered_fd >= 0 && !archive->published)
		wm_series_discard(&archive->series);
	end_writing(archive);
	wm_window_free(&archive->window);
	wm_series_free(&archive->series);
	wm_output_close(&archive->output);
}

static int take_records(struct wm_archive *archive)
{
	struct wm_out *records = &archive->scribe->records, *kept = &archive->writer.out;

	if (archive->options->flight) {
		struct wm_window_stretch *stretch = wm_vec_last(&archive->window.stretches);

		kept = &stretch->records;
		wm_out_bytes(kept, records->data, records->size);
		stretch->start_time = archive->scribe->header.start_time;
	} else if (records->size) {
		wm_writer_add_bytes(&archive->writer, wm_out_contents(records));
	}
	archive->added += records->size;
	records->size = 0;
	return records->error ? records->error : kept->error;
}

int wm_archive_store(struct wm_archive *archive, struct wm_error *err)
{
	uint64_t now = wm_record_time();
	int rc = take_records(archive);

	if (rc == 0 && !archive->options->flight &&
	    (now - archive->flushed_at >= FLUSH_INTERVAL ||
	     archive->writer.out.size >= FLUSH_SIZE)) {
		archive->flushed_at = now;
		rc = wm_writer_end_round(&archive->writer);
	}
	return rc < 0 ? explain(archive, rc, err) : wm_series_reap(&archive->series, false, err);
}

bool wm_archive_is_busy(const struct wm_archive *archive)
{
	return archive->series.finishers.count >= (archive->options->flight ? 1 : MAX_FINISHERS);
}

bool wm_archive_stretch_is_over(const struct wm_archive *archive, uint64_t time)
{
	const struct wm_output_options *options = archive->options;
	uint64_t most = options->flight ? WM_MAX_WINDOW_SIZE / STRETCHES_PER_FULL_WINDOW
					: options->rotate_size;
	bool is_due = time >= archive->stretch_end ||
		      (most && archive->added + archive->scribe->records.size >= most);

	return is_due && (options->flight || !wm_archive_is_busy(archive));
}

static int seal(struct wm_archive *archive, struct wm_cpu_time cpu_time)
{
	if (archive->options->writer.pipe)
		return wm_writer_finish(&archive->writer, &archive->scribe->header, NULL);
	return wm_seal_recording(&archive->writer, &archive->scribe->header,
				 &archive->scribe->tracker, cpu_time);
}

static int complete_numbered_file(void *context)
{
	struct wm_archive *archive = context;
	int rc = archive->options->flight ? wm_window_write(&archive->window, &archive->writer,
							    &archive->scribe->header)
					  : 0;

	return rc < 0 ? rc : seal(archive, (struct wm_cpu_time){});
}

static int finish_numbered_file(struct wm_archive *archive, const char *reason, bool in_background,
				struct wm_error *err)
{
	struct wm_finish finish = { complete_numbered_file, archive, reason,
				    in_background ? archive->inflow : NULL };
	int rc = archive->options->flight ? begin_numbered_file(archive, err) : 0;

	/* A thread that writes behind would be missing from the forked copy. */
	if (rc == 0)
		rc = explain(archive, wm_writer_settle(&archive->writer), err);
	if (rc == 0)
		rc = wm_series_finish(&archive->series, finish, err);
	end_writing(archive);
	return rc;
}

static int next_file(struct wm_archive *archive, uint64_t time, const char *reason,
		     struct wm_error *err)
{
	int rc;

	if ((rc = finish_numbered_file(archive, reason, true, err)) < 0 ||
	    (rc = begin_numbered_file(archive, err)) < 0 ||
	    (rc = wm_scribe_begin_stretch(archive->scribe, &archive->writer.out)) < 0)
		return rc;
	return wm_forget_before(archive->scribe, time);
}

static int next_in_window(struct wm_archive *archive, uint64_t time, uint64_t keep_since)
{
	struct wm_window_stretch *stretch = wm_window_extend(&archive->window, time);
	int rc = stretch ? wm_scribe_begin_stretch(archive->scribe, &stretch->prologue) : -ENOMEM;

	wm_window_trim(&archive->window, keep_since);
	return rc < 0 ? rc
		      : wm_forget_before(archive->scribe, archive->window.stretches.items[0].begin);
}

int wm_archive_next_stretch(struct wm_archive *archive, uint64_t time, uint64_t keep_since,
			    const char *reason, struct wm_error *err)
{
	int rc =
		explain(archive,
			wm_scribe_end_stretch(archive->scribe, time) ?: take_records(archive), err);
	uint64_t begin = archive->scribe->latest;

	schedule_stretch(archive, begin);
	if (rc < 0)
		return rc;
	return archive->options->flight ? next_in_window(archive, begin, keep_since)
					: next_file(archive, begin, reason, err);
}

int wm_archive_snapshot(struct wm_archive *archive, uint64_t since, const char *reason,
			struct wm_error *err)
{
	int rc = take_records(archive);

	wm_window_trim(&archive->window, since);
	return rc < 0 ? rc : finish_numbered_file(archive, reason, true, err);
}

int wm_archive_finish(struct wm_archive *archive, struct wm_cpu_time cpu_time, const char *reason,
		      struct wm_error *err)
{
	int rc = take_records(archive);

	if (archive->window.was_full)
		wm_warn(warnings_of(archive),
			"at times the flight window was shorter than asked: it holds at most %s",
			wm_size_text(WM_MAX_WINDOW_SIZE).text);
	if (rc == 0)
		rc = wm_scribe_refresh(archive->scribe);
	if (rc == 0 && archive->series.options)
		return finish_numbered_file(archive, reason, false, err);
	return explain(archive, rc < 0 ? rc : seal(archive, cpu_time), err)
		       ?: wm_output_finish(&archive->output, err);
}
