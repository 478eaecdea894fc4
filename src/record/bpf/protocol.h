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
	__u32 heap_interval;
	__u8 scope;
	__u8 heirs;
	__u8 has_nmi; /* an event may interrupt the scheduler */
	__u8 has_uprobes;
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
	__u64 python_thread;   /* the address of its PyThreadState, as last found */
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
	WM_BPF_PYTHON,      /* a struct wm_python_reading follows */
	WM_BPF_COPY, /* a struct wm_bpf_copy; detail: whether the sample hit one of our programs */
	/* These are a struct wm_bpf_wait_stack; number: how many such waits it stands for. */
	WM_BPF_STACK_AT_SWITCH,
	WM_BPF_STACK_AT_RETURN,
	WM_BPF_STACK_OF_WAKER, /* in place of WM_BPF_WAKES */
	/* From probes. */
	WM_BPF_HIT,        /* a struct wm_bpf_hit */
	WM_BPF_ALLOCATION, /* a struct wm_bpf_allocation; value: the block */
	WM_BPF_FREE,       /* value: the block */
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
	__u64 trapped_ip; /* where a uprobe has put the thread for the moment; else 0 */
	__u64 true_ip;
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

/* What it means that a thread passes a probed instruction. */
enum wm_bpf_hook_role {
	WM_HOOK_ENTERS,  /* a function */
	WM_HOOK_RETURNS, /* it is about to */
	WM_HOOK_LANDS,   /* it has, and is in the caller */
	WM_HOOK_BEGINS,  /* these two for a pair of points */
	WM_HOOK_ENDS,
	WM_HOOK_LAPS, /* both, in the other order */
	WM_HOOK_THROWS,
	WM_HOOK_CATCHES,
	WM_HOOK_JUMPS,     /* glibc's longjmp */
	WM_HOOK_ALLOCATES, /* or frees, or both */
	WM_HOOK_ALLOCATED,
	WM_HOOK_CLEARS, /* a tail call, which may be of memset on the new block */
};

/* constant + base + (index << index_shift), or what memory holds there. */
struct wm_bpf_operand {
	__s64 constant;
	__u8 base; /* these two are places among the saved registers plus 1, or 0 */
	__u8 index;
	__u8 index_shift;
	__u8 size; /* bytes; 0 if there is no operand */
	__u8 is_signed;
	__u8 in_memory;
	__u8 is_second_byte; /* as x86's AH */
	__u8 is_text;        /* it points at one, whose length the next operand may give */
};

static inline __u64 wm_bpf_narrow(const struct wm_bpf_operand *operand, __u64 value)
{
	unsigned unused = (64 - 8 * operand->size) & 63;

	value = value >> (operand->is_second_byte ? 8 : 0) << unused;
	return operand->is_signed ? (__u64)((__s64)value >> unused) : value >> unused;
}

enum { WM_HOOK_ID, WM_HOOK_ID_LENGTH, WM_HOOK_LABEL, WM_HOOK_LABEL_LENGTH, WM_HOOK_OPERANDS };
/* For WM_HOOK_ALLOCATES. The last is where posix_memalign puts its block. */
enum { WM_HOOK_SIZE, WM_HOOK_COUNT, WM_HOOK_OLD_BLOCK, WM_HOOK_RESULT };
/* For WM_HOOK_CLEARS, beside WM_HOOK_RESULT: memset's byte. */
enum { WM_HOOK_FILL };

enum { WM_BPF_HOOKS = 64, WM_BPF_LABEL = 256, WM_BPF_HEAP_COPY = 63 << 10 };

/* What to do at some probed instructions. */
struct wm_bpf_hook {
	struct wm_bpf_operand operands[WM_HOOK_OPERANDS];
	__u32 role;
	__u16 is_go;
	__u16 cost; /* of a hit on the allocator, in nanoseconds */
};

/*
 * The record's number is the hook. A call is known by its frame and caller, which are the same at
 * both its ends. A label's text may follow, with a NUL.
 */
struct wm_bpf_hit {
	struct wm_bpf_record record; /* value: the id */
	__u64 frame; /* SP at the entry; in Go, whose stacks move, how far below the top that is */
	union {
		__u64 caller;
		__u64 deepest_frame; /* a catch or a longjmp ends those from here to frame */
	};
	__u64 goroutine;
	__u64 label; /* if it is a number */
	__u64 cpu;
};

/* The stack's bytes follow, from SP as it is before the allocator returns. */
struct wm_bpf_allocation {
	struct wm_bpf_copy copy;
	__u64 size;
	__u64 interval;
	__u64 caller;
	__u64 frame_pointer;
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
	__u64 lost_hits;
	__u64 lost_blocks; /* allocations and frees */
	__u64 heap_time;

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
