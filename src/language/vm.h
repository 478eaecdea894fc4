/*
 * A virtual machine: the runtime of Python, Java or JavaScript in one process. Each kind has a
 * folder here and one table of operations, which kinds.c lists. It helps the unwinder through the
 * frames that only it can measure, and then puts its language's frames in place of its own.
 *
 * All of that happens some milliseconds after the sample, while the process runs on. So what is
 * read from its memory is believed only where it agrees with what the sample holds.
 */
#pragma once

#include "language/exports.h"
#include "language/memory.h"
#include "perfdata/payload/language.h"
#include "symbols/language_frames.h"
#include "unwind/walk.h"

enum { WM_LONGEST_VM_NAME = 1024 };

struct wm_native_frame {
	uint64_t address;        /* as the chain has it */
	struct wm_walk_frame at; /* zeroed if the unwinder did not find it in the copy */
	bool is_generated;
};

/* A sample's user stack, as unwound. */
struct wm_native_stack {
	const struct wm_native_frame *frames; /* innermost first */
	size_t count;
	bool is_whole;
	struct wm_stack_memory copy;
	struct wm_registers registers; /* of the first frame */
};

struct wm_vm {
	const struct wm_vm_ops *ops;
	const struct wm_exports *exports;
	uint64_t bias; /* from their addresses to the process's */
	struct wm_memory *memory;
	struct wm_language_frames *frames;
	uint32_t dso; /* among the languages' */
	void *state;  /* NULL until it is open */
};

struct wm_vm_ops {
	enum wm_language language;
	const char *marker;          /* a dynamic symbol that only such a binary defines */
	const char *const *prefixes; /* of the symbols that it needs */
	/* Optional: adds to those what takes more than a symbol table. */
	int (*examine)(struct wm_exports *exports, struct wm_object *object);

	/* -EAGAIN while the process starts up; -ENOTSUP, and why, for another version. */
	int (*open)(struct wm_vm *vm, struct wm_error *err);
	void (*close)(struct wm_vm *vm);
	/* Optional: as wm_guide's step. */
	bool (*step)(struct wm_vm *vm, const struct wm_walk *walk, struct wm_walk_frame *caller,
		     enum wm_outcome *outcome);
	/* Appends the stack's addresses to chain, with the language's frames among them. */
	int (*translate)(struct wm_vm *vm, const struct wm_native_stack *stack, wm_u64_vec *chain);
};

/* Where one of the binary's symbols is in the process, or 0. */
static inline uint64_t wm_vm_symbol(const struct wm_vm *vm, const char *name)
{
	const struct wm_export *export = wm_exports_find(vm->exports, name);

	return export ? export->address + vm->bias : 0;
}

/* The address that stands for a frame's number in a chain. 0 is the frame that is not known. */
static inline uint64_t wm_vm_address(const struct wm_vm *vm, uint32_t number)
{
	return wm_language_address(vm->dso, number);
}
