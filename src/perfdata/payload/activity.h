/*
 * What record's --syscalls, --faults, --mappings, --kmem and --tasks store. Each kind of operation
 * is a software event of its own, with a sample for each operation, so any reader can sum them by
 * stack. A sample has the time at which the operation ended, its amount as the period, and the rest
 * as raw data.
 */
#pragma once

#include "abi/record.h"

/* In config1, with the kind in config2. */
#define WM_ACTIVITY_MAGIC UINT64_C(0x7463616d77) /* "wmact" */

enum { WM_OP_VERSION = 1 }; /* the raw data's first byte */

enum wm_op_kind {
	WM_NO_OP,
	WM_OP_CALL,
	WM_OP_FAULT,
	WM_OP_MAP,
	WM_OP_UNMAP,
	WM_OP_KMALLOC,
	WM_OP_KFREE,
	WM_OP_TASK,
	WM_OP_KINDS,
};

enum wm_unit { WM_UNIT_TIMES, WM_UNIT_NANOSECONDS, WM_UNIT_BYTES };

/* What a system call did with its file. */
enum wm_file_use { WM_USE_NONE, WM_USE_OPEN, WM_USE_READ, WM_USE_WRITE, WM_USE_OTHER, WM_USES };

/* The names of faults, and of what happens to tasks. */
#define WM_MINOR_FAULT "minor fault"
#define WM_MAJOR_FAULT "major fault"
#define WM_NEW_PROCESS "fork"
#define WM_NEW_THREAD "thread start"
#define WM_NEW_PROGRAM "exec"
#define WM_END_OF_PROCESS "exit"
#define WM_END_OF_THREAD "thread exit"

#define WM_UNKNOWN_FILE "[unknown]"

struct wm_kernel_op {
	enum wm_op_kind kind;
	const char *name; /* of the system call, as for mappings too; or one of those above */
	const char *file; /* that was used, mapped or faulted on; a task's name; or "" */
	uint64_t amount;  /* in its kind's unit */
	uint64_t address; /* of memory; for a call that uses a file, the descriptor */
	int64_t result; /* of a call; a new task's tid; an exit status, or -1 if it is not known */
	enum wm_file_use use;
	bool unfinished; /* the call went on when the recording ended */
};

/* The name of a kind's event. */
const char *wm_op_kind_name(enum wm_op_kind kind);
enum wm_unit wm_op_unit(enum wm_op_kind kind);
struct wm_attr wm_op_attr(enum wm_op_kind kind);

static inline enum wm_op_kind wm_op_kind_of(const struct wm_attr *attr)
{
	bool is_ours = attr->config1 == WM_ACTIVITY_MAGIC && attr->type == WM_TYPE_SOFTWARE;

	return is_ours && attr->config2 < WM_OP_KINDS ? (enum wm_op_kind)attr->config2 : WM_NO_OP;
}

/* Whether an event's period is nanoseconds, of CPU time or of system calls. */
static inline bool wm_attr_weighs_time(const struct wm_attr *attr)
{
	return wm_attr_is_clock(attr) || wm_op_kind_of(attr) == WM_OP_CALL;
}

/* Fills in a sample's period, address and raw data, which lie in scratch. */
void wm_op_encode(const struct wm_kernel_op *op, struct wm_sample *sample, struct wm_out *scratch);
/* operation borrows from the sample. False for other events, damage, and later versions. */
bool wm_op_decode(const struct wm_attr *attr, const struct wm_sample *sample,
		  struct wm_kernel_op *op);

/* The errno value with which a call failed, or 0. */
static inline int wm_op_error(const struct wm_kernel_op *op)
{
	return op->kind == WM_OP_CALL && op->result < 0 && op->result >= -4095 ? (int)-op->result
									       : 0;
}

static inline uint64_t wm_op_duration(const struct wm_kernel_op *op)
{
	return op->kind == WM_OP_CALL ? op->amount : 0;
}
