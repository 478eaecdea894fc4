#include "record/waits/cpu_clocks.h"

#include <stdio.h>

#include "base/os/file.h"

#define SHORTEST_INTERVAL (100 * WM_MS)
#define INTERVAL_PER_THREAD (2 * WM_MS)

bool wm_needs_cpu_clocks(const struct wm_record_options *options, const struct wm_attr *attr)
{
	const struct wm_target_options *target = &options->target;
	/* Under these options the machine also knows threads, or time, that the events leave out.
	 */
	bool is_partial = target->tids.count || target->cpus.count || target->no_inherit ||
			  target->threads_only || options->overwrite;

	return wm_attr_is_clock(attr) && attr->flags & WM_ATTR_EXCLUDE_KERNEL && !is_partial;
}

uint64_t wm_cpu_clocks_interval(const struct wm_machine *machine)
{
	size_t exited = WM_MIN(machine->exit_count, (uint64_t)WM_KEPT_EXITS);
	size_t living = machine->threads.count - WM_MIN(machine->threads.count, exited);

	return WM_MAX(SHORTEST_INTERVAL, living * INTERVAL_PER_THREAD);
}

bool wm_read_cpu_clock(const struct wm_thread *thread, struct wm_wait_note *note)
{
	char path[64];

	if (thread->exited || thread->key <= 0)
		return false;
	snprintf(path, sizeof(path), "/proc/%d/task/%d/schedstat", thread->pid, thread->key);

	long nanoseconds = wm_read_number(path, 0);

	*note = (struct wm_wait_note){ WM_WAIT_CPU_CLOCK, (uint64_t)nanoseconds };
	return nanoseconds > 0;
}
