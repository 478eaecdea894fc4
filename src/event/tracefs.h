/* What the kernel says about its tracepoints. */
#pragma once

#include "base/error.h"
#include "base/out.h"

/*
 * A directory descriptor of tracefs. Where it is not mounted, root gets a mount of its own that is
 * attached nowhere, so nothing on the machine changes.
 */
int wm_tracefs_open(void);

/* Appends a file of tracefs, such as "events/sched/sched_waking/format", to out. */
int wm_tracefs_read(int tracefs, const char *path, struct wm_out *out);

/* From the text of a format file. Both give -ENOENT if it does not say. */
long wm_tracepoint_id(const char *format);
long wm_tracepoint_field_offset(const char *format, const char *field);

/* Whether a tracepoint's data say that it fired in an interrupt, whose work is no task's. */
static inline bool wm_tracepoint_in_interrupt(struct wm_bytes data)
{
	enum { COMMON_FLAGS = 2, IN_INTERRUPT = 0x08 | 0x10 };

	return data.size > COMMON_FLAGS && data.data[COMMON_FLAGS] & IN_INTERRUPT;
}

/* Closes a tracepoint's descriptor without waiting the 40 to 80 ms that the last one takes. */
void wm_close_in_background(int fd);
