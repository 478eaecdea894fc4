/*
 * What record's --syscalls, --faults, --mappings, --kmem and --tasks store. Each kind of act is a
 * software event of its own, with a sample for each act, so any reader can sum them by stack. A
 * sample has the time at which the act ended, its amount as the period, and the rest as raw data.
 */
#pragma once

#include "abi/record.h"

/* In config1, with the kind in config2. */
#define WM_ACTIVITY_MAGIC UINT64_C(0x7463616d77) /* "wmact" */

enum { WM_ACT_VERSION = 1 }; /* the raw data's first byte */

enum wm_act_kind {
	WM_NO_ACT,
	WM_ACT_CALL,
	WM_ACT_FAULT,
	WM_ACT_MAP,
	WM_ACT_UNMAP,
	WM_ACT_KMALLOC,
	WM_ACT_KFREE,
	WM_ACT_TASK,
	WM_ACT_KINDS,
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

struct wm_act {
	enum wm_act_kind kind;
	const char *name; /* of the system call, as for mappings too; or one of those above */
	const char *file; /* that was used, mapped or faulted on; a task's name; or "" */
	uint64_t amount;  /* in its kind's unit */
	uint64_t address; /* of memory; for a call that uses a file, the descriptor */
	int64_t result; /* of a call; a new task's tid; an exit status, or -1 if it is not known */
	enum wm_file_use use;
	bool unfinished; /* the call went on when the recording ended */
};

/* The name of a kind's event. */
const char *wm_act_kind_name(enum wm_act_kind kind);
enum wm_unit wm_act_unit(enum wm_act_kind kind);
struct wm_attr wm_act_attr(enum wm_act_kind kind);

static inline enum wm_act_kind wm_act_kind_of(const struct wm_attr *attr)
{
	bool is_ours = attr->config1 == WM_ACTIVITY_MAGIC && attr->type == WM_TYPE_SOFTWARE;

	return is_ours && attr->config2 < WM_ACT_KINDS ? (enum wm_act_kind)attr->config2
						       : WM_NO_ACT;
}

/* Whether an event's period is nanoseconds, of CPU time or of system calls. */
static inline bool wm_attr_weighs_time(const struct wm_attr *attr)
{
	return wm_attr_is_clock(attr) || wm_act_kind_of(attr) == WM_ACT_CALL;
}

/* Fills in a sample's period, address and raw data, which lie in scratch. */
void wm_act_encode(const struct wm_act *act, struct wm_sample *sample, struct wm_out *scratch);
/* act borrows from the sample. False for other events, damage, and later versions. */
bool wm_act_decode(const struct wm_attr *attr, const struct wm_sample *sample, struct wm_act *act);

/* The errno value with which a call failed, or 0. */
static inline int wm_act_error(const struct wm_act *act)
{
	return act->kind == WM_ACT_CALL && act->result < 0 && act->result >= -4095
		       ? (int)-act->result
		       : 0;
}

static inline uint64_t wm_act_duration(const struct wm_act *act)
{
	return act->kind == WM_ACT_CALL ? act->amount : 0;
}
