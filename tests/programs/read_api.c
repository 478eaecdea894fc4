/*
 * Prints a recording through libwaymark; valid as C99 and as C++. A sample is a folded stack, and
 * another record is "#TYPE". Usage: read_api FILE FLAGS [SPAN SLOWER_THAN_NS]
 */
#include <inttypes.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <waymark/recording.h>

static void print_stack(const struct wm_recording_frame *frame)
{
	if (!frame)
		return;
	print_stack(frame->caller);
	printf(";%s%s", frame->function, frame->in_kernel ? "_[k]" : "");
	if (frame->file)
		printf("@%s:%u%s", frame->file, frame->line, frame->inlined ? ":inlined" : "");
}

static void print_item(const struct wm_recording_item *item)
{
	struct perf_event_header header;

	memcpy(&header, item->bytes, sizeof(header));
	if (header.type != item->type || header.size > item->size)
		abort();
	if (item->type != PERF_RECORD_SAMPLE) {
		printf("#%u\n", item->type);
		return;
	}
	if (!(item->attr->sample_type & PERF_SAMPLE_TID) || item->tid <= 0 || !item->event)
		abort();
	printf("%s", item->comm);
	print_stack(item->stack);
	printf(" %" PRIu64 "\n", item->period);
}

int main(int count, char **words)
{
	struct wm_recording_options options;
	const struct wm_recording_item *item;
	struct wm_recording *recording;
	struct wm_error err;

	memset(&options, 0, sizeof(options));
	options.size = sizeof(options);
	options.flags = strtoull(words[2], NULL, 0);
	if (count > 4) {
		options.span = words[3];
		options.slower_than_ns = strtoull(words[4], NULL, 0);
	}

	int rc = wm_recording_open(words[1], &options, &recording, &err);

	if (count > 4)
		words[3][0] = '?'; /* the library has its own copy */
	while (rc >= 0 && (rc = wm_recording_next(recording, &item, &err)) > 0)
		print_item(item);
	if (rc < 0)
		fprintf(stderr, "error %d: %s\n", -rc, err.message);
	if (recording && wm_recording_next(recording, &item, NULL) != rc)
		abort();
	for (size_t i = 0; recording && wm_recording_warning(recording, i); i++)
		fprintf(stderr, "warning: %s\n", wm_recording_warning(recording, i));
	wm_recording_close(recording);
	return rc < 0;
}
