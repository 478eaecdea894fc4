#include "perfdata/payload/switches.h"

/* An item begins with its code and these bits. A note's code goes on from the switches' kinds. */
enum { NEW_THREAD = 1, NEW_CPU = 2, CODE_SHIFT = 2, NOTE_CODES = WM_SWITCH_PREEMPTED };

static uint64_t difference(int32_t to, int32_t from)
{
	return wm_zigzag((uint64_t)((int64_t)to - from));
}

static int32_t moved(int32_t from, struct wm_cursor *body)
{
	return (int32_t)((uint64_t)from + wm_unzigzag(wm_cursor_varint(body)));
}

void wm_switch_writer_add(struct wm_switch_writer *writer, const struct wm_switch *item)
{
	struct wm_out *out = &writer->payload;
	struct wm_switch *last = &writer->last;

	if (!writer->begin) {
		out->size = 0;
		wm_payload_begin(out, WM_PAYLOAD_SWITCHES, WM_SWITCHES_VERSION);
		*last = (struct wm_switch){ .time = writer->begin = item->time };
	}

	bool is_note = item->kind == WM_SWITCH_NOTE;
	uint64_t head = (uint64_t)(is_note ? NOTE_CODES + item->note.kind : item->kind)
				<< CODE_SHIFT |
			(item->tid != last->tid || item->pid != last->pid ? NEW_THREAD : 0) |
			(item->cpu != last->cpu ? NEW_CPU : 0);

	wm_out_varint(out, head);
	wm_out_varint(out, item->time - last->time);
	if (head & NEW_THREAD) {
		wm_out_varint(out, difference(item->tid, last->tid));
		wm_out_varint(out, difference(item->pid, last->pid));
	}
	if (head & NEW_CPU)
		wm_out_varint(out, difference(item->cpu, last->cpu));
	if (is_note)
		wm_wait_note_write(&item->note, out);
	*last = *item;
}

bool wm_switch_writer_end(struct wm_switch_writer *writer, struct wm_record *record)
{
	if (!writer->begin)
		return false;
	*record = (struct wm_record){
		.header = { WM_RECORD_SAMPLE, WM_MODE_USER },
		.sample = { -1, -1, writer->begin, .raw = wm_payload_end(&writer->payload) },
	};
	writer->begin = 0;
	return true;
}

bool wm_switch_reader_begin(struct wm_switch_reader *reader, const struct wm_sample *sample)
{
	struct wm_payload payload = wm_payload_of(sample->raw);

	if (payload.kind != WM_PAYLOAD_SWITCHES || payload.version != WM_SWITCHES_VERSION)
		return false;
	*reader = (struct wm_switch_reader){ payload.body, { .time = sample->time } };
	return true;
}

const struct wm_switch *wm_switch_reader_next(struct wm_switch_reader *reader)
{
	struct wm_cursor *body = &reader->body;
	struct wm_switch *item = &reader->item;
	uint64_t head = wm_payload_next(body), code = head >> CODE_SHIFT;

	if (code) {
		item->kind = WM_MIN(code, (uint64_t)WM_SWITCH_NOTE);
		item->time += wm_cursor_varint(body);
		if (head & NEW_THREAD) {
			item->tid = moved(item->tid, body);
			item->pid = moved(item->pid, body);
		}
		if (head & NEW_CPU)
			item->cpu = moved(item->cpu, body);
		if (item->kind == WM_SWITCH_NOTE) {
			item->note.kind = (enum wm_wait_note_kind)(code - NOTE_CODES);
			wm_wait_note_read(body, &item->note);
		}
	}
	if (code && !body->overrun)
		return item;
	body->left = 0;
	return NULL;
}

void wm_switch_expand(const struct wm_switch *item, struct wm_record *record,
		      struct wm_out *scratch)
{
	record->sample = (struct wm_sample){};
	wm_switch_fill(item, record);
	if (item->kind == WM_SWITCH_NOTE)
		record->sample.raw = wm_wait_note_encode(item->note, scratch);
}
