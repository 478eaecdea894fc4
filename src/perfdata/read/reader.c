#include "base/text/units.h"
#include "perfdata/payload/payload.h"
#include "perfdata/payload/versions.h"
#include "perfdata/read/reader_state.h"
#include "perfdata/read/sections.h"

enum { MAX_DEFERRED_BYTES = 64 << 20, MISC_DROPPED_BY_FILTER = 1 << 15 };

static int add_source(struct wm_reader *reader, struct wm_stream stream)
{
	struct wm_source source = {
		.stream = stream,
		.roundless = reader->sources.count > 0,
		.round_starts = { stream.at, stream.at, stream.at },
	};

	return wm_vec_push(&reader->sources, source) ? 0 : -ENOMEM;
}

static int read_trailer(struct wm_reader *reader, struct wm_bytes file)
{
	struct wm_error problem = {};
	int rc = wm_trailer_unpack(file, &reader->trailer, &problem);

	if (rc < 0 && rc != -ENOMEM)
		wm_warn(reader->options.warnings, "%s: %s; names come from the binaries that match",
			reader->name, problem.message);
	return rc == -ENOMEM ? rc : 0;
}

static int open_files(struct wm_reader *reader, struct wm_error *err)
{
	struct wm_bytes first = reader->input.files.items[0];
	struct wm_sections sections;
	int rc = wm_sections_read(first, &reader->header, &sections, err);

	if (rc < 0)
		return rc;
	reader->defect = sections.defect;
	reader->totals.pipe_format = sections.pipe_format;
	if (sections.damaged_features)
		wm_warn(reader->options.warnings, "%s: %zu of its header's features are damaged",
			reader->name, sections.damaged_features);
	if (reader->header.features[WM_FEATURE_DIR_FORMAT].data && reader->input.files.count == 1)
		reader->defect = "its samples are in the data.N files of its directory; name that";
	rc = read_trailer(reader, first);
	for (size_t i = 0; i < reader->input.files.count && rc == 0; i++) {
		struct wm_bytes file = reader->input.files.items[i],
				data = i ? file : sections.data;

		reader->totals.size += file.size;
		rc = add_source(reader, wm_stream_over(data, (uint64_t)(data.data - file.data),
						       reader->header.swapped));
	}
	return rc;
}

static int open_input(struct wm_reader *reader, const char *path, struct wm_error *err)
{
	struct wm_input *input = &reader->input;
	int rc = reader->options.memory.data
			 ? wm_input_borrow(reader->options.memory, input)
			 : wm_input_open(path, reader->options.rereadable,
					 reader->options.find_importer, input, err);

	if (rc == 0)
		rc = wm_input_import(input, reader->options.find_importer, reader->name,
				     reader->options.warnings, err);
	if (rc < 0)
		return rc;
	reader->totals.imported = rc;
	reader->totals.modified = input->modified;
	reader->totals.owner = input->owner;
	reader->totals.file_count = input->files.count;
	if (input->pipe_fd < 0)
		return open_files(reader, err);
	reader->totals.pipe_format = true;
	reader->header.swapped = input->pipe_swapped;
	return add_source(reader,
			  wm_stream_from(input->pipe_fd, WM_PIPE_HEADER_SIZE, input->pipe_swapped));
}

int wm_reader_open(const char *path, const struct wm_reader_options *options,
		   struct wm_reader **opened, struct wm_error *err)
{
	const char *name = strcmp(path, "-") == 0 ? "standard input" : path;
	struct wm_reader *reader = calloc(1, sizeof(*reader));

	if (!reader)
		return wm_error_prefix(err, -ENOMEM, "%s", name);
	reader->options = *options;
	reader->trailer = reader->note = WM_OUT_MEMORY;
	reader->input.pipe_fd = -1;
	reader->name = strdup(name);

	int rc = reader->name ? open_input(reader, path, err) : -ENOMEM;

	if (rc < 0) {
		wm_reader_close(reader);
		return wm_error_prefix(err, rc, "%s", name);
	}
	*opened = reader;
	return 0;
}

int wm_reader_twin(const struct wm_reader *reader, struct wm_reader **opened, struct wm_error *err)
{
	struct wm_reader *twin = calloc(1, sizeof(*twin));

	if (!twin)
		return -ENOMEM;
	twin->trailer = twin->note = WM_OUT_MEMORY;
	twin->input = reader->input;
	twin->input.shared = true;
	twin->name = strdup(reader->name);

	int rc = twin->name ? open_files(twin, err) : -ENOMEM;

	if (rc < 0)
		wm_reader_close(twin);
	else
		*opened = twin;
	return rc;
}

void wm_reader_close(struct wm_reader *reader)
{
	if (!reader)
		return;
	wm_vec_each(source, &reader->sources)
		wm_stream_free(&source->stream);
	wm_vec_free(&reader->sources);
	wm_order_free(&reader->order);
	wm_deferred_free(&reader->deferred);
	wm_table_free(&reader->totals.records);
	wm_out_free(&reader->trailer);
	wm_out_free(&reader->note);
	wm_header_free(&reader->header);
	wm_input_close(&reader->input);
	free(reader->name);
	free(reader);
}

/* perf ends with a LOST_SAMPLES record without a time, which repeats what the LOST records said. */
static void count_losses(struct wm_reader *reader, const struct wm_record *record)
{
	if (record->header.type == WM_RECORD_LOST)
		reader->lost_in_rings += record->lost.count;
	else if (record->header.misc & MISC_DROPPED_BY_FILTER)
		return;
	else if (record->sample.time)
		reader->totals.lost += record->lost.count;
	else
		reader->lost_at_close += record->lost.count;
}

static void warn_of_damage(struct wm_reader *reader)
{
	struct wm_warnings *warnings = reader->options.warnings;
	uint64_t unknown = 0;

	wm_vec_each(type, &reader->totals.records)
		unknown += wm_record_name(type->key) ? 0 : type->count;
	if (!reader->totals.complete)
		wm_warn(warnings, "%s: %s%s%s; read all the whole records before that",
			reader->name, reader->defect ? reader->defect : "",
			reader->defect && reader->damage.message[0] ? ": " : "",
			reader->damage.message);
	if (reader->totals.unreadable)
		wm_warn(warnings, "%s: skipped %s records that are malformed or belong to no event",
			reader->name, wm_count_text(reader->totals.unreadable).text);
	if (unknown)
		wm_warn(warnings, "%s: skipped %s records of unknown types", reader->name,
			wm_count_text(unknown).text);
}

static void warn_of_later_formats(const struct wm_reader *reader)
{
	struct wm_warnings *warnings = reader->options.warnings;

	if (reader->too_new)
		wm_warn(warnings,
			"%s: %s of its records need a newer waymark; what they add is left out",
			reader->name, wm_count_text(reader->too_new).text);
	wm_vec_each(event, &reader->header.events)
		if (wm_attr_is_too_new(&event->attr))
			wm_warn(warnings,
				"%s: its event %s needs a newer waymark, and may be misread",
				reader->name, event->name);
}

static bool add_to_count(struct wm_reader *reader, uint32_t type, uint64_t count)
{
	struct wm_record_count *entry = count ? wm_table_put(&reader->totals.records, &type) : NULL;

	if (entry)
		entry->count += count;
	return entry || !count;
}

static int finish(struct wm_reader *reader, struct wm_error *err)
{
	struct wm_reader_totals *totals = &reader->totals;

	if (reader->finished)
		return 0;
	reader->finished = true;
	if (!reader->header.events.count)
		return wm_fail(err, EBADMSG, "it ends before it describes any event");
	wm_header_name_events(&reader->header);
	if (!add_to_count(reader, WM_RECORD_SAMPLE, reader->samples) ||
	    !add_to_count(reader, WM_RECORD_SWITCH, reader->batched_switches))
		return -ENOMEM;
	totals->lost += WM_MAX(reader->lost_in_rings, reader->lost_at_close);
	totals->complete = !reader->defect && !reader->damage.message[0];
	warn_of_damage(reader);
	warn_of_later_formats(reader);
	return 0;
}

WM_INLINE bool decode(struct wm_reader *reader, const struct wm_queued *queued,
		      struct wm_entry *entry)
{
	entry->event = queued->event;
	entry->bytes = (struct wm_bytes){ queued->data, queued->size };
	entry->hash = queued->hash;
	if (wm_unlikely(!wm_is_kernel_record(wm_header_at(queued->data).type))) {
		entry->record = (struct wm_record){ .header = wm_header_at(queued->data) };
		return true;
	}

	bool whole = wm_record_decode(&reader->header.events.items[queued->event].layout,
				      queued->data, &entry->record);

	entry->digested = entry->record.sample.callchain.items;
	return whole;
}

static void count_raw(struct wm_reader *reader, const struct wm_entry *entry)
{
	const struct wm_attr *attr = &reader->header.events.items[entry->event].attr;

	/* What a payload event holds would pass for samples in the totals. */
	reader->samples -= wm_attr_is_payload_event(attr);
	reader->too_new += wm_sample_is_too_new(attr, entry->record.sample.raw);
}

static void count_note(struct wm_reader *reader, struct wm_bytes bytes)
{
	struct wm_cursor cur = wm_cursor_over(bytes.data, bytes.size, false);
	struct wm_file_note note;

	reader->too_new += wm_file_note_decode(&cur, &note) && note.too_new;
}

static bool begin_batch(struct wm_reader *reader, const struct wm_entry *entry)
{
	reader->batch_event = entry->event;
	return wm_attr_is_payload_event(&reader->header.events.items[entry->event].attr) &&
	       wm_switch_reader_begin(&reader->switches, &entry->record.sample);
}

/* For a batch that is given as it is stored. */
static int count_batch(struct wm_reader *reader)
{
	for (const struct wm_switch *item; (item = wm_switch_reader_next(&reader->switches));)
		reader->batched_switches += item->kind != WM_SWITCH_NOTE;
	return 1;
}

const struct wm_switch *wm_reader_next_switch(struct wm_reader *reader)
{
	const struct wm_switch *item = wm_switch_reader_next(&reader->switches);

	if (item)
		reader->batched_switches += item->kind != WM_SWITCH_NOTE;
	else
		reader->totals.unreadable += reader->switches.body.overrun;
	reader->switches.body.overrun = false;
	return item;
}

static int deliver_switch(struct wm_reader *reader, struct wm_entry *entry)
{
	const struct wm_switch *item = wm_reader_next_switch(reader);

	if (!item)
		return 0;

	bool is_note = item->kind == WM_SWITCH_NOTE;
	const struct wm_event *event =
		&reader->header.events.items[is_note ? reader->batch_event : 0];

	entry->event = wm_table_id(&reader->header.events, event);
	entry->bytes = (struct wm_bytes){};
	entry->hash = 0;
	wm_switch_expand(item, &entry->record, &reader->note);
	entry->record.sample.id = event->ids.count ? event->ids.items[0] : 0;
	return reader->note.error ?: 1;
}

/* 1 if the record is for the caller, 0 if it is skipped or held. */
WM_INLINE int deliver(struct wm_reader *reader, const struct wm_queued *queued,
		      struct wm_entry *entry)
{
	struct wm_deferred *deferred = &reader->deferred;
	const struct wm_record *record = &entry->record;

	entry->coming_hash = wm_order_coming_hash(&reader->order);
	if (wm_unlikely(!decode(reader, queued, entry))) {
		reader->totals.unreadable++;
		return 0;
	}
	if (record->header.type == WM_RECORD_LOST || record->header.type == WM_RECORD_LOST_SAMPLES)
		count_losses(reader, record);
	if (wm_unlikely(record->sample.raw.size))
		count_raw(reader, entry);
	else if (wm_unlikely(record->header.type == WM_RECORD_HEADER_BUILD_ID))
		count_note(reader, entry->bytes);
	if (wm_unlikely(record->sample.raw.size) && begin_batch(reader, entry))
		return reader->options.file_order ? count_batch(reader) : 0;
	if (reader->options.file_order)
		return 1;
	if (wm_unlikely(record->header.type == WM_RECORD_CALLCHAIN_DEFERRED))
		return wm_deferred_arrive(deferred, record) ? 0 : -ENOMEM;
	if (wm_likely(record->header.type != WM_RECORD_SAMPLE ||
		      !wm_chain_is_deferred(record->sample.callchain)))
		return 1;
	if (!wm_deferred_hold(deferred, record->sample.tid, queued))
		return -ENOMEM;
	return deferred->held_bytes < MAX_DEFERRED_BYTES || wm_deferred_give_up(deferred) ? 0
											  : -ENOMEM;
}

static int deliver_deferred(struct wm_reader *reader, struct wm_entry *entry)
{
	const struct wm_queued *queued = wm_deferred_pop(&reader->deferred);

	if (!queued || !decode(reader, queued, entry))
		return 0;
	return wm_deferred_complete(&reader->deferred, &entry->record.sample) ? 1 : -ENOMEM;
}

/* 1 if there may be more to deliver. */
static int refill(struct wm_reader *reader, struct wm_entry *entry, struct wm_error *err)
{
	int rc = reader->options.file_order ? wm_intake_one(reader, &entry->offset, err)
					    : wm_intake_ordered(reader, err);

	if (rc == 0 && reader->deferred.threads.count)
		return wm_deferred_give_up(&reader->deferred) ? 1 : -ENOMEM;
	return rc == 0 ? finish(reader, err) : rc;
}

int wm_reader_next(struct wm_reader *reader, struct wm_entry *entry, struct wm_error *err)
{
	int rc = 0;

	while (rc == 0) {
		const struct wm_queued *queued;

		if (wm_unlikely(reader->switches.body.left))
			rc = deliver_switch(reader, entry);
		else if (wm_unlikely(reader->deferred.ready.count))
			rc = deliver_deferred(reader, entry);
		else if (wm_likely(queued = wm_order_pop(&reader->order)))
			rc = deliver(reader, queued, entry);
		else if ((rc = refill(reader, entry, err)) > 0)
			rc = 0;
		else
			break;
	}
	return rc < 0 ? wm_error_prefix(err, rc, "%s", reader->name) : rc;
}

const struct wm_queued *wm_reader_upcoming(const struct wm_reader *reader, size_t *count)
{
	const struct wm_order *order = &reader->order;
	bool others_first = reader->switches.body.left || reader->deferred.ready.count;

	*count = others_first ? 0 : order->released - order->popped;
	return *count ? order->queue.items + order->popped : NULL;
}

void wm_reader_pass(struct wm_reader *reader, size_t count)
{
	reader->order.popped += count;
}

const struct wm_header *wm_reader_header(const struct wm_reader *reader)
{
	return &reader->header;
}

int wm_reader_add_event(struct wm_reader *reader, const struct wm_attr *attr, const char *name)
{
	return wm_header_add_event(&reader->header, attr, name);
}

const struct wm_reader_totals *wm_reader_totals(const struct wm_reader *reader)
{
	return &reader->totals;
}

uint64_t wm_reader_count(const struct wm_reader *reader, uint32_t type)
{
	const struct wm_record_count *entry = wm_table_get(&reader->totals.records, &type);

	return entry ? entry->count : 0;
}

struct wm_bytes wm_reader_trailer(const struct wm_reader *reader, enum wm_trailer_part part)
{
	return wm_trailer_find(&reader->trailer, part);
}

const char *wm_reader_name(const struct wm_reader *reader)
{
	return reader->name;
}
