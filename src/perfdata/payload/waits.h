/*
 * What waymark stores about waits, beside the kernel's own SWITCH records: payloads of the payload
 * event event (see payload.h). The sample gives the thread, the time and the call chain.
 */
#pragma once

#include "perfdata/payload/payload.h"

enum { WM_WAITS_VERSION = 1 };

enum wm_wait_note_kind {
	/* The thread's stack as it left the CPU. Its SWITCH record follows. */
	WM_WAIT_STACK_AT_SWITCH = 1,
	/* The stack of a thread that was seen to be blocked at this time. */
	WM_WAIT_STACK_WHILE_BLOCKED,
	/* The thread, with this stack, woke the one whose tid is value. */
	WM_WAIT_WOKEN_BY_THREAD,
	/* An interrupt woke the thread whose tid is value. There is no stack. */
	WM_WAIT_WOKEN_BY_INTERRUPT,
	/*
	 * From now on, value says what is recorded for all threads. It changes to bound the cost.
	 */
	WM_WAIT_DETAIL,
	/* While switches are not recorded: value is the thread's CPU time since its birth. */
	WM_WAIT_CPU_CLOCK,
};

/* Bits of WM_WAIT_DETAIL. Without switches, no thread's state is known. */
enum { WM_DETAIL_SWITCHES = 1, WM_DETAIL_STACKS_AT_SWITCH = 2, WM_DETAIL_WAKERS = 4 };

struct wm_wait_note {
	enum wm_wait_note_kind kind;
	uint64_t value;
};

static inline struct wm_bytes wm_wait_note_encode(struct wm_wait_note note, struct wm_out *scratch)
{
	scratch->size = 0;
	wm_payload_begin(scratch, WM_PAYLOAD_WAIT, WM_WAITS_VERSION);
	wm_out_varint(scratch, note.kind);
	wm_out_varint(scratch, note.value);
	return wm_payload_end(scratch);
}

/* False if the payload is something else, or of a later version. */
static inline bool wm_wait_note_decode(struct wm_payload payload, struct wm_wait_note *note)
{
	note->kind = (enum wm_wait_note_kind)wm_cursor_varint(&payload.body);
	note->value = wm_cursor_varint(&payload.body);
	return payload.kind == WM_PAYLOAD_WAIT && payload.version == WM_WAITS_VERSION &&
	       !payload.body.overrun;
}
