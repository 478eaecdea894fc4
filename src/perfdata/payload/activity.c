#include "perfdata/payload/activity.h"

#include "perfdata/payload/payload.h"

static const struct {
	const char *name;
	enum wm_unit unit;
} kinds[WM_OP_KINDS] = {
	[WM_OP_CALL] = { "syscalls", WM_UNIT_NANOSECONDS },
	[WM_OP_FAULT] = { "faults", WM_UNIT_TIMES },
	[WM_OP_MAP] = { "mmap", WM_UNIT_BYTES },
	[WM_OP_UNMAP] = { "munmap", WM_UNIT_BYTES },
	[WM_OP_KMALLOC] = { "kmalloc", WM_UNIT_BYTES },
	[WM_OP_KFREE] = { "kfree", WM_UNIT_BYTES },
	[WM_OP_TASK] = { "tasks", WM_UNIT_TIMES },
};

const char *wm_op_kind_name(enum wm_op_kind kind)
{
	return kinds[kind].name;
}

enum wm_unit wm_op_unit(enum wm_op_kind kind)
{
	return kinds[kind].unit;
}

struct wm_attr wm_op_attr(enum wm_op_kind kind)
{
	bool is_of_memory = kind != WM_OP_CALL && kind != WM_OP_TASK;

	return (struct wm_attr){
		.type = WM_TYPE_SOFTWARE,
		.config = kind == WM_OP_FAULT ? WM_SW_PAGE_FAULTS : WM_SW_BPF_OUTPUT,
		.config1 = WM_ACTIVITY_MAGIC,
		.config2 = kind,
		.sample_period = 1,
		.sample_type = WM_SAMPLE_CPU | WM_SAMPLE_PERIOD | WM_SAMPLE_CALLCHAIN |
			       WM_SAMPLE_RAW | (is_of_memory ? WM_SAMPLE_ADDR : 0),
	};
}

void wm_op_encode(const struct wm_kernel_op *op, struct wm_sample *sample, struct wm_out *scratch)
{
	scratch->size = 0;
	wm_out_char(scratch, WM_OP_VERSION);
	wm_out_char(scratch, (char)op->use);
	wm_out_char(scratch, op->unfinished);
	wm_out_varint(scratch, wm_zigzag((uint64_t)op->result));
	wm_out_varint(scratch, op->use ? op->address : 0);
	wm_out_bytes(scratch, op->name, strlen(op->name) + 1);
	wm_out_bytes(scratch, op->file, strlen(op->file) + 1);
	sample->raw = wm_payload_end(scratch);
	sample->period = op->amount;
	sample->addr = op->address;
}

bool wm_op_decode(const struct wm_attr *attr, const struct wm_sample *sample,
		  struct wm_kernel_op *op)
{
	struct wm_cursor cur = wm_cursor_over(sample->raw.data, sample->raw.size, false);

	*op = (struct wm_kernel_op){ wm_op_kind_of(attr), .amount = sample->period };
	if (!op->kind || wm_cursor_u8(&cur) != WM_OP_VERSION)
		return false;
	op->use = wm_cursor_u8(&cur);
	op->unfinished = wm_cursor_u8(&cur);

	uint64_t result = wm_cursor_varint(&cur), descriptor = wm_cursor_varint(&cur);

	op->result = (int64_t)wm_unzigzag(result);
	op->address = op->use ? descriptor : sample->addr;
	op->name = wm_cursor_string(&cur);
	op->file = wm_cursor_string(&cur);
	return !cur.overrun && op->use < WM_USES;
}
