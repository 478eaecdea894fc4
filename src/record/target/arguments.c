#include "record/target/arguments.h"

#include <fcntl.h>
#include <stdio.h>

#include "base/os/clock.h"
#include "base/os/file.h"
#include "perfdata/payload/payload.h"
#include "record/drain/drain.h"
#include "record/synthesize.h"

/* An exec is reported before its arguments are in place, so an empty list is tried again. */
enum { LONGEST_ARGUMENTS = 4096, MOST_TRIES = 3, MOST_IN_A_PASS = 256 };

struct arguments_source {
	const struct wm_event *event;
	WM_VEC(struct unread {
		int32_t pid;
		uint32_t tries;
	}) unread;
};

static void watch(void *state, const struct wm_layout *layout, const uint8_t *bytes)
{
	struct arguments_source *source = state;
	struct wm_record record;

	if (wm_is_exec(wm_header_at(bytes)) && wm_record_decode(layout, bytes, &record))
		wm_vec_push(&source->unread, (struct unread){ record.comm.pid });
}

/* False if it is worth another try. */
static bool read_arguments(const struct arguments_source *source, struct wm_drain *drain,
			   int32_t pid)
{
	WM_AUTO_OUT struct wm_out payload = WM_OUT_MEMORY;
	WM_AUTO_OUT struct wm_out bytes = WM_OUT_MEMORY;
	char path[32], text[LONGEST_ARGUMENTS];

	snprintf(path, sizeof(path), "/proc/%d/cmdline", pid);

	/* Should the process exec again meanwhile, that must come after this. */
	struct wm_record record =
		wm_synthesize(WM_RECORD_SAMPLE, WM_MODE_USER, pid, pid, wm_record_time());
	WM_AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
	ssize_t size = fd < 0 ? -1 : read(fd, text, sizeof(text));

	while (size > 0 && !text[size - 1])
		size--;
	if (size <= 0)
		return size < 0;
	wm_payload_begin(&payload, WM_PAYLOAD_ARGUMENTS, WM_ARGUMENTS_VERSION);
	for (ssize_t i = 0; i < size; i++)
		wm_out_char(&payload, (char)(text[i] ?: ' '));
	wm_out_char(&payload, 0);
	record.sample.id = source->event->ids.items[0];
	record.sample.raw = wm_payload_end(&payload);
	if (!payload.error && wm_record_encode(&source->event->layout, &record, &bytes) == 0)
		wm_drain_add(drain, wm_out_contents(&bytes));
	return true;
}

static uint64_t read_all(void *state, struct wm_drain *drain, enum wm_pass pass)
{
	struct arguments_source *source = state;
	size_t left = MOST_IN_A_PASS;

	(void)pass;
	wm_vec_keep(process, &source->unread,
		    !left || (left--, !read_arguments(source, drain, process->pid) &&
					      ++process->tries < MOST_TRIES));
	return UINT64_MAX;
}

static void close_source(void *state)
{
	wm_vec_free(&((struct arguments_source *)state)->unread);
	free(state);
}

int wm_arguments_source_add(struct wm_record_context *context)
{
	static const struct wm_source_ops ops = { read_all, watch, .close = close_source };
	uint32_t event = wm_context_find(context, WM_ROLE_PAYLOADS);
	WM_AUTO_VEC wm_u64_vec running = {};

	if (event == WM_NONE || !wm_wants_waits(context->options) || context->options->bare_waits)
		return 0;

	struct arguments_source *source = calloc(1, sizeof(*source));

	if (!source || !wm_vec_push(&context->sources,
				    (struct wm_source){ &ops, source, WM_INSPECTING_THREAD })) {
		free(source);
		return -ENOMEM;
	}
	source->event = &context->events.events.items[event];
	if (wm_target_list_running(context->target, &running) == -ENOMEM)
		return -ENOMEM;
	wm_vec_each(pid, &running)
		if (!wm_vec_push(&source->unread, (struct unread){ (int32_t)*pid }))
			return -ENOMEM;
	return 0;
}
