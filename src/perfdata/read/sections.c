#include "perfdata/read/sections.h"

#include "perfdata/layout/features.h"
#include "perfdata/layout/header_records.h"
#include "perfdata/read/input.h"

struct file {
	struct wm_bytes bytes;
	struct wm_file_header layout;
	bool swap;
	/* Sections may overlap, so a small file could claim gigabytes of them without this. */
	uint64_t unclaimed;
};

static struct wm_section take_section(struct wm_cursor *cur)
{
	struct wm_section section;

	section.offset = wm_cursor_u64(cur);
	section.size = wm_cursor_u64(cur);
	return section;
}

static struct wm_cursor claim(struct file *file, struct wm_section section)
{
	struct wm_cursor cur = wm_cursor_over(file->bytes.data, file->bytes.size, file->swap);

	if (section.size)
		wm_cursor_take(&cur, section.offset);
	if (section.size > file->unclaimed)
		wm_cursor_fail(&cur);
	cur = wm_cursor_part(&cur, section.size);
	file->unclaimed -= cur.left;
	return cur;
}

static bool has_feature(const struct wm_file_header *layout, unsigned feature)
{
	return layout->features[feature / 64] >> feature % 64 & 1;
}

/* In the first format they were optional. */
static bool lacks_features(const struct wm_file_header *layout)
{
	uint64_t bits = 0;

	for (size_t i = 0; i < WM_COUNT(layout->features); i++)
		bits |= layout->features[i];
	return !bits && layout->magic != WM_OLD_FILE_MAGIC;
}

static bool read_layout(struct file *file)
{
	struct wm_cursor cur = wm_cursor_over(file->bytes.data, file->bytes.size, file->swap);
	struct wm_file_header *layout = &file->layout;

	layout->magic = wm_cursor_u64(&cur);
	layout->size = wm_cursor_u64(&cur);
	if (layout->size == WM_PIPE_HEADER_SIZE)
		return true;
	layout->attr_size = wm_cursor_u64(&cur);
	layout->attrs = take_section(&cur);
	layout->data = take_section(&cur);
	layout->event_types = take_section(&cur);
	for (size_t i = 0; layout->size >= sizeof(*layout) && i < WM_COUNT(layout->features); i++)
		layout->features[i] = wm_cursor_u64(&cur);
	/*
	 * The bits are an array of longs, so a 32-bit writer of the other byte order has each
	 * word's halves reversed. Every writer sets some of the lowest bits, which shows it.
	 */
	if (file->swap && (uint32_t)layout->features[0] == 0)
		for (size_t i = 0; i < WM_COUNT(layout->features); i++)
			layout->features[i] = layout->features[i] << 32 | layout->features[i] >> 32;
	return !cur.overrun;
}

static int read_event(struct file *file, struct wm_cursor *entry, struct wm_header *header)
{
	struct wm_cursor attr_bytes =
		wm_cursor_part(entry, entry->left - sizeof(struct wm_section));
	struct wm_cursor ids = claim(file, take_section(entry));
	struct wm_attr attr;

	wm_attr_decode(&attr_bytes, &attr);
	if (attr_bytes.overrun || ids.overrun)
		return -EBADMSG;

	int event = wm_header_add_event(header, &attr, NULL), rc = WM_MIN(event, 0);

	while (rc == 0 && ids.left >= sizeof(uint64_t))
		rc = wm_header_add_id(header, (uint32_t)event, wm_cursor_u64(&ids));
	return rc;
}

/* `perf sched stats record` reads /proc/schedstat, and opens no event. */
static bool holds_scheduler_statistics(const struct file *file)
{
	enum { RECORD_SCHEDSTAT_CPU = 85 };
	struct wm_cursor data = wm_cursor_over(file->bytes.data, file->bytes.size, file->swap);

	wm_cursor_take(&data, file->layout.data.offset);
	return !file->layout.attrs.size && wm_cursor_u32(&data) == RECORD_SCHEDSTAT_CPU;
}

static int read_events(struct file *file, struct wm_header *header, struct wm_error *err)
{
	struct wm_cursor attrs = claim(file, file->layout.attrs);
	uint64_t entry_size = file->layout.attr_size;
	int rc = 0;

	while (rc == 0 && entry_size > sizeof(struct wm_section) && attrs.left >= entry_size) {
		struct wm_cursor entry = wm_cursor_part(&attrs, entry_size);

		rc = read_event(file, &entry, header);
	}
	for (struct wm_cursor types = claim(file, file->layout.event_types); rc == 0 && types.left;)
		rc = wm_header_take_event_type(header, &types);
	wm_header_name_events(header);
	if (rc == -E2BIG)
		return wm_fail(err, E2BIG, "it has more than %d events", WM_MAX_EVENTS);
	if (rc == 0 && holds_scheduler_statistics(file))
		return wm_fail(err, ENOTSUP,
			       "it holds the scheduler's statistics and no samples; read it with "
			       "`perf sched stats report`");
	if (rc == -EBADMSG || (rc == 0 && !header->events.count))
		return wm_fail(err, EBADMSG, "its list of events is damaged or cut off");
	return rc;
}

static int read_features(struct file *file, struct wm_header *header, struct wm_sections *sections)
{
	struct wm_cursor table = wm_cursor_over(file->bytes.data, file->bytes.size, file->swap);

	wm_cursor_take(&table, file->layout.data.offset + file->layout.data.size);
	for (unsigned feature = 0; feature < WM_FEATURE_BITS; feature++) {
		if (!has_feature(&file->layout, feature))
			continue;

		struct wm_cursor section = claim(file, take_section(&table));

		if (table.overrun || section.overrun) {
			sections->defect = "it is cut off after its records";
			continue;
		}

		int rc = wm_feature_decode(header, feature,
					   (struct wm_bytes){ section.at, section.left });

		if (rc == -ENOMEM)
			return rc;
		sections->damaged_features += rc < 0;
	}
	return 0;
}

/* waymark leaves a copy of the tracing data between the attrs and the records. */
static int salvage_tracing_data(struct file *file, struct wm_header *header)
{
	uint64_t start = file->layout.attrs.offset + file->layout.attrs.size;
	struct wm_cursor gap =
		claim(file, (struct wm_section){ start, file->layout.data.offset - start });
	size_t magic = strlen(WM_TRACING_MAGIC);

	if (gap.left < magic || memcmp(gap.at, WM_TRACING_MAGIC, magic) != 0)
		return 0;

	int rc = wm_feature_decode(header, WM_FEATURE_TRACING_DATA,
				   (struct wm_bytes){ gap.at, gap.left });

	return rc == -ENOMEM ? rc : 0;
}

int wm_sections_read(struct wm_bytes bytes, struct wm_header *header, struct wm_sections *sections,
		     struct wm_error *err)
{
	struct file file = { .bytes = bytes, .unclaimed = bytes.size };
	int rc = wm_input_identify(bytes, &file.swap, err);

	if (rc < 0)
		return rc;
	if (!read_layout(&file))
		return wm_fail(err, EBADMSG, "it is cut off within its header");
	header->swapped = file.swap;
	*sections = (struct wm_sections){ .pipe_format = file.layout.size == WM_PIPE_HEADER_SIZE };
	rc = sections->pipe_format ? 0 : read_events(&file, header, err);
	if (rc < 0)
		return rc;

	uint64_t start = sections->pipe_format ? WM_PIPE_HEADER_SIZE : file.layout.data.offset;

	if (start > bytes.size)
		return wm_fail(err, EBADMSG, "it is cut off before its records");
	sections->data = (struct wm_bytes){ bytes.data + start, bytes.size - start };
	if (sections->pipe_format)
		return 0;
	/* A recorder writes the features last, and perf the size of the data too. */
	if (!file.layout.data.size || lacks_features(&file.layout)) {
		sections->defect = "its recorder did not finish it";
	} else if (file.layout.data.size > sections->data.size) {
		sections->defect = "it is cut off";
	} else {
		sections->data.size = file.layout.data.size;
		return read_features(&file, header, sections);
	}
	return salvage_tracing_data(&file, header);
}
