/* From the two samples of an occurrence to its stack and its facts. */
#include "event/tracefs.h"
#include "record/activity/activity.h"

enum { SMALLEST_PAGE = 4096 };

/* A sample, with what is known of its event. */
struct report {
	const struct wm_record *record;
	enum wm_op_input input;
	const long *offsets;
};

static struct wm_cursor field(const struct report *report, size_t index)
{
	struct wm_bytes raw = report->record->sample.raw;
	struct wm_cursor cur = wm_cursor_over(raw.data, raw.size, false);

	wm_cursor_take(&cur, (uint64_t)report->offsets[index]);
	return cur;
}

static uint64_t word(const struct report *report, size_t index)
{
	struct wm_cursor cur = field(report, index);

	return wm_cursor_u64(&cur);
}

static struct wm_thread_call call_of(const struct wm_activity *activity,
				     const struct report *report)
{
	static const struct wm_syscall unknown;
	struct wm_thread_call call = { &unknown, (int64_t)word(report, 0), .begin = activity->now };
	struct wm_cursor arguments = field(report, 1);

	wm_cursor_copy(&arguments, &call.arguments[1], WM_CALL_ARGUMENTS * sizeof(uint64_t));
	/* A 32-bit program has other numbers. */
	if ((uint64_t)call.number < WM_SYSCALL_NUMBERS &&
	    report->record->sample.regs_user.abi != WM_REGS_32)
		call.kind = &activity->syscalls[call.number];
	return call;
}

static enum wm_scene scene_of(const struct report *report)
{
	enum wm_op_input input = report->input;

	if (input == WM_INPUT_ENTER || input == WM_INPUT_CALL_STACK)
		return WM_IN_CALL;
	if (input == WM_INPUT_MINOR_FAULT || input == WM_INPUT_MAJOR_FAULT ||
	    input == WM_INPUT_FAULT_STACK)
		return WM_IN_FAULT;
	return wm_tracepoint_in_interrupt(report->record->sample.raw) ? WM_IN_INTERRUPT
								      : WM_IN_KMEM;
}

/* Both samples of one occurrence have the same. */
static uint64_t token_of(const struct report *report)
{
	const struct wm_sample *sample = &report->record->sample;

	if (scene_of(report) == WM_IN_FAULT)
		return sample->addr / SMALLEST_PAGE;

	struct wm_cursor fields = field(report, 0);

	return wm_hash(fields.at,
		       scene_of(report) == WM_IN_CALL
			       ? WM_MIN(fields.left, (1 + WM_CALL_ARGUMENTS) * sizeof(uint64_t))
			       : WM_MIN(fields.left, sizeof(uint64_t)));
}

/* The first frame of a call's chain is where the program made it. */
static void point_at_user(struct wm_held_stack *stack)
{
	if (stack->chain.count > 1 && stack->chain.items[0] == WM_CONTEXT_USER) {
		stack->ip = stack->chain.items[1];
		stack->mode = WM_MODE_USER;
	}
}

static int hold_stack(struct wm_op_thread *op_thread, const struct report *report)
{
	const struct wm_sample *sample = &report->record->sample;
	struct wm_held_stack *stack = &op_thread->stacks[scene_of(report)];

	*stack = (struct wm_held_stack){ stack->chain, sample->ip, wm_record_mode(report->record),
					 token_of(report), true };
	stack->chain.count = 0;
	if (!wm_vec_append(&stack->chain, sample->callchain.items, sample->callchain.count))
		return -ENOMEM;
	point_at_user(stack);
	return 0;
}

/* The stack for these facts: the one that came before them, or what they say themselves. */
static const struct wm_held_stack *claim_stack(const struct wm_activity *activity,
					       struct wm_op_thread *op_thread,
					       const struct report *report)
{
	const struct wm_sample *sample = &report->record->sample;
	enum wm_scene scene = scene_of(report);
	struct wm_held_stack *stack = &op_thread->stacks[scene];
	bool has_come = stack->awaits_facts && stack->token == token_of(report);
	struct wm_words user = sample->regs_user.values;
	const uint64_t frames[] = { WM_CONTEXT_KERNEL, sample->ip, WM_CONTEXT_USER,
				    user.count ? user.items[0] : 0, 0 };
	size_t first =
		scene == WM_IN_CALL || wm_record_mode(report->record) == WM_MODE_USER ? 2 : 0;

	stack->awaits_facts = false;
	if (has_come)
		return stack;
	*stack = (struct wm_held_stack){ stack->chain, sample->ip, wm_record_mode(report->record),
					 .is_missing = activity->has_stacks };
	stack->chain.count = 0;
	if (!wm_vec_append(&stack->chain, frames + first, WM_COUNT(frames) - first))
		return NULL;
	point_at_user(stack);
	if (!activity->has_stacks)
		stack->chain.count = 0;
	return stack;
}

/* A path that lies on the stack comes with the copy. */
static int look_for_path(const struct wm_activity *activity, struct wm_op_thread *op_thread,
			 const struct report *report, uint64_t stack_pointer)
{
	const struct wm_sample *sample = &report->record->sample;
	struct wm_thread_call call = call_of(activity, report);
	uint64_t address = call.arguments[call.kind->path], offset = address - stack_pointer;

	if (!call.kind->path || !stack_pointer || offset >= sample->stack_used)
		return 0;
	return wm_op_thread_see_path(
		op_thread, address,
		(struct wm_bytes){ sample->stack.data + offset, sample->stack_used - offset });
}

/* A probe's string is given by its offset and length, in 16 bits each. */
static int take_path(struct wm_op_thread *op_thread, const struct report *report)
{
	struct wm_bytes raw = report->record->sample.raw;
	struct wm_cursor place = field(report, 1), all = wm_cursor_over(raw.data, raw.size, false);

	wm_cursor_take(&all, wm_cursor_u16(&place));

	struct wm_cursor text = wm_cursor_part(&all, wm_cursor_u16(&place));

	return wm_op_thread_see_path(op_thread, word(report, 0),
				     (struct wm_bytes){ text.at, text.left });
}

static int take_fault(struct wm_activity *activity, struct wm_op_thread *op_thread,
		      const struct report *report)
{
	const struct wm_held_stack *stack = claim_stack(activity, op_thread, report);
	uint64_t address = report->record->sample.addr;
	struct wm_kernel_op op = { WM_OP_FAULT,
				   report->input == WM_INPUT_MAJOR_FAULT ? WM_MAJOR_FAULT
									 : WM_MINOR_FAULT,
				   wm_activity_mapping(activity, op_thread, address), 1, address };

	return stack ? wm_activity_write(activity, op_thread, stack, op) : -ENOMEM;
}

static bool is_tracing_code(const struct wm_kallsyms *kallsyms, uint64_t address)
{
	static const char *const prefixes[] = { "perf_event_", "perf_mmap", "inherit_", "uprobe_" };
	struct wm_kernel_symbol symbol;

	if (!kallsyms || !wm_kallsyms_find(kallsyms, address, &symbol))
		return false;
	for (size_t i = 0; i < WM_COUNT(prefixes); i++)
		if (wm_starts_with(symbol.name, prefixes[i]))
			return true;
	return false;
}

/* To report a mapping or a fork to us, the kernel takes more memory than for the thing itself. */
static bool is_for_recording(const struct wm_activity *activity, const struct wm_held_stack *stack,
			     uint64_t call_site)
{
	wm_vec_each(address, &stack->chain) {
		if (*address == WM_CONTEXT_USER)
			break;
		if (is_tracing_code(activity->kallsyms, *address))
			return true;
	}
	return is_tracing_code(activity->kallsyms, call_site);
}

/* kfree does not say how much it frees, so only blocks whose kmalloc was seen count. */
static int take_kmem(struct wm_activity *activity, struct wm_op_thread *op_thread,
		     const struct report *report)
{
	const struct wm_held_stack *stack = claim_stack(activity, op_thread, report);
	struct wm_kernel_op op = { WM_OP_KMALLOC, "kmalloc", "", .address = word(report, 0) };
	struct wm_kernel_block *block;

	if (!stack)
		return -ENOMEM;
	if (report->input == WM_INPUT_KFREE) {
		if (!(block = wm_table_get(&activity->blocks, &op.address)))
			return 0;
		op = (struct wm_kernel_op){ WM_OP_KFREE, "kfree", "", block->size, op.address };
		wm_table_remove(&activity->blocks, block);
	} else {
		op.amount = word(report, 1);
		if (!op.amount || !op.address ||
		    wm_tracepoint_in_interrupt(report->record->sample.raw) ||
		    is_for_recording(activity, stack, word(report, 2)))
			return 0;
		if (!(block = wm_table_put(&activity->blocks, &op.address)))
			return -ENOMEM;
		block->size = op.amount;
	}
	return wm_activity_write(activity, op_thread, stack, op);
}

int wm_activity_take(struct wm_activity *activity, const struct wm_pending_record *pending)
{
	const struct wm_sample *sample = &pending->record.sample;
	struct report report = { &pending->record };

	/* Of a whole machine, recording the recorder would only give it more to do. */
	if (sample->pid == activity->own_pid || sample->tid < 0)
		return 0;
	while (activity->inputs[report.input].event != pending->event)
		report.input++;
	report.offsets = activity->inputs[report.input].offsets;

	struct wm_op_thread *op_thread =
		wm_activity_op_thread(activity, sample->pid, sample->tid, sample);

	if (!op_thread)
		return -ENOMEM;
	switch (report.input) {
	case WM_INPUT_ENTER:
		op_thread->is_32_bit = sample->regs_user.abi == WM_REGS_32;
		return claim_stack(activity, op_thread, &report)
			       ? wm_activity_enter(activity, op_thread, call_of(activity, &report))
			       : -ENOMEM;
	case WM_INPUT_LEAVE:
		/* rt_sigreturn comes back without its number. */
		if (op_thread->call.number != (int64_t)word(&report, 0) &&
		    (int64_t)word(&report, 0) >= 0)
			op_thread->call.kind = NULL;
		return wm_activity_leave(
			activity, op_thread,
			(int64_t)word(&report, 0) < 0 ? 0 : (int64_t)word(&report, 1), false);
	case WM_INPUT_PATH:
		return take_path(op_thread, &report);
	case WM_INPUT_MINOR_FAULT:
	case WM_INPUT_MAJOR_FAULT:
		return take_fault(activity, op_thread, &report);
	case WM_INPUT_KMALLOC:
	case WM_INPUT_KMALLOC_NODE:
	case WM_INPUT_KFREE:
		return take_kmem(activity, op_thread, &report);
	case WM_INPUT_CALL_STACK:
		return look_for_path(activity, op_thread, &report, pending->user.sp)
			       ?: hold_stack(op_thread, &report);
	default:
		return hold_stack(op_thread, &report);
	}
}
