#include "record/events/attrs.h"

#include <time.h>

#include "tracker/chain_fixup.h"

enum {
	/* Builds and servers that fork fill a ring with mappings, whatever the rate. */
	SMALLEST_WANTED = 512 << 10,
	BACKWARD_WANTED = 4 << 20,
	LARGEST_WANTED = 32 << 20,
	LARGEST_TOTAL = 1 << 30,
	FEW_CPUS = 4, /* whose rings one thread can always drain */
	RECORD_WITHOUT_STACK = 1500,
	RATE_OF_COUNTED_EVENTS = 10000, /* a guess, where only a period is known */
};

/* Such events are for seeing each occurrence, so they have no frequency. */
static bool is_traced(const struct wm_attr *attr)
{
	return attr->type == WM_TYPE_TRACEPOINT || attr->type == WM_TYPE_BREAKPOINT;
}

/* One that may flood its ring would cost mappings, and one that some CPUs lack would miss some. */
static bool has_unfit_event(const wm_event_specs *events)
{
	wm_vec_each(event, events)
		if (is_traced(&event->attr) || wm_tracer_of(event) || event->cpus[0])
			return true;
	return false;
}

bool wm_needs_task_event(const struct wm_record_options *options, const struct wm_target *target)
{
	bool may_share_draining =
		options->threads ? options->threads > 1 : target->cpus.count > FEW_CPUS;

	return options->delay || options->overwrite || options->target.cpus.count ||
	       may_share_draining || has_unfit_event(&options->events);
}

static void ask_to_follow(struct wm_attr *attr, bool may_wait,
			  const struct wm_record_options *options, const struct wm_target *target)
{
	attr->sample_type |= WM_SAMPLE_IDENTIFIER | WM_SAMPLE_IP | WM_SAMPLE_TID | WM_SAMPLE_TIME |
			     WM_SAMPLE_CPU;
	attr->read_format |= WM_READ_LOST;
	attr->flags |= WM_ATTR_DISABLED | WM_ATTR_SAMPLE_ID_ALL | WM_ATTR_USE_CLOCKID;
	attr->clockid = CLOCK_MONOTONIC;
	if (target->command && !(may_wait && options->delay))
		attr->flags |= WM_ATTR_ENABLE_ON_EXEC;
	if (!target->cpu_wide && !options->target.no_inherit)
		attr->flags |= WM_ATTR_INHERIT |
			       (options->target.threads_only ? WM_ATTR_INHERIT_THREAD : 0);
}

static void ask_for_tasks(struct wm_attr *attr, const struct wm_record_options *options,
			  const struct wm_target *target)
{
	attr->flags |= WM_ATTR_TASK | WM_ATTR_COMM | WM_ATTR_COMM_EXEC | WM_ATTR_MMAP |
		       WM_ATTR_MMAP2 | WM_ATTR_KSYMBOL;
	if (wm_wants_data_mappings(options))
		attr->flags |= WM_ATTR_MMAP_DATA;
	/* They tell a decoder whose each part of a CPU's trace is. */
	if (wm_wants_trace(options))
		attr->flags |= WM_ATTR_CONTEXT_SWITCH;
	if (target->cpu_wide)
		attr->flags |=
			WM_ATTR_NAMESPACES | WM_ATTR_CGROUP | WM_ATTR_BPF_EVENT | WM_ATTR_TEXT_POKE;
}

static void ask_for_stacks(struct wm_event_spec *spec, const struct wm_record_options *options)
{
	enum wm_call_graph method = spec->no_stack ? WM_CALL_GRAPH_NONE : wm_call_graph_of(options);
	struct wm_attr *attr = &spec->attr;

	if (method != WM_CALL_GRAPH_NONE)
		attr->sample_type |= WM_SAMPLE_CALLCHAIN;
	if (method == WM_CALL_GRAPH_DWARF && WM_ARCH_HOST != WM_ARCH_OTHER) {
		attr->sample_type |= WM_SAMPLE_REGS_USER | WM_SAMPLE_STACK_USER;
		attr->sample_regs_user = wm_unwind_regs_mask(WM_ARCH_HOST);
		attr->sample_stack_user =
			spec->stack_copy ?: options->stack_copy ?: WM_MAX_STACK_COPY;
	}
}

static void choose_rate(struct wm_attr *attr, const struct wm_record_options *options)
{
	if (!attr->sample_period && (options->period || is_traced(attr))) {
		attr->sample_period = options->period ?: 1;
	} else if (!attr->sample_period) {
		attr->flags |= WM_ATTR_FREQ;
		attr->sample_freq = options->frequency ?: WM_DEFAULT_FREQUENCY;
	}
	/*
	 * Asked for the period too, a software event ignores a fixed one and samples each time. A
	 * tracepoint that counts nanoseconds needs just that, or it would sample each of them.
	 */
	if (attr->flags & WM_ATTR_FREQ ||
	    (attr->type == WM_TYPE_TRACEPOINT && attr->sample_period == 1))
		attr->sample_type |= WM_SAMPLE_PERIOD;
}

static void ask_for_samples(struct wm_event_spec *spec, const struct wm_record_options *options,
			    const struct wm_target *target)
{
	struct wm_attr *attr = &spec->attr;

	choose_rate(attr, options);
	if (attr->type == WM_TYPE_TRACEPOINT)
		attr->sample_type |= WM_SAMPLE_RAW;
	if (options->data_addresses || attr->type == WM_TYPE_BREAKPOINT)
		attr->sample_type |= WM_SAMPLE_ADDR;
	if (options->overwrite)
		attr->flags |= WM_ATTR_WRITE_BACKWARD;
	if (target->cpu_wide)
		attr->sample_type |= WM_SAMPLE_CGROUP;
	ask_for_stacks(spec, options);
	/* A leaf keeps its caller in a register, which the kernel's walk leaves out. */
	if (WM_ARCH_HOST == WM_ARCH_ARM64 && attr->sample_type & WM_SAMPLE_CALLCHAIN &&
	    !wm_has_stack_copies(attr)) {
		attr->sample_type |= WM_SAMPLE_REGS_USER;
		attr->sample_regs_user |= WM_BIT(WM_ARM64_LINK_REGISTER);
	}
}

/* The kernel gives a stack copy all the room that it asks for, and the trace what is left. */
static void ask_for_trace_sample(struct wm_attr *attr)
{
	uint32_t room = WM_ALIGN_UP(WM_MAX_AUX_SAMPLE + 8 - attr->aux_sample_size, 8);

	attr->sample_type |= WM_SAMPLE_AUX;
	attr->sample_stack_user = WM_MIN(attr->sample_stack_user, room);
}

/* The registers say whether the program has 32 bits, and where it is should its stack be lost. */
static void ask_for_facts(struct wm_attr *attr)
{
	enum { X86_IP = 8, ARM64_PC = 32 };

	attr->sample_type |= attr->type == WM_TYPE_TRACEPOINT ? WM_SAMPLE_RAW : WM_SAMPLE_ADDR;
	if (WM_ARCH_HOST == WM_ARCH_OTHER)
		return;
	attr->sample_type |= WM_SAMPLE_REGS_USER;
	attr->sample_regs_user = WM_BIT(WM_ARCH_HOST == WM_ARCH_ARM64 ? ARM64_PC : X86_IP);
}

void wm_attr_complete(struct wm_event_spec *spec, enum wm_role role, bool first,
		      const struct wm_record_options *options, const struct wm_target *target)
{
	struct wm_attr *attr = &spec->attr;

	ask_to_follow(attr, role != WM_ROLE_TASKS, options, target);
	if (!spec->sides_given)
		attr->flags |= WM_ATTR_EXCLUDE_GUEST;
	if (role == WM_ROLE_TASKS || (first && !wm_needs_task_event(options, target)))
		ask_for_tasks(attr, options, target);
	if (wm_tracer_of(spec)) {
		attr->sample_period = attr->sample_period ?: options->period ?: 1;
		return;
	}
	if (role >= WM_ROLE_CLOCK_OF_THREADS)
		attr->flags &= ~WM_ATTR_ENABLE_ON_EXEC;
	if (role == WM_ROLE_SAMPLES || wm_is_supplement(role)) {
		ask_for_samples(spec, options, target);
		if (attr->aux_sample_size)
			ask_for_trace_sample(attr);
		return;
	}
	attr->sample_period = 1;
	if (role == WM_ROLE_SWITCHES)
		attr->flags |= WM_ATTR_CONTEXT_SWITCH;
	if (role == WM_ROLE_WAKERS)
		attr->sample_type |= WM_SAMPLE_RAW;
	if (role == WM_ROLE_FACTS || role == WM_ROLE_STACKS_OF_FACTS)
		ask_for_facts(attr);
	if (role == WM_ROLE_STACKS_AT_SWITCH || role == WM_ROLE_WAKERS ||
	    role == WM_ROLE_STACKS_OF_FACTS)
		ask_for_stacks(spec, options);
}

/* Members run whenever their leader does. If its samples read them, they take none themselves. */
static void join_group(struct wm_event_spec *leader, size_t size)
{
	bool is_read = false;

	for (size_t i = 0; i < size; i++)
		is_read |= leader[i].read_in_sample;
	if (is_read) {
		leader->attr.sample_type |= WM_SAMPLE_READ;
		leader->attr.read_format |= WM_READ_ID | (size > 1 ? WM_READ_GROUP : 0);
	}
	for (struct wm_event_spec *member = leader + 1; member < leader + size; member++) {
		member->attr.flags &= ~(WM_ATTR_DISABLED | WM_ATTR_ENABLE_ON_EXEC);
		if (!is_read)
			continue;
		member->attr.flags &= ~WM_ATTR_FREQ;
		member->attr.sample_period = 0;
		/* perf prints a member's count only if its attr has the leader's fields. */
		member->attr.sample_type = leader->attr.sample_type;
		member->attr.read_format = leader->attr.read_format;
		member->attr.sample_regs_user = leader->attr.sample_regs_user;
		member->attr.sample_stack_user = leader->attr.sample_stack_user;
	}
}

void wm_attrs_complete(wm_event_specs *events, const struct wm_record_options *options,
		       const struct wm_target *target)
{
	const struct wm_event_spec *leader = events->items;

	wm_vec_each(event, events) {
		if (!event->is_member)
			leader = event;
		else if (wm_tracer_of(leader) && !wm_needs_tracer(&event->attr))
			event->attr.aux_sample_size = (uint32_t)options->trace_sample_size;
		wm_attr_complete(event, WM_ROLE_SAMPLES, event == events->items, options, target);
	}
	wm_vec_each(event, events)
		if (!event->is_member)
			join_group(event, wm_group_size(events, event));
}

/*
 * A program on a tracepoint runs before any filter or period. On arm64, kernels before 6.6 do not
 * step over a breakpoint that has a program.
 */
bool wm_suits_bpf(const struct wm_event_spec *spec, enum wm_role role)
{
	const struct wm_attr *attr = &spec->attr;

	if (attr->type == WM_TYPE_TRACEPOINT &&
	    (spec->filter || attr->flags & WM_ATTR_FREQ || attr->sample_period != 1))
		return false;
	if ((attr->type == WM_TYPE_BREAKPOINT && WM_ARCH_HOST == WM_ARCH_ARM64) ||
	    (spec->stack_copy && role == WM_ROLE_SAMPLES) || !attr->sample_period)
		return false;
	return wm_has_stack_copies(attr) || wm_attr_is_clock(attr);
}

static uint64_t rate_of(const struct wm_attr *attr)
{
	if (attr->flags & WM_ATTR_FREQ)
		return WM_MIN(attr->sample_freq, WM_SECOND);
	if (!attr->sample_period)
		return 0;
	return wm_attr_is_clock(attr) ? WM_SECOND / attr->sample_period : RATE_OF_COUNTED_EVENTS;
}

uint64_t wm_expected_rate(const wm_event_specs *events)
{
	uint64_t rate = 0;

	wm_vec_each(event, events)
		rate += rate_of(&event->attr);
	return rate;
}

size_t wm_largest_record(const struct wm_attr *attr)
{
	return WM_MIN(attr->sample_stack_user + RECORD_WITHOUT_STACK, (uint32_t)WM_RECORD_MAX_SIZE);
}

size_t wm_ring_size_wanted(const wm_event_specs *events, size_t cpu_count, bool backward)
{
	uint64_t per_second = 0;

	wm_vec_each(event, events)
		per_second += rate_of(&event->attr) * wm_largest_record(&event->attr);

	/* Twice that, since it is rounded down to a power of two. */
	uint64_t size = 2 * per_second / 1000 * WM_RING_MILLISECONDS;

	size = WM_MIN(size, WM_MIN((uint64_t)LARGEST_WANTED, LARGEST_TOTAL / cpu_count));
	size = WM_MAX(size, (uint64_t)(backward ? BACKWARD_WANTED : SMALLEST_WANTED));
	return WM_BIT(63 - __builtin_clzll(size));
}

size_t wm_ring_size_least(const wm_event_specs *events)
{
	size_t size = (size_t)getpagesize();

	wm_vec_each(event, events)
		while (size < 2 * wm_largest_record(&event->attr))
			size *= 2;
	return size;
}
