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

struct wm_access wm_origin_access(const struct wm_origin *origin, const struct wm_dso *dso)
{
	struct wm_credentials user = dso->user;

	if (dso->contained && !user.user)
		user = (struct wm_credentials){ WM_NOBODY, WM_NOBODY };
	/* The owner of a recording can have written anything into it. */
	return (struct wm_access){ wm_lesser_rights(origin->owner, user.user, user.group), -1 };
}

int32_t wm_nearest_living(const struct wm_machine *machine, const struct wm_origin *origin,
			  int32_t pid, struct wm_proc_status *status)
{
	enum { MAX_GENERATIONS = 64 };
	const struct wm_process *process;

	for (int i = 0; i < MAX_GENERATIONS && (process = wm_machine_process(machine, pid)); i++) {
		if (wm_proc_read_status(pid, status) == 0) {
			/* The command is still root's for a moment, before it has changed its user.
			 */
			status->credentials = wm_lesser_rights(
				status->credentials, origin->owner.user, origin->owner.group);
			return pid;
		}
		pid = process->parent_pid;
	}
	*status = (struct wm_proc_status){ .credentials = origin->owner };
	return 0;
}
