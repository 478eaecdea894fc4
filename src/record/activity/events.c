/* The events that activity needs. */
#include <limits.h>
#include <stdio.h>

#include "event/tracefs.h"
#include "record/activity/activity.h"

#define OP(kind) WM_BIT(WM_OP_##kind)
#define OF_CALLS (OP(CALL) | OP(MAP) | OP(TASK))

/* Less than for samples, since so many more are taken. */
enum { STACK_COPY = 32 << 10, STACK_COPY_IN_SMALL_RINGS = 16 << 10 };

/* Of two events on one hook, the later to be opened fires first. So the stacks come last. */
static const struct input {
	const char *event;
	unsigned needed_by;
	const char *fields[WM_INPUT_FIELDS];
	bool optional;
} inputs[WM_INPUTS] = {
	[WM_INPUT_ENTER] = { "raw_syscalls:sys_enter", OF_CALLS, { "id", "args[6]" } },
	[WM_INPUT_LEAVE] = { "raw_syscalls:sys_exit", OF_CALLS, { "id", "ret" } },
	[WM_INPUT_PATH] = { NULL, OP(CALL), { "address", "path" } },
	[WM_INPUT_MINOR_FAULT] = { "minor-faults", OP(FAULT) },
	[WM_INPUT_MAJOR_FAULT] = { "major-faults", OP(FAULT) },
	[WM_INPUT_KMALLOC] = { "kmem:kmalloc", OP(KMALLOC), { "ptr", "bytes_alloc", "call_site" } },
	/* Since Linux 6.1, kmalloc stands for this too. */
	[WM_INPUT_KMALLOC_NODE] = { "kmem:kmalloc_node",
				    OP(KMALLOC),
				    { "ptr", "bytes_alloc", "call_site" },
				    true },
	[WM_INPUT_KFREE] = { "kmem:kfree", OP(KMALLOC), { "ptr" } },
	[WM_INPUT_CALL_STACK] = { "raw_syscalls:sys_enter", OF_CALLS, { "id", "args[6]" } },
	[WM_INPUT_FAULT_STACK] = { "page-faults", OP(FAULT) },
	[WM_INPUT_KMALLOC_STACK] = { "kmem:kmalloc", OP(KMALLOC), { "ptr" } },
	[WM_INPUT_KMALLOC_NODE_STACK] = { "kmem:kmalloc_node", OP(KMALLOC), { "ptr" }, true },
	[WM_INPUT_KFREE_STACK] = { "kmem:kfree", OP(KMALLOC), { "ptr" } },
};

static unsigned kinds_of(const struct wm_activity_options *asked)
{
	return (asked->syscalls ? OP(CALL) : 0) | (asked->faults ? OP(FAULT) : 0) |
	       (asked->mappings ? OP(MAP) | OP(UNMAP) : 0) |
	       (asked->kmem ? OP(KMALLOC) | OP(KFREE) : 0) | (asked->tasks ? OP(TASK) : 0);
}

int wm_activity_add_events(struct wm_activity *activity, struct wm_sampler *sampler)
{
	int rc = 0;

	activity->wanted = kinds_of(&sampler->context->options->activity);
	for (enum wm_op_kind kind = WM_OP_CALL; kind < WM_OP_KINDS && rc == 0; kind++) {
		struct wm_attr attr = wm_op_attr(kind);

		if (!(activity->wanted & WM_BIT(kind)))
			continue;
		attr.sample_max_stack = WM_UNWOUND_CHAINS;
		if (kind == WM_OP_FAULT && sampler->opener.kernel_denied)
			attr.flags |= WM_ATTR_EXCLUDE_KERNEL;
		activity->events[kind] = (uint32_t)sampler->context->plans.count;
		rc = wm_context_add_event(sampler->context, attr, wm_op_kind_name(kind),
					  WM_ROLE_ACTIVITY, &(uint64_t){ 0 });
	}
	return rc;
}

/* Without --syscalls, the kernel reports just the calls that matter. */
static void choose_calls(struct wm_activity *activity)
{
	size_t used = 0;

	for (size_t i = 0; i < WM_SYSCALL_NUMBERS && !(activity->wanted & OP(CALL)); i++) {
		enum wm_call_effect effect = activity->syscalls[i].effect;
		unsigned needed_by = effect >= WM_CALL_CLONE  ? OP(TASK)
				     : effect >= WM_CALL_MMAP ? OP(MAP)
							      : 0;

		if (activity->wanted & needed_by)
			used += (size_t)snprintf(activity->filter + used,
						 sizeof(activity->filter) - used, "%sid==%zu",
						 used ? "||" : "", i);
	}
}

static int find_fields(const struct wm_event_spec *spec, const char *const *fields, long *offsets,
		       struct wm_error *err)
{
	WM_AUTO_OUT struct wm_out format = WM_OUT_MEMORY;
	WM_AUTO_CLOSE int tracefs = fields[0] ? wm_tracefs_open() : -1;
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "events/%s/%s/format", spec->system, spec->tracepoint);
	if (tracefs >= 0)
		wm_tracefs_read(tracefs, path, &format);
	for (size_t i = 0; i < WM_INPUT_FIELDS && fields[i]; i++)
		if ((offsets[i] = wm_tracepoint_field_offset(wm_out_string(&format), fields[i])) <
		    0)
			return wm_fail(err, EBADMSG, "the format of %s is not understood",
				       spec->name);
	return 0;
}

static int find_event(struct wm_sampler *sampler, const char *name, struct wm_event_spec *spec,
		      struct wm_error *err)
{
	WM_AUTO_VEC wm_event_specs found = {};

	if (!name)
		return wm_probes_define_opens(&sampler->probes, spec, err);

	int rc = wm_events_parse(name, &found, err);

	if (rc == 0)
		*spec = found.items[0];
	return rc;
}

static int open_input(struct wm_activity *activity, struct wm_sampler *sampler, enum wm_op_input id,
		      struct wm_error *err)
{
	const struct input *input = &inputs[id];
	uint32_t event = (uint32_t)sampler->context->plans.count;
	struct wm_event_spec spec = {};
	int rc = find_event(sampler, input->event, &spec, err);

	if (rc < 0)
		return input->optional ? 0 : rc;
	if (input->needed_by == OF_CALLS) {
		spec.filter = activity->filter[0] ? activity->filter : NULL;
		/* Its kernel frames would only be those of the tracing. */
		spec.attr.flags |= WM_ATTR_EXCLUDE_CALLCHAIN_KERNEL;
	}
	if (!sampler->context->options->stack_copy)
		spec.stack_copy = sampler->permissions.locked_bytes == UINT64_MAX
					  ? STACK_COPY
					  : STACK_COPY_IN_SMALL_RINGS;
	rc = find_fields(&spec, input->fields, activity->inputs[id].offsets, err)
		     ?: wm_sampler_add(sampler, spec,
				       id < WM_INPUT_CALL_STACK ? WM_ROLE_FACTS
								: WM_ROLE_STACKS_OF_FACTS,
				       err);
	if (rc == 0)
		activity->inputs[id].event = event;
	return rc;
}

static const char *option_for(unsigned kinds)
{
	return kinds & OP(CALL)    ? "--syscalls"
	       : kinds & OP(MAP)   ? "--mappings"
	       : kinds & OP(FAULT) ? "--faults"
				   : "--kmem";
}

int wm_activity_open_inputs(struct wm_activity *activity, struct wm_sampler *sampler,
			    struct wm_error *err)
{
	struct wm_warnings *warnings = sampler->context->warnings;
	bool has_stacks = wm_call_graph_of(sampler->context->options) != WM_CALL_GRAPH_NONE;

	if (!activity->wanted)
		return 0;
	activity->payload = WM_OUT_MEMORY;
	activity->own_pid = getpid();
	activity->has_stacks = has_stacks;
	activity->syscalls = calloc(WM_SYSCALL_NUMBERS, sizeof(*activity->syscalls));
	if (!activity->syscalls)
		return -ENOMEM;
	wm_syscalls_list(activity->syscalls);
	choose_calls(activity);
	if (activity->wanted & OP(KMALLOC) && sampler->permissions.privileged &&
	    wm_kallsyms_load("/proc/kallsyms", &activity->kallsyms) < 0)
		wm_warn(warnings, "--kmem includes what the kernel takes for the recording itself, "
				  "since /proc/kallsyms cannot be read");
	for (enum wm_op_input id = 0; id < (has_stacks ? WM_INPUTS : WM_INPUT_CALL_STACK); id++) {
		unsigned needed_by = inputs[id].needed_by & activity->wanted;
		int rc = needed_by ? open_input(activity, sampler, id, err) : 0;

		if (rc < 0 && id == WM_INPUT_PATH)
			wm_warn(warnings, "files that are open only briefly may have no names: %s",
				wm_error_text(err, rc));
		else if (rc < 0 && needed_by == OP(TASK))
			wm_warn(warnings, "--tasks has no stacks or exit statuses without the "
					  "tracepoints of system calls, which need root");
		else if (rc < 0)
			return wm_error_prefix(err, rc, "%s", option_for(needed_by));
		err->message[0] = '\0';
	}
	return 0;
}
