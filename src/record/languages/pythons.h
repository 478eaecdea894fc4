/* What the recorder does for CPython alone: it has readings taken, and names threads. */
#pragma once

#include "record/languages/prompt.h"
#include "record/synthesize.h"

struct wm_pythons {
	const struct wm_record_context *context;
	const struct wm_sampler *sampler;
	struct wm_prompt prompt;
	size_t count;
	uint64_t last_seen; /* when there last was one */
	WM_TABLE(struct wm_named_thread {
		int32_t key;
		uint32_t hash; /* of the name that it was last given */
		uint64_t next_look;
	}) threads;
	wm_byte_vec attached; /* the reading that came with the current sample */
};

void wm_pythons_free(struct wm_pythons *pythons);

/* Has a process's frames read from now on, or with a NULL version no longer. */
int wm_pythons_know(struct wm_pythons *pythons, int32_t pid,
		    const struct wm_python_version *version);
/* The same for a running process, before its first sample. Does nothing unless it is Python. */
int wm_pythons_foresee(struct wm_pythons *pythons, int32_t pid, struct wm_memory *memory);
/* Before samples from this time on. */
int wm_pythons_refresh(struct wm_pythons *pythons, uint64_t time);

/* Before unwinding: takes off the stack's copy the reading that the heap library added. */
int wm_pythons_detach_reading(struct wm_pythons *pythons, struct wm_sample *sample);
/* Gives python that one, or else the one that was taken for the sample. */
void wm_pythons_find_reading(struct wm_pythons *pythons, const struct wm_attr *attr,
			     const struct wm_sample *sample, uint64_t sp, struct wm_python *python);
/* After the sample's stack: gives the sink a COMM, if the thread's Python name is news. */
int wm_pythons_name_thread(struct wm_pythons *pythons, struct wm_vm *vm,
			   const struct wm_sample *sample, struct wm_record_sink sink);
void wm_pythons_forget_thread(struct wm_pythons *pythons, int32_t tid);
