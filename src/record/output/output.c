#include "record/output/output.h"

#include "base/os/clock.h"
#include "record/convert/gc.h"
#include "record/output/finalize.h"

/* What a killed recorder loses at most. */
#define FLUSH_INTERVAL (200 * WM_MS)
#define FLUSH_SIZE WM_MIB(1)
/* Each segment of a window costs a description of all processes. */
#define SHORTEST_SEGMENT (100 * WM_MS)
/* A long recording must not sit on debug information that it has no more use for. */
#define CACHE_LIFETIME (600 * WM_SECOND)
#define LARGEST_CACHE WM_MIB(2048)

enum { SEGMENTS_PER_WINDOW = 4, SEGMENTS_PER_FULL_WINDOW = 16, MAX_FINISHERS = 4 };

static struct wm_warnings *warnings_of(const struct wm_output *output)
{
	return output->converter->context->warnings;
}

static int explain(const struct wm_output *output, int rc, struct wm_error *err)
{
	return rc < 0 ? wm_error_prefix(err, rc, "cannot write %s",
					output->options->writer.pipe ? "to the pipe"
								     : output->options->path)
		      : 0;
}

static int begin_writing(struct wm_output *output, int fd, struct wm_error *err)
{
	return explain(output,
		       wm_writer_begin_with(&output->writer, fd, &output->converter->header,
					    output->options->writer),
		       err);
}

static int begin_numbered_file(struct wm_output *output, struct wm_error *err)
{
	output->numbered_fd = wm_rotation_create(&output->rotation, err);
	return output->numbered_fd < 0 ? output->numbered_fd
				       : begin_writing(output, output->numbered_fd, err);
}

int wm_output_open(struct wm_output *output, struct wm_converter *converter,
		   struct wm_record_queue *record_queue, struct wm_owner owner,
		   struct wm_error *err)
{
	const struct wm_output_options *options = &converter->context->options->output;
	int rc;

	*output = (struct wm_output){ options,           converter,
				      record_queue,      .file = WM_NO_OUTPUT_FILE,
				      .numbered_fd = -1, .segment_end = UINT64_MAX };
	converter->tracker.symbolizer.search.section_cache = &output->section_cache;
	if (options->writer.pipe)
		return begin_writing(output, options->pipe_fd, err);
	if (options->flight || options->rotate) {
		rc = wm_rotation_init(&output->rotation, options, owner, warnings_of(output), err);
		if (rc == 0 && options->flight)
			return wm_window_extend(&output->window, 0) ? 0 : -ENOMEM;
		return rc < 0 ? rc : begin_numbered_file(output, err);
	}
	rc = wm_output_file_create(&output->file, options->path, owner, warnings_of(output), err);
	return rc < 0 ? rc : begin_writing(output, output->file.fd, err);
}

static void schedule_segment(struct wm_output *output, uint64_t begin)
{
	const struct wm_output_options *options = output->options;
	uint64_t length = options->flight
				  ? WM_MAX(options->flight / SEGMENTS_PER_WINDOW, SHORTEST_SEGMENT)
				  : options->rotate_time;

	output->segment_end = length ? begin + length : UINT64_MAX;
	output->added = 0;
}

void wm_output_publish(struct wm_output *output, uint64_t time)
{
	wm_output_file_publish(&output->file);
	output->published = true;
	schedule_segment(output, time);
}

static void end_writing(struct wm_output *output)
{
	wm_writer_free(&output->writer);
	wm_close_at(&output->numbered_fd);
}

void wm_output_close(struct wm_output *output)
{
	if (output->numbered_fd >= 0 && !output->published)
		wm_rotation_discard(&output->rotation);
	end_writing(output);
	wm_window_free(&output->window);
	wm_section_cache_close(&output->section_cache);
	wm_rotation_free(&output->rotation);
	wm_output_file_close(&output->file);
}

static int take_records(struct wm_output *output)
{
	struct wm_out *records = &output->converter->records, *kept = &output->writer.out;

	if (output->options->flight) {
		struct wm_window_segment *segment = wm_vec_last(&output->window.segments);

		kept = &segment->records;
		wm_out_bytes(kept, records->data, records->size);
		segment->start_time = output->converter->header.start_time;
	} else if (records->size) {
		wm_writer_add_bytes(&output->writer, wm_out_contents(records));
	}
	output->added += records->size;
	records->size = 0;
	return records->error ? records->error : kept->error;
}

int wm_output_store(struct wm_output *output, struct wm_error *err)
{
	uint64_t now = wm_record_time();
	int rc = take_records(output);

	if (now - output->cache_used_at > CACHE_LIFETIME)
		wm_section_cache_close(&output->section_cache);
	if (rc == 0 && !output->options->flight &&
	    (now - output->flushed_at >= FLUSH_INTERVAL || output->writer.out.size >= FLUSH_SIZE)) {
		output->flushed_at = now;
		rc = wm_writer_end_round(&output->writer);
	}
	return rc < 0 ? explain(output, rc, err) : wm_rotation_reap(&output->rotation, false, err);
}

bool wm_output_is_busy(const struct wm_output *output)
{
	return output->rotation.finishers.count >= (output->options->flight ? 1 : MAX_FINISHERS);
}

bool wm_output_segment_is_over(const struct wm_output *output, uint64_t time)
{
	const struct wm_output_options *options = output->options;
	uint64_t most = options->flight ? WM_MAX_WINDOW_SIZE / SEGMENTS_PER_FULL_WINDOW
					: options->rotate_size;
	bool is_due = time >= output->segment_end ||
		      (most && output->added + output->converter->records.size >= most);

	return is_due && (options->flight || !wm_output_is_busy(output));
}

static int finalize(struct wm_output *output, struct wm_cpu_time cpu_time)
{
	if (output->options->writer.pipe)
		return wm_writer_finish(&output->writer, &output->converter->header, NULL);
	return wm_finalize_recording(&output->writer, &output->converter->header,
				     &output->converter->tracker, cpu_time,
				     output->converter->context->why_no_bpf.message);
}

static int complete_numbered_file(void *context)
{
	struct wm_output *output = context;
	int rc = output->options->flight ? wm_window_write(&output->window, &output->writer,
							   &output->converter->header)
					 : 0;

	return rc < 0 ? rc : finalize(output, (struct wm_cpu_time){});
}

static void share_unpacked_sections(struct wm_output *output)
{
	struct wm_section_cache *cache = &output->section_cache;

	if (wm_section_cache_size(cache) > LARGEST_CACHE)
		wm_section_cache_close(cache);
	wm_section_cache_open(cache);
	output->cache_used_at = wm_record_time();
}

static int finish_numbered_file(struct wm_output *output, const char *reason, bool in_background,
				struct wm_error *err)
{
	struct wm_finish finish = { complete_numbered_file, output, reason,
				    in_background ? output->record_queue : NULL };
	int rc = output->options->flight ? begin_numbered_file(output, err) : 0;

	if (in_background)
		share_unpacked_sections(output);
	/* A thread that writes behind would be missing from the forked copy. */
	if (rc == 0)
		rc = explain(output, wm_writer_settle(&output->writer), err);
	if (rc == 0)
		rc = wm_rotation_finish(&output->rotation, finish, err);
	end_writing(output);
	return rc;
}

static int next_file(struct wm_output *output, uint64_t time, const char *reason,
		     struct wm_error *err)
{
	int rc;

	if ((rc = finish_numbered_file(output, reason, true, err)) < 0 ||
	    (rc = begin_numbered_file(output, err)) < 0 ||
	    (rc = wm_converter_begin_segment(output->converter, &output->writer.out)) < 0)
		return rc;
	return wm_forget_before(output->converter, time);
}

static int next_in_window(struct wm_output *output, uint64_t time, uint64_t keep_since)
{
	struct wm_window_segment *segment = wm_window_extend(&output->window, time);
	int rc = segment ? wm_converter_begin_segment(output->converter, &segment->prologue)
			 : -ENOMEM;

	wm_window_trim(&output->window, keep_since);
	return rc < 0 ? rc
		      : wm_forget_before(output->converter, output->window.segments.items[0].begin);
}

int wm_output_next_segment(struct wm_output *output, uint64_t time, uint64_t keep_since,
			   const char *reason, struct wm_error *err)
{
	int rc = explain(output,
			 wm_converter_end_segment(output->converter, time) ?: take_records(output),
			 err);
	uint64_t begin = output->converter->latest;

	schedule_segment(output, begin);
	if (rc < 0)
		return rc;
	return output->options->flight ? next_in_window(output, begin, keep_since)
				       : next_file(output, begin, reason, err);
}

int wm_output_snapshot(struct wm_output *output, uint64_t since, const char *reason,
		       struct wm_error *err)
{
	int rc = take_records(output);

	wm_window_trim(&output->window, since);
	return rc < 0 ? rc : finish_numbered_file(output, reason, true, err);
}

int wm_output_finish(struct wm_output *output, struct wm_cpu_time cpu_time, const char *reason,
		     struct wm_error *err)
{
	int rc = take_records(output);

	if (output->window.was_full)
		wm_warn(warnings_of(output),
			"at times the flight window was shorter than asked: it holds at most %s",
			wm_size_text(WM_MAX_WINDOW_SIZE).text);
	if (rc == 0)
		rc = wm_converter_refresh(output->converter);
	if (rc == 0 && output->rotation.options)
		return finish_numbered_file(output, reason, false, err);
	return explain(output, rc < 0 ? rc : finalize(output, cpu_time), err)
		       ?: wm_output_file_finish(&output->file, err);
}
