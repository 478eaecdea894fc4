#include "record/sampler.h"

#include "base/units.h"
#include "event/cpus.h"
#include "record/attrs.h"

/* Not an errno value: the events opened, but their rings did not fit the allowance. */
enum { RINGS_TOO_LARGE = 1 };

struct plan {
	wm_event_specs events;
	wm_u32_vec cpus;
	struct wm_permissions permissions;
	pid_t pid;
	size_t ring_size;
	size_t watermark;
};

static void plan_free(struct plan *plan)
{
	wm_vec_free(&plan->events);
	wm_vec_free(&plan->cpus);
}

void wm_sampler_close(struct wm_sampler *sampler)
{
	wm_vec_each(ring, &sampler->rings)
		wm_ring_unmap(&ring->ring);
	wm_vec_each(descriptor, &sampler->descriptors)
		close(descriptor->fd);
	wm_vec_free(&sampler->rings);
	wm_vec_free(&sampler->descriptors);
	wm_header_free(&sampler->events);
	sampler->events = (struct wm_header){};
}

/* The first event on a CPU maps the ring, and the others are sent to it. */
static int connect_ring(struct wm_sampler *sampler, const struct plan *plan, size_t index, int fd,
			struct wm_error *err)
{
	if (index < sampler->rings.count)
		return ioctl(fd, WM_IOC_SET_OUTPUT, sampler->rings.items[index].fd) < 0
			       ? wm_fail_errno(err, "cannot share a ring between the events")
			       : 0;
	if (!wm_vec_push(&sampler->rings,
			 (struct wm_cpu_ring){ .fd = fd, .cpu = plan->cpus.items[index] }))
		return -ENOMEM;

	int rc = wm_ring_map(&wm_vec_last(&sampler->rings)->ring, fd, plan->ring_size);

	if (rc == -EPERM || rc == -ENOMEM)
		return RINGS_TOO_LARGE;
	return rc < 0 ? wm_error_prefix(err, rc, "cannot map a ring") : 0;
}

static int open_on_cpu(struct wm_sampler *sampler, const struct plan *plan,
		       struct wm_event_spec *spec, size_t index, struct wm_error *err)
{
	struct wm_event_target target = { plan->pid, (int)plan->cpus.items[index], .group_fd = -1 };
	WM_AUTO_CLOSE int fd = wm_event_open(&sampler->opener, spec, target);
	bool is_silent =
		spec->attr.flags & WM_ATTR_EXCLUDE_KERNEL && wm_event_needs_kernel(&spec->attr);
	uint64_t id;

	if (fd < 0 || is_silent)
		return wm_explain_refusal(fd < 0 ? fd : -EACCES, spec, &plan->permissions, err);
	if (ioctl(fd, WM_IOC_ID, &id) < 0)
		return wm_fail_errno(err, "cannot identify the event %s", spec->name);
	if (index == 0 && wm_header_add_event(&sampler->events, &spec->attr, spec->name) < 0)
		return -ENOMEM;

	uint32_t event = (uint32_t)sampler->events.events.count - 1;

	if (wm_header_add_id(&sampler->events, event, id) < 0 ||
	    !wm_vec_push(&sampler->descriptors, (struct wm_descriptor){ fd, event }))
		return -ENOMEM;
	return connect_ring(sampler, plan, index, wm_take_fd(&fd), err);
}

static int open_all(struct wm_sampler *sampler, const struct plan *plan, struct wm_error *err)
{
	int rc = 0;

	wm_vec_each(event, &plan->events) {
		struct wm_event_spec spec = *event;

		spec.attr.wakeup_watermark = (uint32_t)plan->watermark;
		for (size_t i = 0; i < plan->cpus.count && rc == 0; i++)
			rc = open_on_cpu(sampler, plan, &spec, i, err);
	}
	if (rc != 0)
		wm_sampler_close(sampler);
	return rc;
}

/* The allowance is shared with the user's other recorders, so the only sure test is to try. */
static int open_with_largest_rings(struct wm_sampler *sampler, struct plan *plan, size_t asked,
				   struct wm_error *err)
{
	size_t wanted = asked ? asked : wm_ring_size_wanted(&plan->events, plan->cpus.count);
	size_t allowed = wm_ring_size_allowed(&plan->permissions, plan->cpus.count);
	size_t least = wm_ring_size_least(&plan->events);

	if (wanted < least)
		return wm_fail(err, EINVAL, "-m is too small for these samples: a ring needs %s",
			       wm_size_text(least).text);
	for (plan->ring_size = WM_MAX(WM_MIN(wanted, allowed), least); plan->ring_size >= least;
	     plan->ring_size /= 2) {
		sampler->rings_limited = plan->ring_size < wanted;
		plan->watermark =
			WM_MIN(plan->ring_size / (sampler->rings_limited ? 8 : 4), WM_MIB(64));

		int rc = open_all(sampler, plan, err);

		if (rc != RINGS_TOO_LARGE)
			return rc;
	}
	return wm_fail(err, EPERM,
		       "cannot lock %s for each CPU's ring: other recordings may have used up this "
		       "user's allowance. Raise `ulimit -l` or kernel.perf_event_mlock_kb",
		       wm_size_text(least).text);
}

/* fallback names the event to take if the options name none. */
static int open_events(struct wm_sampler *sampler, struct plan *plan,
		       const struct wm_record_options *options, const char *fallback,
		       struct wm_error *err)
{
	plan->events.count = 0;
	if (!wm_vec_append(&plan->events, options->events.items, options->events.count))
		return -ENOMEM;

	int rc = plan->events.count ? 0 : wm_events_parse(fallback, &plan->events, err);

	wm_vec_each(event, &plan->events)
		wm_attr_for_sampling(&event->attr, options, event == plan->events.items);
	return rc < 0 ? rc : open_with_largest_rings(sampler, plan, options->ring_size, err);
}

static bool lacks_stack_copies(const struct wm_sampler *sampler,
			       const struct wm_record_options *options)
{
	wm_vec_each(event, &sampler->events.events)
		if (options->call_graph == WM_CALL_GRAPH_DWARF &&
		    !wm_has_stack_copies(&event->attr))
			return true;
	return false;
}

static void warn_of_shortfalls(const struct wm_sampler *sampler,
			       const struct wm_record_options *options)
{
	struct wm_warnings *warnings = options->lookup.search.warnings;

	if (options->ring_size && sampler->rings_limited)
		wm_warn(warnings, "the rings have %s each: `ulimit -l` allows no more",
			wm_size_text(sampler->rings.items[0].ring.size).text);
	if (lacks_stack_copies(sampler, options))
		wm_warn(warnings, "stacks cannot be copied here, so they follow frame pointers");
}

int wm_sampler_open(struct wm_sampler *sampler, const struct wm_record_options *options, pid_t pid,
		    struct wm_error *err)
{
	WM_CLEANUP(plan_free)
	struct plan plan = { .permissions = wm_permissions_read(), .pid = pid };
	int rc = wm_cpus_online(&plan.cpus);

	if (rc < 0)
		return wm_error_prefix(err, rc, "cannot list the CPUs");
	rc = open_events(sampler, &plan, options, "cycles", err);
	/* Counters that cannot copy stacks, or that only some CPUs have, are no better than none.
	 */
	if (!options->events.count && (rc < 0 || lacks_stack_copies(sampler, options))) {
		wm_sampler_close(sampler);
		sampler->opener =
			(struct wm_opener){ sampler->opener.system_call, sampler->opener.context };
		err->message[0] = '\0';
		rc = open_events(sampler, &plan, options, "cpu-clock", err);
	}
	if (rc == 0)
		warn_of_shortfalls(sampler, options);
	return rc;
}

void wm_sampler_stop(struct wm_sampler *sampler)
{
	wm_vec_each(descriptor, &sampler->descriptors)
		ioctl(descriptor->fd, WM_IOC_DISABLE, 0);
}

uint64_t wm_sampler_lost(const struct wm_sampler *sampler)
{
	uint64_t lost = 0;

	wm_vec_each(descriptor, &sampler->descriptors) {
		uint64_t format = sampler->events.events.items[descriptor->event].attr.read_format;
		uint8_t bytes[64];
		ssize_t size = read(descriptor->fd, bytes, sizeof(bytes));
		struct wm_read values;

		if (size > 0 &&
		    wm_read_decode(format, (struct wm_bytes){ bytes, (size_t)size }, &values))
			lost += values.single.lost;
	}
	return lost;
}
