/*
 * Records what the target asks of the kernel, as the operations of perfdata/payload/activity.h.
 *
 * Each occurrence gives two samples: one with a stack copy, and then a small one with the facts.
 * They go to different rings, so a flood costs stacks long before it costs counts. And as the copy
 * is made first, its time is no part of a system call's duration.
 */
#pragma once

#include "object/kernel/kallsyms.h"
#include "record/activity/open_files.h"
#include "record/convert/unwind_pool.h"
#include "record/events/sampler.h"

enum wm_op_input {
	WM_INPUT_ENTER,
	WM_INPUT_LEAVE,
	WM_INPUT_PATH,
	WM_INPUT_MINOR_FAULT,
	WM_INPUT_MAJOR_FAULT,
	WM_INPUT_KMALLOC,
	WM_INPUT_KMALLOC_NODE,
	WM_INPUT_KFREE,
	WM_INPUT_CALL_STACK,
	WM_INPUT_FAULT_STACK,
	WM_INPUT_KMALLOC_STACK,
	WM_INPUT_KMALLOC_NODE_STACK,
	WM_INPUT_KFREE_STACK,
	WM_INPUTS,
};

enum { WM_INPUT_FIELDS = 3 };

/* These can happen inside each other, so a thread keeps a stack for each. */
enum wm_scene { WM_IN_CALL, WM_IN_FAULT, WM_IN_KMEM, WM_IN_INTERRUPT, WM_SCENES };

struct wm_op_thread {
	int32_t key; /* tid */
	int32_t pid;
	int32_t cpu;
	struct wm_held_stack {
		wm_u64_vec chain;
		uint64_t ip;
		enum wm_cpu_mode mode;
		uint64_t token; /* tells the occurrence that it is for */
		bool awaits_facts;
		bool is_missing; /* so the chain is cut after its first frame */
	} stacks[WM_SCENES];

	struct wm_thread_call call; /* its kind is NULL between calls */
	bool is_32_bit;
	char *file; /* that the call uses, if it is known */
	char *path; /* that was last seen on its way to an open, and where */
	uint64_t path_address;
};

struct wm_acting_process {
	int32_t key; /* pid */
	struct wm_open_files files;
	uint64_t heap_end; /* 0 if it is not known */
};

/* Zero-initialised records none. */
struct wm_activity {
	unsigned wanted;              /* a bit for each wm_op_kind */
	uint32_t events[WM_OP_KINDS]; /* where they are written */
	struct wm_input_event {
		uint32_t event;                /* 0 if it is not open */
		long offsets[WM_INPUT_FIELDS]; /* of a tracepoint's fields */
	} inputs[WM_INPUTS];
	struct wm_syscall *syscalls;
	char filter[256];
	bool has_stacks;
	struct wm_kallsyms *kallsyms; /* for --kmem; may be NULL */

	/* Set these before the first record. */
	const struct wm_machine *machine;
	int (*write)(void *context, struct wm_pending_record *pending);
	void *context;

	WM_TABLE(struct wm_op_thread) op_threads;
	WM_TABLE(struct wm_acting_process) processes;
	WM_TABLE(struct wm_kernel_block {
		uint64_t key; /* address */
		uint64_t size;
	}) blocks;
	struct wm_out payload;
	int32_t own_pid;
	uint64_t now;
	uint64_t ops;
	uint64_t missing_stacks;
};

/* The events that are written, and those that feed them. Each comes in its role's turn. */
int wm_activity_add_events(struct wm_activity *activity, struct wm_sampler *sampler);
int wm_activity_open_inputs(struct wm_activity *activity, struct wm_sampler *sampler,
			    struct wm_error *err);
void wm_activity_free(struct wm_activity *activity);

/* Once the sources are on: learns the files that the target has open. */
int wm_activity_begin(struct wm_activity *activity, const struct wm_target *target);
/* Takes a source's sample, with its stack unwound. */
int wm_activity_take(struct wm_activity *activity, const struct wm_pending_record *pending);
/* Takes any other record of the kernel's, before the machine does. */
int wm_activity_follow(struct wm_activity *activity, const struct wm_record *record);
/* Writes the calls that have not returned by this time. */
int wm_activity_finish(struct wm_activity *activity, uint64_t time);

/* The rest is shared by the files behind this header. */

/* A thread as of this sample, which moves the time on. NULL when memory runs out. */
struct wm_op_thread *wm_activity_op_thread(struct wm_activity *activity, int32_t pid, int32_t tid,
					   const struct wm_sample *sample);
/* Writes an operation of this moment, if its kind is wanted. stack may be NULL. */
int wm_activity_write(struct wm_activity *activity, const struct wm_op_thread *op_thread,
		      const struct wm_held_stack *stack, struct wm_kernel_op op);
/* What the actor's process has mapped at an address. */
const char *wm_activity_mapping(const struct wm_activity *activity,
				const struct wm_op_thread *op_thread, uint64_t address);

/* Notes the text at an address, which the next open may be given. */
int wm_op_thread_see_path(struct wm_op_thread *op_thread, uint64_t address, struct wm_bytes text);
int wm_activity_enter(struct wm_activity *activity, struct wm_op_thread *op_thread,
		      struct wm_thread_call call);
/* Ends the actor's call, if it is in one. */
int wm_activity_leave(struct wm_activity *activity, struct wm_op_thread *op_thread, int64_t result,
		      bool unfinished);
