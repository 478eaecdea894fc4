#include "symbols/origin.h"

#include <sys/utsname.h>

bool wm_origin_is_this_host(const struct wm_origin *origin)
{
	const char *hostname = origin->header->hostname;
	struct utsname here;

	return origin->live || !hostname ||
	       (uname(&here) == 0 && strcmp(hostname, here.nodename) == 0);
}

bool wm_origin_is_this_kernel_release(const struct wm_origin *origin)
{
	const char *release = origin->header->kernel_release;
	struct utsname here;

	return origin->live || !release ||
	       (uname(&here) == 0 && strcmp(release, here.release) == 0);
}

uint64_t wm_origin_wall_time_bound(const struct wm_origin *origin, uint64_t time)
{
	const struct wm_clock_pair *clock = &origin->header->clock;

	if (clock->wall_time)
		return clock->wall_time +
		       (time > clock->sample_time ? time - clock->sample_time : 0);
	return origin->modified ? origin->modified : UINT64_MAX;
}
