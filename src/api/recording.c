#include <waymark/recording.h>

#include "api/frames.h"
#include "api/support.h"

#define KNOWN_FLAGS                                                               \
	(WM_RECORDING_ALL_RECORDS | WM_RECORDING_NO_INLINE | WM_RECORDING_LINES | \
	 WM_RECORDING_FULL_NAMES | WM_RECORDING_ALL_TIME)

struct wm_recording {
	struct wm_profile *profile;
	struct wm_api_frames frames;
	struct wm_recording_item item;
	struct wm_out record; /* the item's bytes, if it came out of a batch */
	int status;           /* of the last read: 1 while there may be more */
	struct wm_error error;

	/* What the profile's options point to. */
	struct wm_arena strings;
	struct wm_warnings warnings;
	bool debuginfod_down;
};

static struct wm_profile_options translate(struct wm_recording *recording,
					   const struct wm_recording_options *options)
{
	return (struct wm_profile_options){
		.reader.warnings = &recording->warnings,
		.lookup.search = {
			.symfs = options->symfs,
			.build_id_cache = options->build_id_cache,
			.debuginfod_urls = options->debuginfod_urls,
			.warnings = &recording->warnings,
			.debuginfod_down = &recording->debuginfod_down,
		},
		.lookup.kallsyms_path = options->kallsyms,
		.names = {
			.inlines = !(options->flags & WM_RECORDING_NO_INLINE),
			.lines = options->flags & WM_RECORDING_LINES,
			.style = options->flags & WM_RECORDING_FULL_NAMES ? WM_NAME_FULL : WM_NAME_SHORT,
		},
		.as_recorded = !(options->flags & WM_RECORDING_ALL_TIME),
		.filter = { .span = options->span, .slower_than = options->slower_than_ns },
		.all_records = options->flags & WM_RECORDING_ALL_RECORDS,
	};
}

static int open_profile(struct wm_recording *recording, const char *path,
			const struct wm_recording_options *theirs, struct wm_error *err)
{
	struct wm_recording_options options;
	const char **strings[] = { &options.span, &options.symfs, &options.kallsyms,
				   &options.build_id_cache, &options.debuginfod_urls };
	int rc = wm_options_import(&options, sizeof(options), theirs, err);

	if (rc < 0 || (rc = wm_api_check_flags(options.flags, KNOWN_FLAGS, err)) < 0)
		return rc;
	for (size_t i = 0; i < WM_COUNT(strings); i++)
		if (!wm_api_keep(&recording->strings, strings[i]))
			return -ENOMEM;

	struct wm_profile_options translated = translate(recording, &options);

	return wm_profile_open(path, &translated, &recording->profile, err);
}

int wm_recording_open(const char *path, const struct wm_recording_options *options,
		      struct wm_recording **opened, struct wm_error *err)
{
	struct wm_recording *recording = calloc(1, sizeof(*recording));
	struct wm_error problem = {};

	if (recording)
		recording->record = WM_OUT_MEMORY;

	int rc = recording ? open_profile(recording, path, options, &problem) : -ENOMEM;

	if (rc < 0)
		wm_recording_close(wm_take(recording));
	else
		recording->status = 1;
	*opened = recording;
	return wm_error_export(err, &problem, rc);
}

void wm_recording_close(struct wm_recording *recording)
{
	if (!recording)
		return;
	wm_profile_close(recording->profile);
	wm_api_frames_free(&recording->frames);
	wm_out_free(&recording->record);
	wm_arena_free(&recording->strings);
	wm_warnings_free(&recording->warnings);
	free(recording);
}

static int encode_item(struct wm_recording *recording, const struct wm_layout *layout,
		       const struct wm_record *record)
{
	struct wm_out *bytes = &recording->record;

	bytes->size = 0;

	int rc = wm_record_encode(layout, record, bytes);

	recording->item.bytes = bytes->data;
	recording->item.size = bytes->size;
	return rc ?: 1;
}

static int read_item(struct wm_recording *recording)
{
	struct wm_profile *profile = recording->profile;
	struct wm_recording_item *item = &recording->item;
	const struct wm_item *from;
	int rc = wm_profile_next(profile, &from, &recording->error);

	if (rc <= 0)
		return rc;

	const struct wm_record *record = &from->entry.record;

	*item = (struct wm_recording_item){
		.type = record->header.type,
		.pid = -1,
		.tid = -1,
		.cpu = -1,
		.bytes = from->entry.bytes.data,
		.size = from->entry.bytes.size,
	};
	if (!wm_is_kernel_record(item->type))
		return 1;

	const struct wm_event *event = &wm_profile_header(profile)->events.items[from->event];

	item->pid = record->sample.pid;
	item->tid = record->sample.tid;
	item->cpu = record->sample.cpu;
	item->time_ns = record->sample.time;
	item->comm = from->thread ? from->thread->name : NULL;
	item->event = event->name;
	item->attr = (const struct perf_event_attr *)&wm_profile_header(profile)
			     ->events.items[from->entry.event]
			     .attr;
	if (!from->is_sample)
		return item->size ? 1 : encode_item(recording, &event->layout, record);
	item->period = from->weight;
	item->samples = wm_profile_weight(profile, from).samples;
	item->stack = wm_api_frames_of(&recording->frames, profile, from->stack);
	return item->stack ? 1 : -ENOMEM;
}

int wm_recording_next(struct wm_recording *recording, const struct wm_recording_item **item,
		      struct wm_error *err)
{
	if (recording->status > 0)
		recording->status = read_item(recording);
	*item = recording->status > 0 ? &recording->item : NULL;
	return wm_error_export(err, &recording->error, recording->status);
}

uint64_t wm_recording_lost(const struct wm_recording *recording)
{
	return wm_reader_totals(wm_profile_reader(recording->profile))->lost;
}

const char *wm_recording_warning(const struct wm_recording *recording, size_t index)
{
	return wm_api_warning(&recording->warnings, index);
}
