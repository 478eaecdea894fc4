/*
 * A batch of switches and of notes without stacks, in a few bytes each: a payload of the payload
 * event (see payload.h). It begins at its sample's time, and no other record falls within it. The
 * reader hands its items on as SWITCH records and as notes (see waits.h).
 */
#pragma once

#include "abi/record.h"
#include "perfdata/payload/waits.h"

enum { WM_SWITCHES_VERSION = 1, WM_FULL_SWITCH_BATCH = 32 << 10 };

struct wm_switch {
	enum { WM_SWITCH_ENTERS = 1, WM_SWITCH_BLOCKS, WM_SWITCH_PREEMPTED, WM_SWITCH_NOTE } kind;
	int32_t pid;
	int32_t tid;
	int32_t cpu;
	uint64_t time;
	struct wm_wait_note note;
};

/* Zero-initialised, with a memory output, is empty. */
struct wm_switch_writer {
	struct wm_out payload;
	uint64_t begin;
	struct wm_switch last;
};

/* Items must come in time order. */
void wm_switch_writer_add(struct wm_switch_writer *writer, const struct wm_switch *item);
/* Makes the batch's sample, which lasts until the next item. False if there are no items. */
bool wm_switch_writer_end(struct wm_switch_writer *writer, struct wm_record *record);

/* Zero-initialised is at its end. */
struct wm_switch_reader {
	struct wm_cursor body;
	struct wm_switch item;
};

/* False if the payload event's sample holds something else. */
bool wm_switch_reader_begin(struct wm_switch_reader *reader, const struct wm_sample *sample);
/* NULL at the end. If the batch is damaged, its body is then overrun. */
const struct wm_switch *wm_switch_reader_next(struct wm_switch_reader *reader);

/* Sets the header, the thread, the time and the CPU, and leaves the rest. */
WM_INLINE void wm_switch_fill(const struct wm_switch *item, struct wm_record *record)
{
	static const struct wm_record_header headers[] = {
		[WM_SWITCH_ENTERS] = { WM_RECORD_SWITCH },
		[WM_SWITCH_BLOCKS] = { WM_RECORD_SWITCH, WM_MISC_SWITCH_OUT },
		[WM_SWITCH_PREEMPTED] = { WM_RECORD_SWITCH,
					  WM_MISC_SWITCH_OUT | WM_MISC_SWITCH_OUT_PREEMPT },
		[WM_SWITCH_NOTE] = { WM_RECORD_SAMPLE, WM_MODE_USER },
	};

	record->header = headers[item->kind];
	record->sample.pid = item->pid;
	record->sample.tid = item->tid;
	record->sample.time = item->time;
	record->sample.cpu = item->cpu;
}

/* The record that an item stands for. A note's payload is in scratch. */
void wm_switch_expand(const struct wm_switch *item, struct wm_record *record,
		      struct wm_out *scratch);
