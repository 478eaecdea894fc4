/*
 * What waymark stores about waits, beside the switches: notes, which are payloads of the payload
 * event (see payload.h). The sample gives the thread, the time and the call chain.
 */
#pragma once

#include "perfdata/payload/payload.h"

enum { WM_WAITS_VERSION = 1 };

/* A stack with a weight stands for so many waits of its length; 0 means 1. */
enum wm_wait_note_kind {
	/* The thread's stack as it left the CPU. Its switch follows. */
	WM_WAIT_STACK_AT_SWITCH = 1,
	/* The stack of a thread that was seen to be blocked at this time. */
	WM_WAIT_STACK_WHILE_BLOCKED,
	/* The thread, with this stack, woke the one whose tid is value. extra is the weight. */
	WM_WAIT_WOKEN_BY_THREAD,
	/* An interrupt woke the thread whose tid is value. extra is a wm_interrupt. */
	WM_WAIT_WOKEN_BY_INTERRUPT,
	/* From now on, value says what is recorded for all threads. */
	WM_WAIT_DETAIL,
	/* While switches are not recorded: value is the thread's CPU time since its birth. */
	WM_WAIT_CPU_CLOCK,
	/* The stack of the wait that the thread has just come back from. extra is the weight. */
	WM_WAIT_STACK_AT_RETURN,
	/* A process outside the recording woke the thread whose tid is value. extra is its pid. */
	WM_WAIT_WOKEN_BY_OUTSIDER,
	/* The thread's wait is on value, which is of the wm_wait_object_kind in extra. */
	WM_WAIT_ON,
	/* A CPU quota held the thread, which is runnable. Its switch follows. */
	WM_WAIT_THROTTLED,
	/* The futex at value lies extra bytes into the variable with this name. */
	WM_WAIT_NAMES_FUTEX,
	/* The lock that the thread is blocked on is held by the one whose tid is value. */
	WM_WAIT_HELD_BY,
	/* For the next value nanoseconds, samples may be missing because a ring was full. */
	WM_WAIT_RING_FULL,
};

enum wm_interrupt { WM_BY_DEVICE, WM_BY_TIMER, WM_BY_DISK, WM_BY_NETWORK, WM_INTERRUPTS };
enum wm_wait_object_kind { WM_ON_NOTHING, WM_ON_FUTEX, WM_ON_DESCRIPTOR, WM_ON_DISK };

/* Bits of WM_WAIT_DETAIL. Without switches, no thread's state is known. */
enum {
	WM_DETAIL_SWITCHES = 1,
	WM_DETAIL_STACKS_AT_SWITCH = 2,
	WM_DETAIL_WAKERS = 4,
	/* Short waits may have no stack, because others stand for them. */
	WM_DETAIL_WEIGHTS = 8,
	/* The clock ticks on from task to task, so it misses no CPU time. */
	WM_DETAIL_CLOCK_OF_CPUS = 16,
};

/* With weights, a wait that is this long has its own stacks. */
#define WM_LONG_WAIT (10 * WM_MS)

struct wm_wait_note {
	enum wm_wait_note_kind kind;
	uint64_t value;
	uint64_t extra;
	const char *name; /* of an outsider or a variable */
};

static inline bool wm_wait_note_has_name(const struct wm_wait_note *note)
{
	return note->kind == WM_WAIT_WOKEN_BY_OUTSIDER || note->kind == WM_WAIT_NAMES_FUTEX;
}

/* These two are for what follows a note's kind. Padding reads as an extra of 0. */
static inline void wm_wait_note_write(const struct wm_wait_note *note, struct wm_out *out)
{
	wm_out_varint(out, note->value);
	wm_out_varint(out, note->extra);
	if (wm_wait_note_has_name(note))
		wm_out_bytes(out, note->name, strlen(note->name) + 1);
}

static inline void wm_wait_note_read(struct wm_cursor *body, struct wm_wait_note *note)
{
	note->value = wm_cursor_varint(body);
	note->extra = wm_payload_next(body);
	note->name = wm_wait_note_has_name(note) ? wm_cursor_string(body) : NULL;
}

static inline struct wm_bytes wm_wait_note_encode(struct wm_wait_note note, struct wm_out *scratch)
{
	scratch->size = 0;
	wm_payload_begin(scratch, WM_PAYLOAD_WAIT, WM_WAITS_VERSION);
	wm_out_varint(scratch, note.kind);
	wm_wait_note_write(&note, scratch);
	return wm_payload_end(scratch);
}

/* False if the payload is something else, or of a later version. */
static inline bool wm_wait_note_decode(struct wm_payload payload, struct wm_wait_note *note)
{
	note->kind = (enum wm_wait_note_kind)wm_cursor_varint(&payload.body);
	wm_wait_note_read(&payload.body, note);
	return payload.kind == WM_PAYLOAD_WAIT && payload.version == WM_WAITS_VERSION &&
	       !payload.body.overrun;
}

static inline bool wm_wait_note_is_wake(const struct wm_wait_note *note)
{
	return note->kind == WM_WAIT_WOKEN_BY_THREAD || note->kind == WM_WAIT_WOKEN_BY_INTERRUPT ||
	       note->kind == WM_WAIT_WOKEN_BY_OUTSIDER;
}
