#include "record/drain/scheduling.h"

#include <sched.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "base/os/file.h"
#include "event/cpus.h"

#define NODES "/sys/devices/system/node"

/*
 * On a busy machine a small ring fills before the running task's slice ends. A short slice of our
 * own lets us go first (since Linux 6.12), without privilege and without a larger share.
 */
void wm_ask_to_run_promptly(void)
{
	struct {
		uint32_t size, policy;
		uint64_t flags;
		int32_t nice;
		uint32_t priority;
		uint64_t runtime, deadline, period;
	} attr = { sizeof(attr), .runtime = 100 * WM_US };

	setpriority(PRIO_PROCESS, (id_t)gettid(), -20);
	attr.nice = getpriority(PRIO_PROCESS, (id_t)gettid());
	syscall(SYS_sched_setattr, 0, &attr, 0);
}

/* A list that is missing or empty counts as one without members. */
static int read_list(const char *path, wm_u32_vec *list)
{
	WM_AUTO_OUT struct wm_out text = WM_OUT_MEMORY;

	list->count = 0;
	wm_read_file(path, WM_MIB(1), &text);
	return wm_cpus_parse(wm_out_string(&text), list) == -ENOMEM ? -ENOMEM : text.error;
}

int wm_affinity_state_init(struct wm_affinity_state *placement, enum wm_affinity affinity)
{
	WM_AUTO_VEC wm_u32_vec nodes = {};
	WM_AUTO_VEC wm_u32_vec cpus = {};
	char path[64];

	*placement = (struct wm_affinity_state){ affinity, .current = WM_NONE };
	if (affinity == WM_AFFINITY_NODE && read_list(NODES "/online", &nodes) < 0)
		return -ENOMEM;
	wm_vec_each(node, &nodes) {
		snprintf(path, sizeof(path), NODES "/node%u/cpulist", *node);
		if (read_list(path, &cpus) < 0)
			return -ENOMEM;
		wm_vec_each(cpu, &cpus) {
			if (!wm_vec_extend_to(&placement->homes, *cpu + 1))
				return -ENOMEM;
			placement->homes.items[*cpu] = *node + 1;
		}
	}
	return 0;
}

void wm_affinity_state_free(struct wm_affinity_state *placement)
{
	wm_vec_free(&placement->homes);
}

void wm_move_near(struct wm_affinity_state *placement, uint32_t cpu)
{
	const wm_u32_vec *homes = &placement->homes;
	bool by_node = placement->affinity == WM_AFFINITY_NODE;

	if (placement->affinity == WM_AFFINITY_NONE || (by_node && cpu >= homes->count))
		return;

	uint32_t place = by_node ? homes->items[cpu] : cpu;

	if (place == placement->current)
		return;

	/* A cpu_set_t stops at 1,024 CPUs. */
	cpu_set_t set[WM_MAX_CPUS / CPU_SETSIZE];
	size_t size = CPU_ALLOC_SIZE(WM_MAX(homes->count, (size_t)cpu + 1));

	CPU_ZERO_S(size, set);
	CPU_SET_S(cpu, size, set);
	for (size_t other = 0; other < homes->count; other++)
		if (homes->items[other] == place)
			CPU_SET_S(other, size, set);
	sched_setaffinity(0, size, set);
	placement->current = place;
}
