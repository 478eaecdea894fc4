/*
 * What the BPF programs and the recorder share. Each CPU has a ring in a mapped array, which takes
 * no lock, and in which a record can be of any length and is written in place.
 */
#pragma once

#include <linux/types.h>

#include "abi/other_stack.h"

enum {
	WM_BPF_PAGE = 4096,
	WM_BPF_LONGEST_COPY = 1 << 20,
	WM_BPF_LONGEST_OTHER_COPY = 32 << 10,
	WM_BPF_FRAMES = 127,
	WM_BPF_NAME_SIZE = 16,
	/* The words at the start of a thread's saved user registers. */
	WM_BPF_REGISTERS = 36,
};

/* No wait of this many nanoseconds or more goes without its stacks. */
#define WM_BPF_LONG_WAIT 10000000

enum wm_bpf_scope { WM_BPF_TASKS, WM_BPF_CGROUP, WM_BPF_MACHINE };
enum wm_bpf_heirs { WM_BPF_NO_HEIRS, WM_BPF_THREADS, WM_BPF_ALL_HEIRS };

/* Fixed before loading, so the verifier drops the code that they rule out. */
struct wm_bpf_settings {
	__u64 cgroup;
	__u32 ring_size; /* a power of two */
	__u32 pid_namespace;
	__u32 longest_copy;
	__u8 scope;
	__u8 heirs;
	__u8 has_nmi; /* an event may interrupt the scheduler */
	__u8 wait_stacks;
	__u8 all_wait_stacks;
	/* Stands for a page that is not resident. Zeros would pass for the root of a stack. */
	__u8 hole[WM_BPF_PAGE];
};

/* The value of each of the target's threads in the task storage. */
struct wm_bpf_thread {
	__s32 pid; /* in the recorder's namespace; 0 until the command has been executed */
	__s32 tid;
	__u64 stack_top; /* of a thread other than the first; else 0 */
	__u64 left_at;   /* when its wait began; 0 if that was before the recording */
	__u64 run_queue; /* these two tell whether its group was throttled meanwhile */
	__u64 throttled_time;
	__u64 go_thread;    /* the address of Go's record of it, if it has one */
	__u64 ocaml_domain; /* likewise */
	__u64 last_sp;      /* in its latest copy */
	__u64 other_sp;     /* in the latest copy that was of another stack */
	__u32 copies;
	__u32 other_stack_age; /* in copies */
	__u8 throttled;
	__u8 in_disk_wait;
	__u8 has_stack;
	__u8 is_running; /* or newborn */
};

enum wm_bpf_kind {
	WM_BPF_ENTERS,      /* detail: whether a quota held it */
	WM_BPF_BLOCKS,      /* detail: WM_BPF_ON_DISK and so on; number, value: call, argument */
	WM_BPF_PREEMPTED,   /* or woken before it had left */
	WM_BPF_WAKES,       /* value: the tid of the woken thread */
	WM_BPF_INTERRUPTED, /* an interrupt woke it; detail: a wm_bpf_cause */
	WM_BPF_WOKEN,       /* a struct wm_bpf_outside_wake; value: the waker's pid */
	WM_BPF_COPY, /* a struct wm_bpf_copy; detail: whether the sample hit one of our programs */
	/* These are a struct wm_bpf_wait_stack; number: how many such waits it stands for. */
	WM_BPF_STACK_AT_SWITCH,
	WM_BPF_STACK_AT_RETURN,
	WM_BPF_STACK_OF_WAKER, /* in place of WM_BPF_WAKES */
};

enum { WM_BPF_ON_DISK = 1, WM_BPF_HAS_STACK = 2 };
enum { WM_BPF_NO_CALL = 0xffff };
enum wm_bpf_cause { WM_BPF_NO_CAUSE, WM_BPF_TIMER, WM_BPF_DISK, WM_BPF_NETWORK, WM_BPF_DEVICE };

struct wm_bpf_record {
	__u32 size; /* a multiple of 8 */
	__u8 kind;
	__u8 detail;
	__u16 number;
	__u64 time;
	__s32 pid;
	__s32 tid;
	__u64 value;
};

struct wm_bpf_outside_wake {
	struct wm_bpf_record record;
	char name[WM_BPF_NAME_SIZE];
};

/* Where the programs work in the target's time with interrupts off. */
enum wm_bpf_site { WM_BPF_AT_SWITCH, WM_BPF_AT_WAKE, WM_BPF_SITES };

/* The user stack for the sample that this CPU's perf ring gets next. Its bytes follow. */
struct wm_bpf_copy {
	struct wm_bpf_record record;
	__u64 worked[WM_BPF_SITES]; /* nanoseconds so far, on this CPU */
	__u64 sp;
	__u32 copied;
	__u32 resident;   /* the bytes before the first hole */
	__u64 other_size; /* of a struct wm_other_stack and its bytes, which come first; or 0 */
};

struct wm_bpf_wait_stack {
	struct wm_bpf_copy copy;
	__s32 kernel_size; /* bytes of these two chains; negative if there is none */
	__s32 user_size;
	__u64 registers[WM_BPF_REGISTERS];
	__u64 kernel[WM_BPF_FRAMES];
	__u64 user[WM_BPF_FRAMES];
};

/* A record never wraps: it runs on past the ring's end, into so much more room. */
#define WM_BPF_RING_SLACK                                                                     \
	(sizeof(struct wm_bpf_wait_stack) + WM_BPF_LONGEST_OTHER_COPY + WM_BPF_LONGEST_COPY + \
	 2 * WM_BPF_PAGE)

/*
 * Interrupts nest, so several records may be under way. All are whole whenever as much has been
 * committed as reserved, and head is the latest such point that a writer saw.
 */
struct wm_bpf_ring {
	__u64 reserved;
	__u64 committed;
	__u64 head;
	__u64 lost;
	__u64 lost_stacks;

	/* The programs' own state on this CPU. */
	__u64 worked[WM_BPF_SITES];
	__u8 runs[WM_BPF_SITES];
	__u8 is_working;
	__u64 spent_until; /* of the time that stacks of waits may take */
	__u64 random;
	__s32 switched_to; /* the kernel's own number for the thread */
	__u16 return_weight;
	__u8 hard_cause;
	__u8 soft_cause;
	__u8 sending; /* the packets that arrive next are the current thread's own */

	/* The recorder writes these. */
	__u64 tail __attribute__((aligned(128)));
	__u8 takes_switches;

	__u8 data[] __attribute__((aligned(128)));
};
