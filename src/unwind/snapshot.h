/* What the unwinder is given, and what it gives back. */
#pragma once

#include "abi/other_stack.h"
#include "base/arch.h"
#include "object/object.h"

enum { WM_MAX_FRAMES = 8000 }; /* with a kernel chain, what still fits one record */

/* A thread at one instant, as a sample gives it. */
struct wm_snapshot {
	enum wm_arch arch;
	uint64_t regs_mask;    /* which of perf's registers regs holds; at least SP and PC */
	const void *regs;      /* 64-bit values, lowest bit's first; need not be aligned */
	struct wm_bytes stack; /* from SP upwards */
	const void *fp_chain;  /* the user part of the kernel's frame-pointer walk, PC first */
	size_t fp_chain_count; /* 0 without one */
	uint64_t time;         /* on CLOCK_MONOTONIC, or 0; it matters only for a live thread */
	const struct wm_other_stack *other; /* may be NULL */
	bool is_32_bit;
};

/* What is mapped at an address. */
struct wm_code {
	struct wm_object *object; /* NULL for generated code, or a file that cannot be had */
	uint64_t offset;          /* in object's file */
	bool generated;           /* no file backs it */
};

struct wm_guide;

/* A process's executable mappings. */
struct wm_code_map {
	uint64_t version; /* not 0; equal versions promise equal answers from find */
	bool (*find)(void *context, uint64_t address, struct wm_code *code);
	void *context;
	/*
	 * Optional: reads the live process's memory, chiefly to see the frames of generated code.
	 */
	bool (*read)(void *context, uint64_t address, void *to, size_t size);
	uint64_t highest;             /* no mapping lies above this; 0 if that is not known */
	const struct wm_guide *guide; /* may be NULL */
};

enum wm_unwind_end {
	WM_UNWIND_ROOT,        /* the thread's first frame */
	WM_UNWIND_STACK_ENDED, /* needed stack beyond the copy */
	WM_UNWIND_OTHER_STACK, /* the callers are on a stack that the thread had left */
	WM_UNWIND_STUCK,       /* no rule, or one that led nowhere */
};

struct wm_unwound {
	/*
	 * The PC, then return addresses, as in a kernel's call chain. Readers look up each but the
	 * first at one byte less, so an address that is exact (around a signal frame) has 1 added.
	 */
	const uint64_t *addresses;
	size_t count;
	enum wm_unwind_end end;
	uint64_t sp;     /* of the snapshot */
	uint64_t depth;  /* bytes from there to the outermost frame within the copy */
	bool copy_short; /* the copy ran out, even if the frame-pointer chain then went on */
};

struct wm_unwinder;
