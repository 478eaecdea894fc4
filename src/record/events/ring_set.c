#include "record/events/ring_set.h"

#include "base/text/units.h"

/* Not an errno value: the rings did not fit the allowance. */
enum { TOO_LARGE = 1 };

void wm_ring_set_close(struct wm_ring_set *set)
{
	wm_vec_each(ring, &set->rings) {
		wm_ring_unmap(&ring->ring);
		close(ring->fd);
	}
	wm_vec_free(&set->rings);
}

/* Small rings are emptied sooner, to leave as much time as can be before they are full. */
static struct wm_event_spec owner(const struct wm_ring_set *set, size_t size)
{
	struct wm_attr attr = {
		.type = WM_TYPE_SOFTWARE,
		.config = WM_SW_DUMMY,
		.flags = WM_ATTR_DISABLED | WM_ATTR_EXCLUDE_KERNEL | WM_ATTR_EXCLUDE_HV |
			 WM_ATTR_WATERMARK | WM_ATTR_USE_CLOCKID |
			 (set->backward ? WM_ATTR_WRITE_BACKWARD : 0),
		.clockid = CLOCK_MONOTONIC,
		.wakeup_watermark =
			(uint32_t)(set->backward ? size : size / (set->limited ? 8 : 4)),
	};

	return (struct wm_event_spec){ .name = "dummy", .modes_given = true, .attr = attr };
}

static int open_all(struct wm_ring_set *set, const wm_u32_vec *cpus, size_t size,
		    struct wm_opener *opener)
{
	if (!wm_vec_reserve(&set->rings, cpus->count))
		return -ENOMEM;
	wm_vec_each(cpu, cpus) {
		struct wm_event_spec spec = owner(set, size);
		int fd = wm_event_open(opener, &spec, (struct wm_event_target){ 0, (int)*cpu, -1 });

		if (fd < 0)
			return fd;

		struct wm_cpu_ring *ring = &set->rings.items[set->rings.count++];

		*ring = (struct wm_cpu_ring){ .fd = fd, .cpu = *cpu };
		int rc =
			(set->backward ? wm_ring_map_backward : wm_ring_map)(&ring->ring, fd, size);

		if (rc < 0)
			return rc == -EPERM || rc == -ENOMEM ? TOO_LARGE : rc;
	}
	return 0;
}

/* The allowance is shared with the user's other rings, so the only sure test is to try. */
int wm_ring_set_open(struct wm_ring_set *set, struct wm_ring_request request,
		     struct wm_opener *opener, const struct wm_permissions *permissions,
		     struct wm_error *err)
{
	uint64_t allowed = permissions->locked_bytes / request.cpus->count;

	set->backward = request.backward;
	for (size_t size = WM_MAX(request.wanted, request.least); size >= request.least;
	     size /= 2) {
		if (size >= allowed && size > request.least)
			continue;
		set->limited = size < request.wanted;

		int rc = open_all(set, request.cpus, size, opener);

		wm_vec_each(ring, &set->rings)
			ring->worth = request.worth;
		if (rc == 0)
			return 0;
		wm_ring_set_close(set);
		if (rc < 0)
			return wm_explain_refusal(rc, &(struct wm_event_spec){}, permissions, err);
	}
	return wm_fail(err, EPERM,
		       "cannot lock %s for each CPU's ring: this user's allowance is used up. "
		       "Raise `ulimit -l` or kernel.perf_event_mlock_kb",
		       wm_size_text(request.least).text);
}

void wm_ring_set_pause(const struct wm_ring_set *set, bool paused)
{
	wm_vec_each(ring, &set->rings)
		ioctl(ring->fd, WM_IOC_PAUSE_OUTPUT, (unsigned long)paused);
}
