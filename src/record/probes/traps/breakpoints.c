/*
 * Execute breakpoints, which anyone may set in their own processes. Each hit is a sample with the
 * registers and the word at the top of the stack, in rings of their own.
 */
#include <linux/hw_breakpoint.h>

#include "base/os/clock.h"
#include "record/bpf/wait_stacks.h"
#include "record/events/ring_set.h"
#include "record/probes/traps/traps.h"
#include "unwind/unwind.h"

/* Places among the saved registers. */
enum { SP = WM_PROBES_X86 ? 19 : 31, GOROUTINE = WM_PROBES_X86 ? 1 : 28, ARM64_LINK = 30 };

struct breakpoints {
	const struct wm_plan *plan;
	struct wm_opener opener;
	struct wm_permissions permissions;
	struct wm_attr attr;
	struct wm_layout layout;
	struct wm_ring_set rings;
	WM_TABLE(struct known_event {
		uint64_t key; /* its id, which its heirs report too */
		uint32_t hook;
		bool is_closed;
	}) events;
	uint8_t scratch[WM_RECORD_MAX_SIZE];
};

static int prepare(void *state, uint32_t hook, struct wm_error *err)
{
	(void)state, (void)hook, (void)err;
	return 0;
}

/* 0 if the process has not mapped it. */
static uint64_t address_of(const struct wm_probe_site *site,
			   const struct wm_code_mappings *mappings)
{
	uint64_t offset;

	if (wm_code_file_offset(site->file, site->address, PF_X, &offset))
		wm_vec_each(map, &mappings->all)
			if (map->inode.number == site->file->elf->status.st_ino &&
			    offset - map->offset < map->length)
				return map->start + (offset - map->offset);
	return 0;
}

static int set_one(struct breakpoints *breakpoints, uint32_t hook, struct wm_event_spec spec,
		   int tid, const struct wm_cpu_ring *ring, wm_fd_vec *fds)
{
	WM_AUTO_CLOSE int fd = wm_event_open(&breakpoints->opener, &spec,
					     (struct wm_event_target){ tid, (int)ring->cpu, -1 });
	uint64_t id;

	if (fd < 0)
		return fd == -ESRCH ? 0 : fd;
	if (ioctl(fd, WM_IOC_SET_OUTPUT, ring->fd) < 0 || ioctl(fd, WM_IOC_ID, &id) < 0)
		return wm_negative(-errno);

	struct known_event *known = wm_table_put(&breakpoints->events, &id);

	if (!known || !wm_vec_push(fds, fd))
		return -ENOMEM;
	known->hook = hook;
	wm_take_fd(&fd);
	return 0;
}

static int set(void *state, const struct wm_trap_request *request, wm_fd_vec *fds,
	       struct wm_error *err)
{
	struct breakpoints *breakpoints = state;
	struct wm_event_spec spec = { "a breakpoint", breakpoints->attr, .modes_given = true };
	int rc = 0;

	spec.attr.flags |= request->inheritance;
	wm_vec_each(site, &breakpoints->plan->hooks.items[request->hook].sites) {
		spec.attr.config1 = address_of(site, request->mappings);
		for (size_t i = 0; spec.attr.config1 && i < request->tids->count; i++)
			wm_vec_each(ring, &breakpoints->rings.rings)
				rc = rc
					     ?: set_one(breakpoints, request->hook, spec,
							(int)request->tids->items[i], ring, fds);
	}
	if (rc == -ENOSPC || rc == -EINVAL || rc == -ENOENT)
		return wm_fail(
			err, -rc, "%s, so probes need %s",
			rc == -ENOSPC
				? "the CPU's breakpoints are in use"
				: "this machine has no breakpoints, or is older than Linux 5.13",
			breakpoints->plan->why_breakpoints);
	return rc < 0 ? wm_explain_refusal(rc, &spec, &breakpoints->permissions, err) : 0;
}

/* Its last samples may still be in the rings. */
static void unset(void *state, int fd)
{
	struct breakpoints *breakpoints = state;
	uint64_t id = 0;

	ioctl(fd, WM_IOC_ID, &id);

	struct known_event *known = wm_table_get(&breakpoints->events, &id);

	if (known)
		known->is_closed = true;
	close(fd);
}

/* The plan allows only registers and constants here. */
static uint64_t value_of(const struct wm_bpf_operand *operand, const uint64_t *saved)
{
	if (!operand->size)
		return 0;
	return wm_bpf_narrow(operand, operand->base ? saved[operand->base - 1]
						    : (uint64_t)operand->constant);
}

static void locate(const struct wm_bpf_hook *hook, const struct wm_sample *sample,
		   const uint64_t *saved, struct wm_bpf_hit *hit)
{
	struct wm_cursor stack = wm_cursor_over(sample->stack.data, sample->stack_used, false);

	hit->frame = saved[SP];
	hit->caller = WM_PROBES_X86 ? wm_cursor_u64(&stack) : saved[ARM64_LINK] << 16 >> 16;
	if (hook->role == WM_HOOK_LANDS) {
		hit->frame -= WM_PROBES_X86 ? sizeof(uint64_t) : 0;
		hit->caller = sample->ip;
	}
	/* The top of a goroutine's stack is out of reach, so its calls can only nest. */
	if (hook->is_go) {
		hit->goroutine = saved[GOROUTINE];
		hit->frame = 0;
	}
}

static void take_sample(struct breakpoints *breakpoints, const struct wm_sample *sample,
			uint32_t cpu, struct wm_hits *hits)
{
	const struct known_event *event = wm_table_get(&breakpoints->events, &sample->id);
	uint64_t saved[WM_BPF_REGISTERS] = {};

	if (!event || sample->regs_user.abi != WM_REGS_64)
		return;
	for (size_t i = 0; i < sample->regs_user.values.count; i++)
		saved[wm_saved_place(i)] = sample->regs_user.values.items[i];

	const struct wm_bpf_hook *hook = &breakpoints->plan->hooks.items[event->hook].action;
	struct wm_bpf_hit hit = {
		{ sizeof(hit), WM_BPF_HIT, false, (uint16_t)event->hook, sample->time, sample->pid,
		  sample->tid, value_of(&hook->operands[WM_HOOK_ID], saved) },
		.label = value_of(&hook->operands[WM_HOOK_LABEL], saved),
		.cpu = cpu,
	};

	locate(hook, sample, saved, &hit);
	wm_hits_add(hits, &hit.record);
}

static void empty_ring(struct breakpoints *breakpoints, struct wm_cpu_ring *each,
		       struct wm_hits *hits)
{
	struct wm_record record;
	struct wm_bytes bytes;

	wm_ring_look(&each->ring);
	/* The kernel tells of a loss only later, when spans around it would have been paired. */
	hits->refused += wm_ring_may_owe_loss(&each->ring, WM_RECORD_MAX_SIZE);
	while (wm_ring_next(&each->ring, breakpoints->scratch, &bytes) > 0) {
		if (!wm_record_decode(&breakpoints->layout, bytes.data, &record))
			continue;
		if (record.header.type == WM_RECORD_SAMPLE)
			take_sample(breakpoints, &record.sample, each->cpu, hits);
		else if (record.header.type == WM_RECORD_LOST)
			hits->lost += record.lost.count;
	}
	wm_ring_release(&each->ring);
}

static void collect(void *state, struct wm_hits *hits)
{
	struct breakpoints *breakpoints = state;

	hits->settled = wm_record_time();
	wm_vec_each(ring, &breakpoints->rings.rings)
		empty_ring(breakpoints, ring, hits);
	for (size_t i = breakpoints->events.count; i-- > 0;)
		if (breakpoints->events.items[i].is_closed)
			wm_table_remove(&breakpoints->events, &breakpoints->events.items[i]);
}

static void close_breakpoints(void *state)
{
	struct breakpoints *breakpoints = state;

	wm_ring_set_close(&breakpoints->rings);
	wm_table_free(&breakpoints->events);
	free(breakpoints);
}

static struct wm_attr breakpoint_attr(void)
{
	return (struct wm_attr){
		.type = WM_TYPE_BREAKPOINT,
		.bp_type = HW_BREAKPOINT_X,
		.config2 = WM_PROBES_X86 ? sizeof(long) : HW_BREAKPOINT_LEN_4,
		.sample_period = 1,
		.sample_type = WM_SAMPLE_IDENTIFIER | WM_SAMPLE_IP | WM_SAMPLE_TID |
			       WM_SAMPLE_TIME | WM_SAMPLE_REGS_USER | WM_SAMPLE_STACK_USER,
		.flags = WM_ATTR_EXCLUDE_KERNEL | WM_ATTR_EXCLUDE_HV | WM_ATTR_USE_CLOCKID |
			 WM_ATTR_REMOVE_ON_EXEC,
		.clockid = CLOCK_MONOTONIC,
		.sample_regs_user = wm_unwind_regs_mask(WM_ARCH_HOST),
		.sample_stack_user = sizeof(uint64_t),
	};
}

int wm_breakpoints_open(struct wm_traps *traps, struct wm_record_context *context,
			const struct wm_plan *plan, struct wm_error *err)
{
	static const struct wm_trap_ops ops = { true,  prepare, set,
						unset, collect, close_breakpoints };
	struct breakpoints *breakpoints = calloc(1, sizeof(*breakpoints));
	struct wm_ring_request request = { &context->target->online_cpus, WM_KIB(512), WM_KIB(16) };

	if (!breakpoints)
		return -ENOMEM;
	*traps = (struct wm_traps){ &ops, breakpoints };
	breakpoints->plan = plan;
	breakpoints->permissions = wm_permissions_read();
	breakpoints->attr = breakpoint_attr();
	breakpoints->layout = wm_layout_of(&breakpoints->attr);
	/* Most of the allowance is for the samples. */
	while (request.wanted > request.least &&
	       request.wanted * request.cpus->count > breakpoints->permissions.locked_bytes / 4)
		request.wanted /= 2;

	int rc = wm_ring_set_open(&breakpoints->rings, request, &breakpoints->opener,
				  &breakpoints->permissions, err);

	wm_vec_each(ring, &breakpoints->rings.rings)
		if (!wm_vec_push(&traps->wake_fds, ring->fd))
			rc = -ENOMEM;
	return rc;
}
