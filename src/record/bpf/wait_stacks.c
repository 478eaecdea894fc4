#include "record/bpf/wait_stacks.h"

#include "base/strings.h"
#include "perfdata/payload/waits.h"
#include "record/synthesize.h"

/* The program, the kernel's runner, the tracepoint's stub and its iterator, and some to spare. */
enum { MOST_TRACING_FRAMES = 6 };

struct wm_attr wm_wait_stack_attr(const struct wm_record_options *options)
{
	struct wm_attr attr = { .sample_type =
					WM_SAMPLE_CPU | WM_SAMPLE_CALLCHAIN | WM_SAMPLE_RAW };

	if (wm_call_graph_of(options) == WM_CALL_GRAPH_DWARF) {
		attr.sample_type |= WM_SAMPLE_REGS_USER | WM_SAMPLE_STACK_USER;
		attr.sample_regs_user = wm_unwind_regs_mask(WM_ARCH_HOST);
	}
	return attr;
}

static const uint8_t x86_places[] = { 10, 5, 11, 12, 13, 14, 4, 19, 16, 9, 8, 7, 6, 3, 2, 1, 0 };

size_t wm_saved_place(size_t sampled)
{
	return WM_ARCH_HOST == WM_ARCH_ARM64 ? sampled : x86_places[sampled];
}

static struct wm_regs convert_registers(const __u64 *saved, uint64_t *registers)
{
	enum { X86_CS = 17, X86_CS_64 = 0x33, ARM64_STATE = 33, ARM64_STATE_32 = 0x10 };
	bool is_arm = WM_ARCH_HOST == WM_ARCH_ARM64;
	bool is_64 = is_arm ? !(saved[ARM64_STATE] & ARM64_STATE_32)
			    : (uint16_t)saved[X86_CS] == X86_CS_64;
	size_t count = is_arm ? ARM64_STATE : WM_COUNT(x86_places);

	for (size_t i = 0; i < count; i++)
		registers[i] = saved[wm_saved_place(i)];
	return (struct wm_regs){ is_64 ? WM_REGS_64 : WM_REGS_32, { registers, count } };
}

static size_t add_part(uint64_t *chain, uint64_t context, const __u64 *frames, int32_t size)
{
	if (size <= 0)
		return 0;
	chain[0] = context;
	memcpy(chain + 1, frames, (size_t)size);
	return 1 + (size_t)size / sizeof(*frames);
}

static struct wm_wait_note note_of(const struct wm_bpf_record *record)
{
	uint64_t weight = record->number > 1 ? record->number : 0;

	if (record->kind == WM_BPF_STACK_OF_WAKER)
		return (struct wm_wait_note){ WM_WAIT_WOKEN_BY_THREAD, record->value, weight };
	return (struct wm_wait_note){ record->kind == WM_BPF_STACK_AT_SWITCH
					      ? WM_WAIT_STACK_AT_SWITCH
					      : WM_WAIT_STACK_AT_RETURN,
				      0, weight };
}

struct wm_record wm_wait_stack_sample(const struct wm_bpf_wait_stack *stack,
				      struct wm_wait_stack_room *room, struct wm_out *note)
{
	const struct wm_bpf_record *from = &stack->copy.record;
	struct wm_record record =
		wm_synthesize(WM_RECORD_SAMPLE, WM_MODE_KERNEL, from->pid, from->tid, from->time);
	size_t count = add_part(room->chain, WM_CONTEXT_KERNEL, stack->kernel, stack->kernel_size);

	count += add_part(room->chain + count, WM_CONTEXT_USER, stack->user, stack->user_size);
	record.sample.ip = stack->kernel_size > 0 ? stack->kernel[0] : 0;
	record.sample.callchain = (struct wm_words){ room->chain, count };
	record.sample.raw = wm_wait_note_encode(note_of(from), note);
	if (stack->user_size > 0)
		record.sample.regs_user = convert_registers(stack->registers, room->registers);
	return record;
}

static int is_tracing(struct wm_symbolizer *symbolizer, uint64_t address)
{
	const char *name;
	int rc = wm_symbolizer_kernel_function(symbolizer, address - 1, &name);

	return rc
		       ?: wm_starts_with(name, "bpf_trace_run") ||
				  wm_starts_with(name, "__bpf_trace_") ||
				  wm_starts_with(name, "__traceiter_");
}

int wm_wait_stack_trim(struct wm_symbolizer *symbolizer, struct wm_sample *sample)
{
	wm_word *chain = (wm_word *)sample->callchain.items;
	size_t dropped = 0;

	for (size_t i = 1; i + 1 < sample->callchain.count && i <= MOST_TRACING_FRAMES &&
			   chain[0] == WM_CONTEXT_KERNEL && chain[i + 1] < WM_CONTEXT_LOWEST;
	     i++) {
		int rc = is_tracing(symbolizer, chain[i]);

		if (rc < 0)
			return rc;
		if (!rc && dropped)
			break;
		dropped = rc ? i : 0;
	}
	if (!dropped)
		return 0;
	chain[dropped] = WM_CONTEXT_KERNEL;
	sample->callchain = (struct wm_words){ chain + dropped, sample->callchain.count - dropped };
	sample->ip = chain[dropped + 1];
	return 0;
}
