#include "record/attrs.h"

#include <time.h>

enum {
	/* What a ring should hold, for when the draining thread is kept from running. */
	RING_MILLISECONDS = 50,
	/* Builds and servers that fork fill a ring with mappings, whatever the rate. */
	SMALLEST_WANTED = 512 << 10,
	LARGEST_WANTED = 32 << 20,
	LARGEST_TOTAL = 1 << 30,
	RECORD_WITHOUT_STACK = 1500,
	RATE_OF_COUNTED_EVENTS = 10000, /* a guess, where only a period is known */
};

void wm_attr_for_sampling(struct wm_attr *attr, const struct wm_record_options *options, bool first)
{
	attr->sample_type |= WM_SAMPLE_IDENTIFIER | WM_SAMPLE_IP | WM_SAMPLE_TID | WM_SAMPLE_TIME |
			     WM_SAMPLE_CPU;
	attr->read_format |= WM_READ_LOST;
	attr->flags |= WM_ATTR_DISABLED | WM_ATTR_ENABLE_ON_EXEC | WM_ATTR_INHERIT |
		       WM_ATTR_SAMPLE_ID_ALL | WM_ATTR_EXCLUDE_GUEST | WM_ATTR_USE_CLOCKID |
		       WM_ATTR_WATERMARK;
	attr->clockid = CLOCK_MONOTONIC;
	if (first)
		attr->flags |= WM_ATTR_TASK | WM_ATTR_COMM | WM_ATTR_COMM_EXEC | WM_ATTR_MMAP |
			       WM_ATTR_MMAP2 | WM_ATTR_KSYMBOL;
	/* Asked for the period too, a software event would ignore a fixed one and sample every
	 * time. */
	if (options->period) {
		attr->sample_period = options->period;
	} else {
		attr->flags |= WM_ATTR_FREQ;
		attr->sample_freq = options->frequency ? options->frequency : WM_DEFAULT_FREQUENCY;
		attr->sample_type |= WM_SAMPLE_PERIOD;
	}
	if (options->call_graph != WM_CALL_GRAPH_NONE)
		attr->sample_type |= WM_SAMPLE_CALLCHAIN;
	if (options->call_graph == WM_CALL_GRAPH_DWARF && WM_ARCH_HOST != WM_ARCH_OTHER) {
		attr->sample_type |= WM_SAMPLE_REGS_USER | WM_SAMPLE_STACK_USER;
		attr->sample_regs_user = wm_unwind_regs_mask(WM_ARCH_HOST);
		attr->sample_stack_user =
			options->stack_copy ? options->stack_copy : WM_MAX_STACK_COPY;
	}
}

static uint64_t expected_rate(const struct wm_attr *attr)
{
	if (attr->flags & WM_ATTR_FREQ)
		return attr->sample_freq;
	return wm_attr_is_clock(attr) ? WM_SECOND / attr->sample_period : RATE_OF_COUNTED_EVENTS;
}

static size_t power_of_two_within(uint64_t bytes)
{
	return bytes ? WM_BIT(63 - __builtin_clzll(bytes)) : 0;
}

size_t wm_ring_size_wanted(const wm_event_specs *events, size_t cpu_count)
{
	uint64_t per_second = 0;

	wm_vec_each(event, events)
		per_second += WM_MIN(expected_rate(&event->attr), WM_SECOND) *
			      (event->attr.sample_stack_user + RECORD_WITHOUT_STACK);

	uint64_t size = 2 * per_second / 1000 * RING_MILLISECONDS;

	size = WM_MIN(size, WM_MIN((uint64_t)LARGEST_WANTED, LARGEST_TOTAL / cpu_count));
	return power_of_two_within(WM_MAX(size, (uint64_t)SMALLEST_WANTED));
}

size_t wm_ring_size_allowed(const struct wm_permissions *permissions, size_t cpu_count)
{
	uint64_t each = permissions->locked_bytes / cpu_count,
		 control_page = (uint64_t)getpagesize();

	return power_of_two_within(each > control_page ? each - control_page : 0);
}

size_t wm_ring_size_least(const wm_event_specs *events)
{
	size_t size = (size_t)getpagesize();

	wm_vec_each(event, events)
		while (size < 2 * WM_MIN(event->attr.sample_stack_user + RECORD_WITHOUT_STACK,
					 (uint32_t)WM_RECORD_MAX_SIZE))
			size *= 2;
	return size;
}
