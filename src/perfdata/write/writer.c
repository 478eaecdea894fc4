#include "perfdata/write/writer.h"

#include "base/os/file.h"
#include "perfdata/layout/features.h"
#include "perfdata/layout/trailer.h"

enum { COMPRESSION_VERSION = 0, COMPRESSION_ZSTD = 1 };

/* perf's buffer for one piece. It takes that for a ring's size, and refuses all but whole pages. */
enum { EXPANSION_ROOM = WM_ALIGN_UP(WM_COMPRESSED_PIECE + WM_RECORD_MAX_SIZE, 4096) };

static bool encode_feature(const struct wm_writer *writer, const struct wm_header *header,
			   uint32_t feature, struct wm_out *out)
{
	if (feature != WM_FEATURE_COMPRESSED)
		return wm_feature_encode(header, feature, out);
	if (!writer->compression_level)
		return false;
	wm_out_u32(out, COMPRESSION_VERSION);
	wm_out_u32(out, COMPRESSION_ZSTD);
	wm_out_u32(out, (uint32_t)writer->compression_level);
	wm_out_u32(out, 0); /* the ratio, which nothing needs */
	wm_out_u32(out, EXPANSION_ROOM);
	return true;
}

/* Makes the bytes from start on a record, or takes them back if they are too many for one. */
static bool close_record(struct wm_out *out, size_t start, uint32_t type)
{
	wm_out_repeat(out, 0, -(out->size - start) % sizeof(uint64_t));
	if (out->error || out->size - start > WM_RECORD_MAX_SIZE) {
		out->size = start;
		return false;
	}

	struct wm_record_header header = { .type = type, .size = (uint16_t)(out->size - start) };

	memcpy(out->data + start, &header, sizeof(header));
	return true;
}

static void add_feature_record(struct wm_writer *writer, const struct wm_header *header,
			       uint32_t feature)
{
	struct wm_out *out = &writer->out;
	size_t start = out->size;

	wm_out_repeat(out, 0, sizeof(struct wm_record_header));
	wm_out_u64(out, feature);
	if (encode_feature(writer, header, feature, out))
		close_record(out, start, WM_RECORD_HEADER_FEATURE);
	else
		out->size = start;
}

/* Tracing data are too large for a record, so they follow one. */
static void add_tracing_record(struct wm_out *out, struct wm_bytes data)
{
	size_t start = out->size, padded = WM_ALIGN_UP(data.size, 8);

	wm_out_repeat(out, 0, sizeof(struct wm_record_header));
	wm_out_u32(out, (uint32_t)padded);
	close_record(out, start, WM_RECORD_HEADER_TRACING_DATA);
	wm_out_bytes(out, data.data, data.size);
	wm_out_repeat(out, 0, padded - data.size);
}

static int describe_in_records(struct wm_writer *writer, const struct wm_header *header)
{
	struct wm_out *out = &writer->out;

	wm_out_u64(out, WM_FILE_MAGIC);
	wm_out_u64(out, WM_PIPE_HEADER_SIZE);
	wm_vec_each(event, &header->events) {
		size_t start = out->size;

		wm_out_repeat(out, 0, sizeof(struct wm_record_header));
		wm_attr_encode(&event->attr, wm_header_attr_size(header), out);
		wm_out_bytes(out, event->ids.items, event->ids.count * sizeof(uint64_t));
		if (!close_record(out, start, WM_RECORD_HEADER_ATTR))
			return out->error ? out->error : -E2BIG;
	}
	for (uint32_t feature = WM_FEATURE_HOSTNAME; feature < WM_FEATURE_BITS; feature++)
		add_feature_record(writer, header, feature);
	if (header->features[WM_FEATURE_TRACING_DATA].size)
		add_tracing_record(out, header->features[WM_FEATURE_TRACING_DATA]);
	return 0;
}

static int describe_in_sections(struct wm_writer *writer, const struct wm_header *header)
{
	uint32_t attr_size = wm_header_attr_size(header);
	struct wm_file_header *layout = &writer->store.layout;
	struct wm_bytes tracing = header->features[WM_FEATURE_TRACING_DATA];
	struct wm_section ids = { .offset = sizeof(*layout) };
	WM_AUTO_OUT struct wm_out out = WM_OUT_MEMORY;

	*layout =
		(struct wm_file_header){ WM_FILE_MAGIC, sizeof(*layout), attr_size + sizeof(ids) };
	wm_vec_each(event, &header->events)
		wm_out_bytes(&out, event->ids.items, event->ids.count * sizeof(uint64_t));
	layout->attrs.offset = sizeof(*layout) + out.size;
	wm_vec_each(event, &header->events) {
		ids.offset += ids.size;
		ids.size = event->ids.count * sizeof(uint64_t);
		wm_attr_encode(&event->attr, attr_size, &out);
		wm_out_bytes(&out, &ids, sizeof(ids));
	}
	layout->attrs.size = sizeof(*layout) + out.size - layout->attrs.offset;
	/* A spare copy, which other readers step over, for when the features are never written. */
	wm_out_bytes(&out, tracing.data, tracing.size);
	wm_out_repeat(&out, 0, -tracing.size % sizeof(uint64_t));
	layout->data.offset = sizeof(*layout) + out.size;
	/*
	 * perf cannot expand a record without this feature, and a killed recorder leaves no table.
	 */
	add_feature_record(writer, header, WM_FEATURE_COMPRESSED);
	return out.error ? out.error
			 : wm_pwrite_all(writer->store.fd, out.data, out.size, sizeof(*layout));
}

int wm_writer_begin_with(struct wm_writer *writer, int fd, const struct wm_header *header,
			 struct wm_writer_options options)
{
	*writer = (struct wm_writer){
		.out = WM_OUT_MEMORY,
		.store = { fd, options.pipe },
		.compression_level = options.compression_level,
		/*
		 * A data size of 0 means "unfinished" to every reader, so a round is ended at once.
		 */
		.round_open = true,
	};

	int rc = options.pipe ? describe_in_records(writer, header)
			      : describe_in_sections(writer, header);

	if (rc == 0)
		rc = wm_writer_end_round(writer);
	if (rc == 0)
		rc = wm_store_compress(&writer->store, options.compression_level);
	if (rc == 0 && options.buffers)
		rc = wm_write_behind_start(&writer->store, options.buffers, &writer->behind);
	return rc;
}

void wm_writer_free(struct wm_writer *writer)
{
	wm_write_behind_stop(wm_take(writer->behind));
	wm_store_free(&writer->store);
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

static int flush(struct wm_writer *writer, bool ends_round)
{
	struct wm_out *out = &writer->out;
	int rc = out->error;

	if (rc == 0 && (out->size || ends_round))
		rc = writer->behind
			     ? wm_write_behind_submit(writer->behind, out, ends_round)
			     : wm_store_append(&writer->store, wm_out_contents(out), ends_round);
	out->size = 0;
	return out->error = rc;
}

int wm_writer_flush(struct wm_writer *writer)
{
	return flush(writer, false);
}

int wm_writer_end_round(struct wm_writer *writer)
{
	bool was_open = writer->round_open;

	writer->round_open = false;
	return flush(writer, was_open);
}

int wm_writer_settle(struct wm_writer *writer)
{
	wm_writer_flush(writer);
	int rc = wm_write_behind_stop(wm_take(writer->behind));

	if (!writer->out.error)
		writer->out.error = rc;
	return writer->out.error;
}

/* Encodes the table of sections and then the sections, which will lie at offset. */
static void encode_features(struct wm_writer *writer, const struct wm_header *header,
			    uint64_t offset)

{
	struct wm_file_header *layout = &writer->store.layout;
	struct wm_out *out = &writer->out;
	WM_AUTO_OUT struct wm_out contents = WM_OUT_MEMORY;
	struct wm_section table[WM_FEATURE_BITS];
	size_t count = 0;

	for (uint32_t feature = 0; feature < WM_FEATURE_BITS; feature++) {
		size_t start = contents.size;

		if (!encode_feature(writer, header, feature, &contents))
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
	struct wm_store *store = &writer->store;

	wm_writer_end_round(writer);
	if (wm_writer_settle(writer) < 0 || store->pipe)
		return writer->out.error;

	uint64_t end = store->layout.data.offset + store->layout.data.size;

	encode_features(writer, header, end);
	int rc = trailer ? wm_trailer_pack(trailer, &writer->out) : writer->out.error;

	if (rc == 0)
		rc = wm_pwrite_all(store->fd, writer->out.data, writer->out.size, end);
	if (rc == 0)
		return wm_store_put_layout(store);
	/* A part of the features would look like records to a reader that salvages. */
	return ftruncate(store->fd, (off_t)end) < 0 ? -errno : rc;
}
