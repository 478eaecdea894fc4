#include "perfdata/payload/activity.h"

#include "perfdata/payload/payload.h"

static const struct {
	const char *name;
	enum wm_unit unit;
} kinds[WM_ACT_KINDS] = {
	[WM_ACT_CALL] = { "syscalls", WM_UNIT_NANOSECONDS },
	[WM_ACT_FAULT] = { "faults", WM_UNIT_TIMES },
	[WM_ACT_MAP] = { "mmap", WM_UNIT_BYTES },
	[WM_ACT_UNMAP] = { "munmap", WM_UNIT_BYTES },
	[WM_ACT_KMALLOC] = { "kmalloc", WM_UNIT_BYTES },
	[WM_ACT_KFREE] = { "kfree", WM_UNIT_BYTES },
	[WM_ACT_TASK] = { "tasks", WM_UNIT_TIMES },
};

const char *wm_act_kind_name(enum wm_act_kind kind)
{
	return kinds[kind].name;
}

enum wm_unit wm_act_unit(enum wm_act_kind kind)
{
	return kinds[kind].unit;
}

struct wm_attr wm_act_attr(enum wm_act_kind kind)
{
	bool is_of_memory = kind != WM_ACT_CALL && kind != WM_ACT_TASK;

	return (struct wm_attr){
		.type = WM_TYPE_SOFTWARE,
		.config = kind == WM_ACT_FAULT ? WM_SW_PAGE_FAULTS : WM_SW_BPF_OUTPUT,
		.config1 = WM_ACTIVITY_MAGIC,
		.config2 = kind,
		.sample_period = 1,
		.sample_type = WM_SAMPLE_CPU | WM_SAMPLE_PERIOD | WM_SAMPLE_CALLCHAIN |
			       WM_SAMPLE_RAW | (is_of_memory ? WM_SAMPLE_ADDR : 0),
	};
}

void wm_act_encode(const struct wm_act *act, struct wm_sample *sample, struct wm_out *scratch)
{
	scratch->size = 0;
	wm_out_char(scratch, WM_ACT_VERSION);
	wm_out_char(scratch, (char)act->use);
	wm_out_char(scratch, act->unfinished);
	wm_out_varint(scratch, wm_zigzag((uint64_t)act->result));
	wm_out_varint(scratch, act->use ? act->address : 0);
	wm_out_bytes(scratch, act->name, strlen(act->name) + 1);
	wm_out_bytes(scratch, act->file, strlen(act->file) + 1);
	sample->raw = wm_payload_end(scratch);
	sample->period = act->amount;
	sample->addr = act->address;
}

bool wm_act_decode(const struct wm_attr *attr, const struct wm_sample *sample, struct wm_act *act)
{
	struct wm_cursor cur = wm_cursor_over(sample->raw.data, sample->raw.size, false);

	*act = (struct wm_act){ wm_act_kind_of(attr), .amount = sample->period };
	if (!act->kind || wm_cursor_u8(&cur) != WM_ACT_VERSION)
		return false;
	act->use = wm_cursor_u8(&cur);
	act->unfinished = wm_cursor_u8(&cur);

	uint64_t result = wm_cursor_varint(&cur), descriptor = wm_cursor_varint(&cur);

	act->result = (int64_t)wm_unzigzag(result);
	act->address = act->use ? descriptor : sample->addr;
	act->name = wm_cursor_string(&cur);
	act->file = wm_cursor_string(&cur);
	return !cur.overrun && act->use < WM_USES;
}
