/* Takes readings from outside the process, where BPF does not. */
#pragma once

#include "cpython/reading.h"
#include "language/memory.h"

struct wm_python_reader;

/* What the last reading of a thread had, which spares most of the next. */
struct wm_python_recollection {
	uint64_t thread; /* its state */
	const struct wm_python_frame *frames;
	size_t count;
};

/* NULL when memory runs out. Free it with free. */
struct wm_python_reader *wm_python_reader_create(void);

/*
 * sought is an address in the thread's pthread_t, or else its tid as it sees it. Updates
 * last->thread. The result lasts until the next call.
 */
struct wm_python_reading *wm_python_read(struct wm_python_reader *reader, struct wm_memory *memory,
					 const struct wm_python_layout *layout, uint64_t sought,
					 struct wm_python_recollection *last);
/* Of the object that is at this address now. */
uint32_t wm_python_fingerprint(struct wm_python_reader *reader, struct wm_memory *memory,
			       const struct wm_python_layout *layout, uint64_t code);

static inline const struct wm_python_frame *
wm_python_frames(const struct wm_python_reading *reading)
{
	return (const struct wm_python_frame *)(reading + 1);
}

/*
 * How far two readings agree, from the outermost frame on, in halves of a frame: one for the same
 * code, and one for the same instruction in it.
 */
size_t wm_python_agreement(const struct wm_python_reading *reading,
			   const struct wm_python_recollection *last);
