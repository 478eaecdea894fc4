/*
 * Walks CPython's threads and frames, a step at a time, so that the caller bounds the loop. BPF
 * compiles this too. The includer defines python_read first, which gives zeros where it fails.
 */
#pragma once

#include "cpython/reading.h"

#define PYTHON_INLINE static inline __attribute__((always_inline))

enum {
	PYTHON_BLOCK = 256,
	PYTHON_FINGERPRINT_WORDS = 12,
	PYTHON_STRING_HASH = 24,
	PYTHON_OWNED_BY_EVALUATOR = 3,
	PYTHON_TAG_BITS = 3,
	/* The C libraries keep a thread's pointer and robust list this near its pthread_t. */
	PYTHON_PTHREAD_SIZE = 4096,
};

struct python_walk {
	struct wm_python_layout layout;
	void *source;
	__u64 sought; /* an address in the thread's pthread_t, or else its tid as it sees it */
	__u64 interpreter, thread, frame, cframe;
	__u64 block[PYTHON_BLOCK / 8];
	struct wm_python_reading reading;
	struct wm_python_frame frames[WM_PYTHON_MOST_FRAMES];
};

/* Hides what the compiler knows of a value, so that it keeps a check that the verifier needs. */
PYTHON_INLINE __u64 python_opaque(__u64 value)
{
	asm volatile("" : "+r"(value));
	return value;
}

PYTHON_INLINE __u64 python_word(struct python_walk *walk, __u64 address)
{
	__u64 word;

	python_read(walk->source, address, &word, sizeof(word));
	return word;
}

PYTHON_INLINE bool python_read_block(struct python_walk *walk, __u64 address, __u64 size)
{
	return python_read(walk->source, address, walk->block, python_opaque(size) % PYTHON_BLOCK);
}

/* The bytes of the block from an offset to the end of their word. */
PYTHON_INLINE __u64 python_field(const struct python_walk *walk, __u64 offset)
{
	return walk->block[python_opaque(offset / 8) % (PYTHON_BLOCK / 8)] >> offset % 8 * 8;
}

/* Whether walk->thread is the one sought and has frames. If so, the walk stands at the first. */
PYTHON_INLINE bool python_enter_thread(struct python_walk *walk)
{
	const struct wm_python_layout *layout = &walk->layout;
	__u64 thread = walk->thread;

	walk->frame = 0;
	if (!thread)
		return false;
	if (walk->sought - python_word(walk, thread + layout->thread_id) >= PYTHON_PTHREAD_SIZE &&
	    (!layout->thread_native_id ||
	     walk->sought != python_word(walk, thread + layout->thread_native_id)))
		return false;
	walk->frame = walk->cframe = python_word(walk, thread + layout->thread_frame);
	if (layout->has_cframes)
		walk->frame = python_word(walk, walk->cframe + layout->cframe_frame);
	return walk->frame;
}

/* thread is the state that served last time, or 0. Returns false if a search must follow. */
PYTHON_INLINE bool python_begin(struct python_walk *walk, __u64 sought, __u64 thread)
{
	walk->reading = (struct wm_python_reading){};
	walk->sought = sought;
	walk->thread = thread;
	if (python_enter_thread(walk))
		return true;
	walk->thread = 0;
	walk->interpreter = python_word(walk, walk->layout.interpreters);
	return false;
}

/* These two return whether to go on. */
PYTHON_INLINE bool python_search(struct python_walk *walk)
{
	const struct wm_python_layout *layout = &walk->layout;

	if (walk->thread) {
		walk->thread = python_word(walk, walk->thread + layout->thread_next);
	} else if (walk->interpreter) {
		walk->thread = python_word(walk, walk->interpreter + layout->interpreter_threads);
		walk->interpreter = python_word(walk, walk->interpreter + layout->interpreter_next);
	} else {
		return false;
	}
	return !python_enter_thread(walk);
}

/* Without the GIL, each thread may run its own copy of the bytecode. */
PYTHON_INLINE __s32 python_instruction(struct python_walk *walk, __u64 code)
{
	const struct wm_python_layout *layout = &walk->layout;
	__u64 instruction = python_field(walk, layout->frame_instruction);
	__u32 copy = layout->frame_copy ? (__u32)python_field(walk, layout->frame_copy) : 0;

	if (layout->style == WM_PYTHON_ONE_EACH)
		return (__s32)(instruction << layout->instruction_shift);
	if (!copy)
		return (__s32)(instruction - code - layout->code_bytecode);

	__u64 copies = python_word(walk, code + layout->code_copies);

	return (__s32)(instruction - python_word(walk, copies + 8 + 8 * (__u64)copy));
}

PYTHON_INLINE bool python_step(struct python_walk *walk)
{
	const struct wm_python_layout *layout = &walk->layout;
	__u64 address = walk->frame, count = python_opaque(walk->reading.count);

	walk->reading.is_whole = !address;
	if (!address || count >= WM_PYTHON_MOST_FRAMES ||
	    !python_read_block(walk, address, layout->frame_size))
		return false;

	__u8 entry = (__u8)python_field(walk, layout->frame_entry);
	struct wm_python_frame *frame = &walk->frames[count];

	walk->frame = python_field(walk, layout->frame_previous);
	if (layout->style == WM_PYTHON_SHIMS && entry >= PYTHON_OWNED_BY_EVALUATOR) {
		if (count && !frame[-1].anchor)
			frame[-1].anchor = address;
		return true;
	}
	frame->code = python_field(walk, layout->frame_code) & ~(__u64)PYTHON_TAG_BITS;
	frame->instruction = python_instruction(walk, frame->code);
	frame->anchor = layout->style == WM_PYTHON_ONE_EACH;
	frame->fingerprint = 0;
	if (layout->style == WM_PYTHON_CFRAMES && entry) {
		frame->anchor = walk->cframe;
		walk->cframe = python_word(walk, walk->cframe + layout->cframe_previous);
	}
	walk->reading.root = address;
	walk->reading.count++;
	return true;
}

/* All of the steps, for those who may loop. It leaves the fingerprints to them. */
PYTHON_INLINE void python_read_frames(struct python_walk *walk, __u64 sought, __u64 thread)
{
	bool is_searching = !python_begin(walk, sought, thread);

	for (int i = 0; i < WM_PYTHON_MOST_THREADS && is_searching; i++)
		is_searching = python_search(walk);
	for (int i = 0; i < 2 * WM_PYTHON_MOST_FRAMES && python_step(walk); i++)
		continue;
}

/*
 * Of the fields that never change, from the first line to the table of lines. From 3.12 a serial
 * number is among them. Before, the hash of the name, which follows the file, does that job.
 */
PYTHON_INLINE __u32 python_fingerprint(struct python_walk *walk, __u64 code)
{
	const struct wm_python_layout *layout = &walk->layout;
	__u64 first = layout->code_first_line / 8 * 8, size = layout->code_lines + 8 - first;
	__u64 hash = 0;

	for (int i = 0; i < PYTHON_FINGERPRINT_WORDS; i++)
		walk->block[i] = 0;
	python_read_block(walk, code + first, size);
	if (layout->style != WM_PYTHON_SHIMS)
		hash = python_word(walk, python_field(walk, layout->code_file + 8 - first) +
						 PYTHON_STRING_HASH);
	for (int i = 0; i < PYTHON_FINGERPRINT_WORDS; i++)
		hash = (hash ^ walk->block[i] ^ hash >> 32) * 0x9e3779b97f4a7c15;
	return (__u32)(hash >> 32);
}
