/*
 * A recording rewritten as waymark would have made it: one plain file in time order and in our byte
 * order, with call chains for stack copies, and with its names embedded.
 */
#include <fcntl.h>

#include "base/os/file.h"
#include "formats/export.h"
#include "perfdata/write/writer.h"
#include "symbols/embed.h"

enum { ROUND_BYTES = 1 << 20, MOST_TICKS_OF_A_GAP = 256 };

struct rewrite {
	struct wm_profile *profile;
	struct wm_reader *survey; /* read to its end first, since a pipe's header grows */
	struct wm_header header;  /* borrows all but its events from the survey's */
	struct wm_writer writer;
	wm_u64_vec chain;
	uint64_t latest; /* of the records so far */
};

static void rewrite_free(struct rewrite *rewrite)
{
	wm_writer_free(&rewrite->writer);
	wm_vec_free(&rewrite->header.events);
	wm_vec_free(&rewrite->chain);
	wm_reader_close(rewrite->survey);
}

void wm_export_perf_prepare(struct wm_profile_options *options)
{
	options->reader.rereadable = true;
	options->all_records = options->unfiltered_records = true;
	options->as_recorded = options->payloads = options->whole_groups = true;
}

/* Three describe how the input was stored; perf cannot rewrite a file with one that it lacks. */
static bool keeps_feature(uint32_t feature)
{
	return feature <= WM_FEATURE_PMU_CAPS && feature != WM_FEATURE_COMPRESSED &&
	       feature != WM_FEATURE_DIR_FORMAT && feature != WM_FEATURE_AUXTRACE;
}

static int make_header(struct rewrite *rewrite, struct wm_error *err)
{
	struct wm_header *header = &rewrite->header;
	struct wm_entry entry;
	int rc = wm_reader_twin(wm_profile_reader(rewrite->profile), &rewrite->survey, err);

	if (rc < 0)
		return rc;
	do
		rc = wm_reader_next(rewrite->survey, &entry, err);
	while (rc > 0);
	if (rc < 0)
		return rc;

	const struct wm_header *source = wm_reader_header(rewrite->survey);

	*header = *source;
	memset(&header->events, 0, sizeof(header->events));
	if (!wm_vec_append(&header->events, source->events.items, source->events.count))
		return -ENOMEM;
	wm_vec_each(event, &header->events) {
		event->attr = wm_unwound_attr(&event->attr);
		event->attr.flags &= ~(WM_ATTR_DEFER_CALLCHAIN | WM_ATTR_DEFER_OUTPUT);
		event->layout = wm_layout_of(&event->attr);
	}
	wm_vec_each(group, &header->groups)
		wm_header_share_branch_counters(header, group);
	for (uint32_t feature = 0; feature < WM_FEATURE_BITS; feature++)
		if (!keeps_feature(feature))
			header->features[feature] = (struct wm_bytes){};
	header->compression_level = 0;
	header->start_time = header->end_time = 0;
	return 0;
}

/* Makes the chain its first count addresses, with the mark of a cut stack if it is one. */
static bool end_chain(struct rewrite *rewrite, struct wm_words *chain, size_t count, bool cut)
{
	wm_u64_vec *copy = &rewrite->chain;

	copy->count = 0;
	if (!wm_vec_append(copy, chain->items, count) || (cut && !wm_vec_push(copy, 0)))
		return false;
	*chain = (struct wm_words){ copy->items, copy->count };
	return true;
}

static int add_unwound(struct rewrite *rewrite, const struct wm_layout *layout,
		       const struct wm_item *item)
{
	struct wm_record record = item->entry.record;
	const struct wm_words whole = record.sample.callchain;
	size_t count = whole.count - (whole.count && !whole.items[whole.count - 1]);
	int rc = -E2BIG;

	/* A chain may be too long for a record, and then loses its outer half. */
	for (bool cut = item->cut; rc == -E2BIG; cut = true, count /= 2) {
		record.sample.callchain = whole;
		if (!end_chain(rewrite, &record.sample.callchain, count, cut))
			return -ENOMEM;
		rc = wm_writer_add(&rewrite->writer, layout, &record);
		if (!count)
			break;
	}
	return rc;
}

static int add_kernel_record(struct rewrite *rewrite, const struct wm_item *item)
{
	const struct wm_record *record = &item->entry.record;
	struct wm_header *header = &rewrite->header;
	const struct wm_event *event = &header->events.items[item->entry.event];
	const struct wm_attr *before =
		&wm_profile_header(rewrite->profile)->events.items[item->entry.event].attr;

	wm_header_cover(header, item->entry.event, record);
	rewrite->latest = WM_MAX(rewrite->latest, record->sample.time);
	if (record->header.type == WM_RECORD_SAMPLE && wm_has_stack_copies(before))
		return add_unwound(rewrite, &event->layout, item);
	return wm_writer_add(&rewrite->writer, &event->layout, record);
}

/* What the others say is in the header now, or means nothing to perf, which would stop at them. */
static bool keeps_tool_record(uint32_t type)
{
	return type == WM_RECORD_HEADER_BUILD_ID ||
	       (type >= WM_RECORD_ID_INDEX && type <= WM_RECORD_TIME_CONV);
}

/* Old perf wrote some whose size is no multiple of 8, and new perf stops at such a record. */
static int add_tool_record(struct wm_writer *writer, struct wm_bytes record)
{
	struct wm_record_header header = wm_header_at(record.data);
	size_t size = header.size, padding = -size % sizeof(uint64_t);

	if (size + padding > WM_RECORD_MAX_SIZE)
		return -E2BIG;
	header.size = (uint16_t)(size + padding);
	wm_out_bytes(&writer->out, &header, sizeof(header));
	wm_out_bytes(&writer->out, record.data + sizeof(header), size - sizeof(header));
	wm_out_repeat(&writer->out, 0, padding);
	/* A hardware trace follows its record. */
	wm_writer_add_bytes(writer, (struct wm_bytes){ record.data + size, record.size - size });
	return 0;
}

/* A gap has the time of the record before it, so that the file stays in order. */
static int add_gap(struct rewrite *rewrite, const struct wm_item *item)
{
	const struct wm_event *event = &rewrite->header.events.items[item->entry.event];
	bool has_period = event->attr.sample_type & WM_SAMPLE_PERIOD;
	uint64_t count = has_period ? 1 : item->weight / event->attr.sample_period;
	struct wm_record record = item->entry.record;
	int rc = 0;

	rewrite->latest = record.sample.time = WM_MAX(rewrite->latest, record.sample.time);
	wm_header_cover(&rewrite->header, item->entry.event, &record);
	for (uint64_t i = 0; rc == 0 && i < WM_MIN(count, (uint64_t)MOST_TICKS_OF_A_GAP); i++)
		rc = wm_writer_add(&rewrite->writer, &event->layout, &record);
	return rc;
}

static int add_item(struct rewrite *rewrite, const struct wm_item *item)
{
	struct wm_profile *profile = rewrite->profile;
	uint32_t type = item->entry.record.header.type;
	int rc = 0;

	if (wm_item_is_gap(profile, item))
		rc = add_gap(rewrite, item);
	else if (wm_is_kernel_record(type))
		rc = add_kernel_record(rewrite, item);
	else if (keeps_tool_record(type) && !wm_profile_header(profile)->swapped)
		rc = add_tool_record(&rewrite->writer, item->entry.bytes);
	else if (keeps_tool_record(type))
		rc = -ENOTSUP;
	if (rc == -E2BIG || rc == -ENOTSUP) {
		wm_warn(wm_profile_warnings(profile), "%s: left out %s records that are %s",
			wm_reader_name(wm_profile_reader(profile)), wm_record_name(type),
			rc == -E2BIG ? "too long" : "big-endian");
		return 0;
	}
	if (rc < 0 || rewrite->writer.out.size < ROUND_BYTES)
		return rc;
	wm_writer_end_round(&rewrite->writer);
	return wm_writer_flush(&rewrite->writer);
}

static void copy_part(const struct wm_profile *profile, enum wm_trailer_part number,
		      struct wm_out *trailer)
{
	struct wm_bytes bytes = wm_reader_trailer(wm_profile_reader(profile), number);
	WM_AUTO_OUT struct wm_out part = WM_OUT_MEMORY;

	wm_out_bytes(&part, bytes.data, bytes.size);
	if (bytes.size)
		wm_trailer_add(trailer, number, &part);
}

static int finish(struct rewrite *rewrite)
{
	struct wm_profile *profile = rewrite->profile;
	WM_AUTO_OUT struct wm_out trailer = WM_OUT_MEMORY;
	WM_AUTO_OUT struct wm_out part = WM_OUT_MEMORY;
	int rc = wm_embed_names(wm_profile_locations(profile), &trailer);

	if (rc < 0)
		return rc;
	copy_part(profile, WM_TRAILER_SOURCE, &trailer);
	if (!wm_profile_is_filtered(profile))
		copy_part(profile, WM_TRAILER_CPU_TIME, &trailer);
	if (wm_profile_is_filtered(profile) ||
	    wm_reader_trailer(wm_profile_reader(profile), WM_TRAILER_FILTERED).size) {
		wm_out_char(&part, 1);
		wm_trailer_add(&trailer, WM_TRAILER_FILTERED, &part);
	}
	return wm_writer_finish(&rewrite->writer, &rewrite->header, &trailer);
}

/*
 * A group's weights are the steps between its counts, so a sample left out would add to the next.
 */
static int refuse_filtered_groups(const struct rewrite *rewrite, struct wm_error *err)
{
	wm_vec_each(event, &rewrite->header.events)
		if (wm_profile_is_filtered(rewrite->profile) &&
		    event->attr.sample_type & WM_SAMPLE_READ)
			return wm_fail(err, ENOTSUP,
				       "%s: its samples hold running counts, so it can only be "
				       "rewritten whole, without filters",
				       wm_reader_name(wm_profile_reader(rewrite->profile)));
	return 0;
}

/* Else the new file would pass for a recording of only the chosen threads or time. */
static void warn_of_unfiltered_records(const struct wm_profile *profile)
{
	wm_vec_each(event, &wm_profile_header(profile)->events)
		if (wm_profile_is_filtered(profile) && (wm_attr_is_payload_event(&event->attr) ||
							event->attr.flags & WM_ATTR_CONTEXT_SWITCH))
			wm_warn(wm_profile_warnings(profile),
				"filters choose only the samples; the new file keeps all waits, "
				"signposts and allocations, so give the same filters when you read "
				"those");
}

static int write_records(struct rewrite *rewrite, int fd, struct wm_error *err)
{
	const struct wm_item *item;
	int rc = wm_writer_begin(&rewrite->writer, fd, &rewrite->header);

	while (rc == 0) {
		int more = wm_profile_next(rewrite->profile, &item, err);

		if (more < 0)
			return more;
		if (!more)
			break;
		rc = add_item(rewrite, item);
	}
	if (rc == 0)
		rc = finish(rewrite);
	warn_of_unfiltered_records(rewrite->profile);
	return rc < 0 ? wm_error_prefix(err, rc, "cannot write the new recording") : 0;
}

static bool is_empty_file(int fd)
{
	struct stat status;

	return fstat(fd, &status) == 0 && S_ISREG(status.st_mode) && !status.st_size &&
	       !(fcntl(fd, F_GETFL) & O_APPEND);
}

int wm_export_perf(struct wm_profile *profile, struct wm_out *out, struct wm_error *err)
{
	WM_CLEANUP(rewrite_free) struct rewrite rewrite = { profile };
	int rc = make_header(&rewrite, err);

	/* With samples left out, a reader could no longer work the gaps out. */
	wm_profile_want_gaps(profile, wm_profile_is_filtered(profile));
	if (rc == 0)
		rc = refuse_filtered_groups(&rewrite, err);
	if (rc < 0 || is_empty_file(out->fd))
		return rc < 0 ? rc : write_records(&rewrite, out->fd, err);

	/* The file's header is written last, which a pipe does not allow. */
	WM_AUTO_CLOSE int temporary = wm_open_temporary();

	if (temporary < 0)
		return wm_error_prefix(err, temporary, "cannot create a temporary file");
	rc = write_records(&rewrite, temporary, err);
	if (rc == 0)
		out->error = lseek(temporary, 0, SEEK_SET) < 0 ? -errno
							       : wm_copy_rest(temporary, out->fd);
	return rc;
}
