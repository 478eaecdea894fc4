#include "perfdata/writer.h"

#include "base/file.h"
#include "perfdata/features.h"
#include "perfdata/trailer.h"

static int put(struct wm_writer *writer, const void *data, size_t size, uint64_t offset)
{
	if (!writer->out.error)
		writer->out.error = wm_pwrite_all(writer->fd, data, size, offset);
	return writer->out.error;
}

static int put_layout(struct wm_writer *writer)
{
	return put(writer, &writer->layout, sizeof(writer->layout), 0);
}

int wm_writer_begin(struct wm_writer *writer, int fd, const struct wm_header *header)
{
	uint32_t attr_size = wm_header_attr_size(header);
	struct wm_file_header layout = {
		.magic = WM_FILE_MAGIC,
		.size = sizeof(layout),
		.attr_size = attr_size + sizeof(struct wm_section),
	};
	struct wm_section ids = { .offset = sizeof(layout) };
	struct wm_out *out = &writer->out;

	*writer = (struct wm_writer){ .out = WM_OUT_MEMORY, .fd = fd };
	wm_vec_each(event, &header->events)
		wm_out_bytes(out, event->ids.items, event->ids.count * sizeof(uint64_t));
	layout.attrs.offset = sizeof(layout) + out->size;
	wm_vec_each(event, &header->events) {
		ids.offset += ids.size;
		ids.size = event->ids.count * sizeof(uint64_t);
		wm_attr_encode(&event->attr, attr_size, out);
		wm_out_bytes(out, &ids, sizeof(ids));
	}
	layout.data.offset = sizeof(layout) + out->size;
	layout.attrs.size = layout.data.offset - layout.attrs.offset;
	writer->layout = layout;
	put(writer, out->data, out->size, sizeof(layout));
	out->size = 0;
	/* A data size of 0 means "unfinished" to every reader, so there is always a record. */
	writer->round_open = true;
	wm_writer_end_round(writer);
	return wm_writer_flush(writer);
}

void wm_writer_free(struct wm_writer *writer)
{
	wm_out_free(&writer->out);
}

int wm_writer_add(struct wm_writer *writer, const struct wm_layout *layout,
		  const struct wm_record *record)
{
	writer->round_open = true;
	return wm_record_encode(layout, record, &writer->out);
}

void wm_writer_add_bytes(struct wm_writer *writer, struct wm_bytes records)
{
	writer->round_open = true;
	wm_out_bytes(&writer->out, records.data, records.size);
}

void wm_writer_add_note(struct wm_writer *writer, const struct wm_file_note *note)
{
	wm_file_note_encode(note, &writer->out);
}

void wm_writer_end_round(struct wm_writer *writer)
{
	struct wm_record_header round = { .type = WM_RECORD_FINISHED_ROUND, .size = sizeof(round) };

	if (writer->round_open)
		wm_out_bytes(&writer->out, &round, sizeof(round));
	writer->round_open = false;
}

int wm_writer_flush(struct wm_writer *writer)
{
	struct wm_section *data = &writer->layout.data;
	size_t size = writer->out.size;

	writer->out.size = 0;
	if (!size || put(writer, writer->out.data, size, data->offset + data->size) < 0)
		return writer->out.error;
	data->size += size;
	return put_layout(writer);
}

/* Encodes the table of sections and then the sections, which will lie at offset. */
static void encode_features(const struct wm_header *header, uint64_t offset,
			    struct wm_file_header *layout, struct wm_out *out)
{
	WM_AUTO_OUT struct wm_out contents = WM_OUT_MEMORY;
	struct wm_section table[WM_FEATURE_BITS];
	size_t count = 0;

	for (uint32_t feature = 0; feature < WM_FEATURE_BITS; feature++) {
		size_t start = contents.size;

		if (!wm_feature_encode(header, feature, &contents))
			continue;
		table[count++] = (struct wm_section){ start, contents.size - start };
		layout->features[feature / 64] |= WM_BIT(feature % 64);
	}
	for (size_t i = 0; i < count; i++)
		table[i].offset += offset + count * sizeof(*table);
	wm_out_bytes(out, table, count * sizeof(*table));
	wm_out_bytes(out, contents.data, contents.size);
	if (contents.error)
		out->error = contents.error;
}

int wm_writer_finish(struct wm_writer *writer, const struct wm_header *header,
		     const struct wm_out *trailer)
{
	wm_writer_end_round(writer);
	if (wm_writer_flush(writer) < 0)
		return writer->out.error;

	uint64_t end = writer->layout.data.offset + writer->layout.data.size;

	encode_features(header, end, &writer->layout, &writer->out);
	int rc = trailer ? wm_trailer_pack(trailer, &writer->out) : 0;

	if (rc == 0)
		rc = put(writer, writer->out.data, writer->out.size, end);
	if (rc == 0)
		return put_layout(writer);
	/* A part of the features would look like records to a reader that salvages. */
	return ftruncate(writer->fd, (off_t)end) < 0 ? -errno : rc;
}
