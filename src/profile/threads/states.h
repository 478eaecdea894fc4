/*
 * Divides each thread's time into stretches: running, blocked, runnable, or unknown where the
 * recording cannot say. It is told what happened in time order, and hands each stretch on as it
 * ends, so its memory grows only with the threads.
 *
 * A stretch counts only if both of its ends were seen and no record was lost in between.
 */
#pragma once

#include "base/strings.h"
#include "base/table.h"
#include "machine/machine.h"
#include "perfdata/payload/waits.h"

enum wm_state {
	WM_STATE_UNKNOWN,
	WM_STATE_RUNNING,
	/* Where no wake-up was recorded, it lasts until the thread runs again. */
	WM_STATE_BLOCKED,
	WM_STATE_RUNNABLE,
};

/* In place of a waker's thread: an outsider's index or a wm_interrupt, added to these; or none. */
#define WM_OUTSIDER (UINT32_C(1) << 31)
#define WM_INTERRUPT (WM_NONE - WM_INTERRUPTS)
#define WM_NO_WAKER WM_NONE

struct wm_waker {
	uint32_t thread; /* an instance, or one of the above */
	uint32_t stack;
};

/*
 * Under load, only a sample of the short waits have stacks. Each such stack also stands for some
 * others of its length, which are left out.
 */
struct wm_stretch {
	uint64_t begin;
	uint64_t end;
	struct wm_waker waker; /* of a blocked stretch */
	uint32_t stack;        /* of a wait; 0, the empty stack, if it is not known */
	uint32_t object;       /* that a blocked stretch waits on, from 1; 0 if it is not known */
	uint16_t others;       /* that its stack stands for */
	uint16_t waker_others; /* that its waker's stack stands for */
	uint8_t state;         /* enum wm_state */
	bool preempted : 1;    /* runnable because it lost the CPU, not because it was woken */
	bool throttled : 1;    /* runnable, and held by a CPU quota */
	bool left_out : 1;
	bool unfinished : 1;      /* it went on after the recording of switches ended */
	bool waker_is_holder : 1; /* it was seen holding the lock, and the wake-up was not recorded
				   */
	unsigned zero : 19;       /* so that equal stretches have equal bytes */
};

/* A thread from its birth to its exit: a tid that recurs has several. Its index is its id. */
struct wm_thread_instance {
	int32_t pid;
	int32_t tid;
	const char *name;      /* its latest, borrowed from the machine */
	const char *cgroup;    /* the same, or NULL */
	uint64_t born;         /* 0 if that was before the recording */
	uint32_t earlier;      /* the last life with this tid, or WM_NONE */
	int32_t cpu;           /* that it last ran on, or -1 */
	uint32_t parent;       /* the instance that started it, or WM_NONE */
	uint64_t ended;        /* 0 unless its exit was seen */
	const char *arguments; /* of a process's first thread, or NULL */

	struct wm_stretch now; /* begin is 0 until the thread is first seen */
	uint64_t losses;       /* as of now.begin */
	uint32_t next_stack;   /* of the switch that is about to come */
	uint32_t next_object;
	uint64_t woken_early;      /* when it was last woken before it had left the CPU */
	struct wm_stretch held[2]; /* the parts of a wait whose stack may still come */
	uint8_t held_count;
	bool newborn;
	bool exited;
};

/* A negative errno value ends the reading. */
typedef int wm_stretch_sink(void *context, uint32_t instance, const struct wm_stretch *stretch);

/* Zero-initialised but for the sink is empty. */
struct wm_states {
	wm_stretch_sink *sink;
	void *context;

	WM_VEC(struct wm_thread_instance) instances;
	WM_TABLE(struct wm_latest_instance {
		int32_t key; /* tid */
		uint32_t instance;
	}) latest;
	uint32_t likely[64]; /* in that, by the low bits of a tid */
	WM_TABLE(struct wm_wait_object {
		struct wm_wait_object_key {
			uint64_t value;
			int32_t pid;
			uint32_t kind; /* enum wm_wait_object_kind */
		} key;
		const char *name; /* of the variable that holds it, or NULL */
		uint64_t offset;  /* in that */
	}) objects;
	WM_TABLE(struct wm_outsider {
		struct wm_outsider_key {
			int32_t pid;
			char name[16];
		} key;
	}) outsiders; /* wakers that were not recorded */
	struct wm_strings strings;
	uint32_t command;       /* the instance that the recording began with, */
	uint64_t command_began; /* if this is not 0 */
	uint64_t losses;
	uint64_t last_time;
	bool has_switches; /* the recording has some, or was set up to */
	bool has_wakers;
	bool had_clock_of_cpus; /* at some time */
	bool paused;            /* switches are not being recorded just now */
	bool detail_dropped;    /* at some time, to bound the cost of recording */
	unsigned detail;        /* WM_DETAIL_*, as last noted */
};

void wm_states_free(struct wm_states *states);

/* The thread's current life, which is added if it is new. WM_NONE when memory runs out. */
uint32_t wm_states_instance(struct wm_states *states, const struct wm_thread *thread);
/* The life that had this tid at this time, or WM_NONE. */
uint32_t wm_states_instance_at(const struct wm_states *states, int32_t tid, uint64_t time);

/* Takes any record but a sample, once the machine has. */
int wm_states_apply(struct wm_states *states, struct wm_machine *machine,
		    const struct wm_record *record);
/* The same for a switch of this thread. */
int wm_states_switch(struct wm_states *states, const struct wm_thread *thread,
		     const struct wm_record *record);
/* The thread was seen on a CPU. */
int wm_states_sampled(struct wm_states *states, const struct wm_thread *thread, uint64_t time);
/* Takes a note from this thread, with its sample's stack. */
int wm_states_note(struct wm_states *states, const struct wm_thread *thread, uint64_t time,
		   struct wm_wait_note note, uint32_t stack);
/* Takes the arguments of a thread's process. */
int wm_states_take_arguments(struct wm_states *states, const struct wm_thread *thread,
			     const char *arguments);
/* The arguments of a thread's process, or NULL. */
const char *wm_states_arguments(const struct wm_states *states, uint32_t thread);
/* Ends every stretch at the last time that was seen. */
int wm_states_finish(struct wm_states *states);

/* "unknown", "running", "blocked" or "runnable". */
const char *wm_state_name(enum wm_state state);

/* The waker for a process that was not recorded. WM_NO_WAKER when memory runs out. */
uint32_t wm_states_outsider(struct wm_states *states, int32_t pid, const char *name);

/* As in "[timer]", or an outsider's name, which lasts once the reading is over. NULL for a thread
 * or none. */
const char *wm_foreign_waker_name(const struct wm_states *states, uint32_t waker);

/* The same in words, as in "a timer". */
void wm_write_foreign_waker(const struct wm_states *states, uint32_t waker, struct wm_out *out);

static inline bool wm_waker_is_thread(uint32_t waker)
{
	return waker < WM_OUTSIDER;
}

static inline bool wm_waker_is_interrupt(uint32_t waker)
{
	return waker - WM_INTERRUPT < WM_INTERRUPTS;
}

static inline bool wm_stretch_is_wait(const struct wm_stretch *stretch)
{
	return stretch->state == WM_STATE_BLOCKED || stretch->state == WM_STATE_RUNNABLE;
}
