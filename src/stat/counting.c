#include "stat/counting.h"

#include "event/cpus.h"
#include "event/generic.h"
#include "event/open.h"
#include "event/refusal.h"
#include "event/tracefs.h"

enum { MAX_ATTEMPTS = 8 };

struct opening {
	struct wm_counting *counting;
	const struct wm_target *target;
	struct wm_opener opener;
	struct wm_permissions permissions;
	struct wm_error *err;
};

void wm_counting_close(struct wm_counting *counting)
{
	wm_vec_each(descriptor, &counting->descriptors) {
		const struct wm_event_spec *spec = &counting->events->items[descriptor->event].spec;

		if (wm_event_may_close_later(spec))
			wm_close_in_background(descriptor->fd);
		else
			close(descriptor->fd);
	}
	wm_vec_free(&counting->descriptors);
}

/* Members are always enabled, and count whenever their leader does. */
static void complete_attr(struct wm_attr *attr, bool leads, const struct wm_target *target)
{
	const struct wm_target_options *options = target->options;

	attr->read_format = WM_READ_COUNT;
	attr->sample_period = 0;
	attr->flags &= ~(WM_ATTR_FREQ | WM_ATTR_DISABLED | WM_ATTR_ENABLE_ON_EXEC);
	if (leads)
		attr->flags |= WM_ATTR_DISABLED | (target->command ? WM_ATTR_ENABLE_ON_EXEC : 0);
	if (!target->cpu_wide && !options->no_inherit)
		attr->flags |= WM_ATTR_INHERIT;
}

/* x86 says EINVAL of a generic event that its model lacks. */
static bool is_absent(int rc, const struct wm_attr *attr, bool leads)
{
	bool is_hardware = wm_is_generic_hardware(attr) || attr->type == WM_TYPE_RAW;

	return is_hardware && (rc == -ENOENT || rc == -ENODEV || rc == -EOPNOTSUPP ||
			       (rc == -EINVAL && leads && attr->type == WM_TYPE_HW_CACHE));
}

static int explain(const struct opening *opening, int rc, const struct wm_event_spec *spec)
{
	if (rc == -EACCES && opening->target->cpu_wide && !opening->permissions.privileged)
		return wm_fail(opening->err, EACCES,
			       "only root may count whole CPUs or cgroups while "
			       "kernel.perf_event_paranoid is above 0; use sudo");
	return wm_explain_refusal(rc, spec, &opening->permissions, opening->err);
}

/* The first event of a group that opens leads it, and becomes where's group_fd. */
static int open_event(struct opening *opening, uint32_t index, struct wm_event_target *where)
{
	struct wm_counted_event *event = &opening->counting->events->items[index];
	struct wm_event_spec *spec = &event->spec;
	bool leads = where->group_fd < 0;

	complete_attr(&spec->attr, leads, opening->target);

	WM_AUTO_CLOSE int fd = wm_event_open(&opening->opener, spec, *where);

	if (is_absent(fd, &spec->attr, leads)) {
		event->refusal = -ENOENT;
		return 0;
	}
	if (fd < 0)
		return fd == -ESRCH ? fd : explain(opening, fd, spec);

	int rc = wm_event_check_audible(spec, &opening->permissions, opening->err);

	if (rc < 0) {
		event->refusal = -EACCES;
		return event->optional ? 0 : rc;
	}
	if (!wm_vec_push(&opening->counting->descriptors,
			 (struct wm_counting_descriptor){ fd, index, leads }))
		return -ENOMEM;
	if (leads)
		where->group_fd = fd;
	wm_take_fd(&fd);
	return 0;
}

/* A thread that has gone is no failure. */
static int open_on(struct opening *opening, struct wm_event_target where)
{
	const wm_counted_events *events = opening->counting->events;
	int rc = 0;

	for (uint32_t i = 0; i < events->count && rc == 0; i++) {
		const struct wm_counted_event *event = &events->items[i];

		if (!event->spec.is_member)
			where.group_fd = -1;
		if (!event->refusal &&
		    (where.cpu < 0 || wm_cpus_include(event->spec.cpus, (uint32_t)where.cpu)))
			rc = open_event(opening, i, &where);
	}
	return rc == -ESRCH ? 0 : rc;
}

static int open_on_cpus(struct opening *opening)
{
	const struct wm_target *target = opening->target;
	int rc = 0;

	wm_vec_each(cpu, &target->cpus)
		rc = rc
			     ?: open_on(opening,
					(struct wm_event_target){
						target->cgroup, (int)*cpu, -1,
						target->cgroup >= 0 ? WM_OPEN_PID_CGROUP : 0 });
	return rc;
}

static int compare_tids(const void *a, const void *b)
{
	return WM_COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

static int list_threads(const struct wm_target *target, wm_u64_vec *tids)
{
	int rc = wm_target_list_threads(target, tids);

	wm_vec_sort(tids, compare_tids);
	return rc;
}

/* Returns 1 if a thread was born meanwhile, which may or may not have inherited the events. */
static int open_on_threads(struct opening *opening)
{
	WM_AUTO_VEC wm_u64_vec before = {}, after = {};
	int rc = list_threads(opening->target, &before);

	for (size_t i = 0; i < before.count && rc == 0; i++)
		if (i == 0 || before.items[i] != before.items[i - 1])
			rc = open_on(opening,
				     (struct wm_event_target){ (int)before.items[i], -1, -1 });
	rc = rc ?: list_threads(opening->target, &after);
	wm_vec_each(tid, &after)
		if (rc == 0 && (!before.count || !bsearch(tid, before.items, before.count,
							  sizeof(*tid), compare_tids)))
			return 1;
	return rc;
}

static int explain_nothing(const struct opening *opening)
{
	wm_vec_each(event, opening->counting->events)
		if (!event->refusal)
			return wm_fail(opening->err, ESRCH,
				       opening->target->cpu_wide
					       ? "none of these CPUs has the events"
					       : "the target has ended");
	if (opening->counting->may_be_empty)
		return 0;
	return explain(opening, -ENOENT, &opening->counting->events->items[0].spec);
}

int wm_counting_open(struct wm_counting *counting, wm_counted_events *events,
		     const struct wm_target *target, struct wm_error *err)
{
	struct opening opening = { counting, target, .permissions = wm_permissions_read(),
				   .err = err };
	int rc = 1;

	counting->events = events;
	for (int attempt = 0; attempt < MAX_ATTEMPTS && rc > 0; attempt++) {
		wm_counting_close(counting);
		rc = target->cpu_wide ? open_on_cpus(&opening) : open_on_threads(&opening);
	}
	counting->missed_threads = rc > 0;
	if (rc < 0)
		return rc;
	err->message[0] = '\0';
	return counting->descriptors.count ? 0 : explain_nothing(&opening);
}

void wm_counting_switch(const struct wm_counting *counting, bool on)
{
	wm_vec_each(descriptor, &counting->descriptors)
		if (descriptor->leads)
			ioctl(descriptor->fd, on ? WM_IOC_ENABLE : WM_IOC_DISABLE, 0);
}

int wm_counting_read(const struct wm_counting *counting, struct wm_count *counts,
		     struct wm_error *err)
{
	memset(counts, 0, counting->events->count * sizeof(*counts));
	wm_vec_each(descriptor, &counting->descriptors) {
		const char *name = counting->events->items[descriptor->event].spec.name;
		struct wm_count count;
		int rc = wm_count_read(descriptor->fd, &count);

		if (rc == -EBUSY)
			return wm_fail(err, EBUSY,
				       "the pinned event %s has lost its counter; pin fewer", name);
		if (rc < 0)
			return wm_error_prefix(err, rc, "cannot read the event %s", name);
		wm_count_add(&counts[descriptor->event], &count);
	}
	return 0;
}
