/*
 * A reading: a thread's Python frames at one instant. CPython keeps them outside the native stack
 * and reuses their memory at once, so they must be read as the sample is taken; they are named
 * later. The BPF programs include this too.
 */
#pragma once

#include <linux/types.h>

enum { WM_PYTHON_MOST_FRAMES = 1100, WM_PYTHON_MOST_THREADS = 4096 };

/* How frames are matched with the calls of the evaluator that run them. */
enum wm_python_style {
	WM_PYTHON_ONE_EACH, /* up to 3.10, each has a call of its own */
	WM_PYTHON_CFRAMES,  /* in 3.11, each call has a _PyCFrame on the native stack */
	WM_PYTHON_SHIMS,    /* from 3.12, each call has a frame of its own there */
};

/* Where things are, as offsets into the structure that begins each name. */
struct wm_python_layout {
	__u64 interpreters; /* the address of the pointer to the first */
	__u16 style;
	__u16 interpreter_next, interpreter_threads;
	__u16 thread_next, thread_id, thread_native_id, thread_frame;
	__u16 has_cframes, cframe_frame, cframe_previous;
	__u16 frame_size; /* as far as it is needed */
	__u16 frame_previous, frame_code, frame_instruction, frame_entry, frame_copy;
	__u16 instruction_shift;
	__u16 code_first_line, code_file, code_lines, code_bytecode, code_copies;
};

/* What BPF knows a program by. It stays the same in a forked child. */
struct wm_python_program {
	__u64 start_stack;
	__u64 start_code;
};

struct wm_python_frame {
	__u64 code;
	__u64 anchor; /* of the last that a call runs: an address in that call's native frame */
	__u32 fingerprint; /* tells the code object from others that have had its address */
	__s32 instruction; /* bytes into the bytecode */
};

/* Its frames follow, innermost first. */
struct wm_python_reading {
	__u64 sp;   /* of the sample that it belongs to */
	__u64 root; /* the address of the outermost frame */
	__u32 count;
	__u32 is_whole;
};

static inline __u64 wm_python_reading_size(const struct wm_python_reading *reading)
{
	return sizeof(*reading) + reading->count * sizeof(struct wm_python_frame);
}

/* The code of a module or a class is freed as soon as it has run, often before a recorder looks. */
struct wm_python_code_note {
	__u64 code;
	__u32 fingerprint;
	__u32 first_line;
	char name[112], file[256]; /* each ends in NUL */
};

/* The heap library ends its copy of a stack with a reading, any notes on its code, and then this.
 */
struct wm_python_footer {
	__u64 size; /* of the reading and the notes */
	__u64 magic;
};

#define WM_PYTHON_FOOTER_MAGIC 0x73656d6172667970 /* "pyframes" */
