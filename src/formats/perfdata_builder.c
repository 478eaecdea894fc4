#include "formats/perfdata_builder.h"

#include "perfdata/layout/trailer.h"
#include "perfdata/write/writer.h"

/* Rounds let the reader pass records on without holding them all. */
enum { RECORDS_PER_ROUND = 4096 };

void wm_builder_free(struct wm_perfdata_builder *builder)
{
	wm_header_free(&builder->header);
	wm_out_free(&builder->prologue);
	wm_out_free(&builder->records);
	wm_out_free(&builder->names);
	wm_out_free(&builder->calls);
}

static uint64_t id_of(uint32_t event)
{
	return (uint64_t)event + 1;
}

int wm_builder_event(struct wm_perfdata_builder *builder, struct wm_attr attr, const char *name)
{
	attr.sample_type |= WM_SAMPLE_IDENTIFIER | WM_SAMPLE_IP | WM_SAMPLE_TID | WM_SAMPLE_PERIOD |
			    WM_SAMPLE_CALLCHAIN;
	attr.flags |= WM_ATTR_SAMPLE_ID_ALL;

	int event = wm_header_add_event(&builder->header, &attr, name);

	if (event < 0)
		return event;
	return wm_header_add_id(&builder->header, (uint32_t)event, id_of((uint32_t)event)) ?: event;
}

static void encode(const struct wm_perfdata_builder *builder, uint32_t event,
		   struct wm_record *record, struct wm_out *out)
{
	struct wm_words chain = record->sample.callchain;
	bool in_kernel = chain.count && chain.items[0] == WM_CONTEXT_KERNEL;

	if (wm_record_mode(record) == WM_MODE_UNKNOWN)
		record->header.misc |= in_kernel ? WM_MODE_KERNEL : WM_MODE_USER;
	record->sample.ip = chain.count > 1 ? chain.items[1] : 0;
	record->sample.id = id_of(event);

	int rc = wm_record_encode(&builder->header.events.items[event].layout, record, out);

	out->error = out->error ?: rc;
}

void wm_builder_add(struct wm_perfdata_builder *builder, uint32_t event, struct wm_record record)
{
	struct wm_record_header round = { .type = WM_RECORD_FINISHED_ROUND, .size = sizeof(round) };

	encode(builder, event, &record, &builder->records);
	if (++builder->count % RECORDS_PER_ROUND == 0)
		wm_out_bytes(&builder->records, &round, sizeof(round));
}

void wm_builder_add_first(struct wm_perfdata_builder *builder, uint32_t event,
			  struct wm_record record)
{
	encode(builder, event, &record, &builder->prologue);
}

/* In pieces, since the writer buffers what it is given. */
static int write_records(struct wm_writer *writer, const struct wm_out *records)
{
	int rc = records->error;

	for (size_t at = 0; rc == 0 && at < records->size; at += WM_MIB(1)) {
		wm_writer_add_bytes(writer,
				    (struct wm_bytes){ (const uint8_t *)records->data + at,
						       WM_MIN(records->size - at, WM_MIB(1)) });
		rc = wm_writer_flush(writer);
	}
	return rc;
}

int wm_builder_write(struct wm_perfdata_builder *builder, int fd)
{
	WM_CLEANUP(wm_writer_free) struct wm_writer writer = {};
	WM_AUTO_OUT struct wm_out trailer = WM_OUT_MEMORY;
	int rc = wm_writer_begin(&writer, fd, &builder->header);

	if (rc == 0)
		rc = write_records(&writer, &builder->prologue);
	if (rc == 0)
		rc = write_records(&writer, &builder->records);
	wm_trailer_add(&trailer, WM_TRAILER_NAMES, &builder->names);
	wm_trailer_add(&trailer, WM_TRAILER_CALLS, &builder->calls);
	return rc < 0 ? rc : wm_writer_finish(&writer, &builder->header, &trailer);
}
