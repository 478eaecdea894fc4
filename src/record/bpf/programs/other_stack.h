/*
 * Runtimes change to another stack to call C or to collect garbage, and the callers stay on the one
 * that they left. Go and OCaml say where that is. For the rest, such as Erlang, it is wherever the
 * thread was last seen before it jumped. A wrong guess costs a copy that the unwinder never reads.
 */
#pragma once

#include "record/bpf/programs/stacks.h"

enum {
	LONGEST_STEP = 128 << 10, /* that SP takes between two copies without changing stacks */
	BELOW_LAST_SEEN = 8 << 10,
	MEMORY_OF_OTHER_STACK = 1024, /* copies */
	THREAD_LOCAL_WORDS = 64,
	/* The words of Go's record of a thread among which its goroutine is, from 1.18 on. */
	FIRST_GO_CANDIDATE = 20,
	GO_CANDIDATES = 10,
};

/* How Go's record of a goroutine, or of a system stack, has always begun. */
struct goroutine {
	__u64 low, high, guards[2], panic, defer, thread, sp, pc, self;
};

/* And OCaml 5's record of a domain. Its present stack's record begins with the SP that it left. */
struct domain {
	__u64 young_limit, young, young_start, young_end, trigger, stack, handler, pending, c_stack;
};

struct runtime_search {
	__u64 base;
	__u64 go_thread, ocaml_domain;
	union {
		struct goroutine g;
		struct domain domain;
	};
};

/* 0 if it cannot be read. */
static __always_inline __u64 word_at(__u64 address)
{
	__u64 word;

	bpf_probe_read_user(&word, sizeof(word), (void *)address);
	return word;
}

static __always_inline void examine(struct runtime_search *search, __u64 address)
{
	const struct domain *domain = &search->domain;

	if (address < WM_BPF_PAGE || address % 8 ||
	    bpf_probe_read_user(&search->g, sizeof(search->g), (void *)address))
		return;
	if (search->g.self == address && search->g.low < search->g.high)
		search->go_thread = search->g.thread;
	else if (domain->young_start <= domain->young && domain->young <= domain->young_end &&
		 domain->stack && domain->c_stack && word_at(domain->c_stack) == domain->stack)
		search->ocaml_domain = address;
}

/* The linker decides where among the thread's own variables the runtime's is. */
static long try_thread_local(__u32 word, struct runtime_search *search)
{
	examine(search, word_at(search->base - 8 * (word + 1)));
	return search->go_thread || search->ocaml_domain;
}

static long try_thread_field(__u32 word, struct runtime_search *search)
{
	examine(search, word_at(search->base + 8 * (FIRST_GO_CANDIDATE + word)));
	return search->go_thread == search->base;
}

/* Most threads have neither, so the search is repeated ever more seldom. */
static __always_inline void seek_runtime(struct task_struct *task, struct wm_bpf_thread *thread)
{
	struct runtime_search search = { THREAD_POINTER(task) };
	__u32 copies = ++thread->copies;

	if (thread->go_thread || thread->ocaml_domain || copies & (copies - 1))
		return;
	if (KEEPS_RUNTIME_IN_TLS && search.base)
		bpf_loop(THREAD_LOCAL_WORDS, try_thread_local, &search, 0);
	else
		examine(&search, read_register(task, REGISTER_G));
	thread->go_thread = search.go_thread;
	thread->ocaml_domain = search.ocaml_domain;
}

static __always_inline struct wm_other_stack goroutine_left(__u64 go_thread, __u64 sp)
{
	struct runtime_search search = { go_thread };
	const struct goroutine *g = &search.g;

	bpf_loop(GO_CANDIDATES, try_thread_field, &search, 0);
	if (search.go_thread != go_thread || sp - g->low < g->high - g->low ||
	    g->sp - g->low >= g->high - g->low)
		return (struct wm_other_stack){};
	return (struct wm_other_stack){ g->sp, g->pc, (g->high - g->sp) & ~7ULL };
}

static __always_inline bool is_near(__u64 sp, __u64 other)
{
	return sp - other + LONGEST_STEP <= 2 * LONGEST_STEP;
}

/* The threads of a domain take turns, and it tells only of the one that is running. */
static __always_inline void ask_domain(struct wm_bpf_thread *thread, __u64 sp)
{
	__u64 c_stack = word_at(thread->ocaml_domain + __builtin_offsetof(struct domain, c_stack));
	__u64 own =
		word_at(word_at(thread->ocaml_domain + __builtin_offsetof(struct domain, stack)));

	if (is_near(sp, c_stack) || is_near(sp, own))
		thread->last_sp = is_near(sp, c_stack) ? own : c_stack;
}

static __always_inline struct wm_other_stack last_stack_left(struct wm_bpf_thread *thread,
							     struct extent extent)
{
	if (thread->ocaml_domain)
		ask_domain(thread, extent.sp);
	if (thread->last_sp && !is_near(extent.sp, thread->last_sp)) {
		thread->other_sp = thread->last_sp;
		thread->other_stack_age = 0;
	}
	thread->last_sp = extent.sp;
	/* The thread's own stack stays for good, but a fiber may be long gone. */
	if (!thread->other_sp || thread->other_sp - extent.sp < extent.size ||
	    (!extent.is_blind && ++thread->other_stack_age > MEMORY_OF_OTHER_STACK))
		return (struct wm_other_stack){};
	return (struct wm_other_stack){ (thread->other_sp & ~(__u64)PAGE_MASK) - BELOW_LAST_SEEN, 0,
					WM_BPF_LONGEST_OTHER_COPY };
}

/* A global function is verified once, and not for each path that leads to it. */
__noinline int find_other_stack(struct wm_bpf_thread *thread, const struct extent *extent,
				struct wm_other_stack *other)
{
	if (!thread || !extent || !other || !extent->size)
		return 0;
	seek_runtime(bpf_get_current_task_btf(), thread);
	*other = thread->go_thread ? goroutine_left(thread->go_thread, extent->sp)
				   : last_stack_left(thread, *extent);
	return 0;
}

/* Of the current thread, given the extent of its present stack. The size is 0 if there is none. */
static __always_inline struct wm_other_stack other_stack_of(struct wm_bpf_thread *thread,
							    struct extent extent)
{
	struct wm_other_stack other = {};

	find_other_stack(thread, &extent, &other);
	other.size = least(other.size, WM_BPF_LONGEST_OTHER_COPY);
	return other;
}

static __always_inline __u32 room_for(struct wm_other_stack other)
{
	return other.size ? sizeof(other) + other.size : 0;
}

/* Returns where the present stack goes. */
static __always_inline void *copy_other_stack(struct wm_bpf_copy *copy, void *to,
					      struct wm_other_stack other)
{
	struct wm_other_stack *head = to;
	struct copying copying = { { other.start, other.size }, (void *)(head + 1) };
	__u64 room = room_for(other);

	keep_bound(room);
	copy->other_size = room;
	if (!room || room > sizeof(other) + WM_BPF_LONGEST_OTHER_COPY)
		return to;
	bpf_loop(other.size / WM_BPF_PAGE + 2, copy_page, &copying, 0);
	*head = other;
	head->size = copying.copied;
	return to + room;
}
