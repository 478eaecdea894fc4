/*
 * Readings of Python's frames (cpython/reading.h), on their way from whoever takes them to
 * the sample that they belong to. BPF takes them within the interrupt. Without it, prompt.h does.
 * A blocked thread is read along with its stack.
 */
#pragma once

#include "language/python/python.h"
#include "record/context.h"

struct wm_readings;

int wm_readings_create(struct wm_readings **readings);
void wm_readings_free(struct wm_readings *readings);

/* These may be called on any thread. */

/* A NULL version says that the process is no longer Python. Returns how many are. */
size_t wm_readings_know(struct wm_readings *readings, int32_t pid,
			const struct wm_python_version *version);
/* Adds one that BPF took at this time, just before its sample. */
void wm_readings_add(struct wm_readings *readings, int32_t tid, uint64_t time,
		     const struct wm_python_reading *reading);

/* What one thread needs to take readings. Zero-initialised is ready. */
struct wm_reading_tools {
	struct wm_memory memory;
	struct wm_python_reader *reader;
	WM_VEC(struct wm_python_frame) last;
};

void wm_reading_tools_free(struct wm_reading_tools *tools);

/*
 * Reads the sample's thread now, if it is Python's. All its frames count for the sample only if the
 * caller has reason to think that it has not run since, and its stack is still as in the copy.
 */
void wm_readings_take(struct wm_readings *readings, struct wm_reading_tools *tools,
		      const struct wm_sample *sample, uint64_t sp, bool seems_still);
/* If the futex is part of a GIL, the thread that holds that; else 0. */
int32_t wm_readings_gil_holder(struct wm_readings *readings, struct wm_reading_tools *tools,
			       int32_t pid, uint64_t futex);

/* The rest is for the recorder's thread, which goes through samples in time order. */

/*
 * Gives python the sample's reading, which lasts until the next call of any of these. Frames that
 * stand most of the time will do only for a sample of time: anything else may come from rare ones.
 */
void wm_readings_find(struct wm_readings *readings, const struct wm_sample *sample, uint64_t sp,
		      bool is_of_time, struct wm_python *python);
/* Takes in what has come, and drops what samples from this time on cannot need. */
int wm_readings_refresh(struct wm_readings *readings, uint64_t time);
void wm_readings_forget_thread(struct wm_readings *readings, int32_t tid);
