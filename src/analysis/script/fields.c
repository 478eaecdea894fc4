#include <stdio.h>

#include "analysis/script/fields.h"
#include "base/text/suggest.h"
#include "perfdata/payload/activity.h"

static const struct {
	const char *name;
	uint64_t sample_type; /* one of which it needs; 0 if every sample has it */
} fields[WM_FIELD_COUNT] = {
	[WM_FIELD_COMM] = { "comm" },
	[WM_FIELD_PID] = { "pid" },
	[WM_FIELD_TID] = { "tid" },
	[WM_FIELD_CPU] = { "cpu", WM_SAMPLE_CPU },
	[WM_FIELD_MISC] = { "misc" },
	[WM_FIELD_TOD] = { "tod", WM_SAMPLE_TIME },
	[WM_FIELD_TIME] = { "time", WM_SAMPLE_TIME },
	[WM_FIELD_PERIOD] = { "period" },
	[WM_FIELD_EVENT] = { "event" },
	[WM_FIELD_TRACE] = { "trace" },
	[WM_FIELD_ADDR] = { "addr", WM_SAMPLE_ADDR },
	[WM_FIELD_DATA_SRC] = { "data_src", WM_SAMPLE_DATA_SRC },
	[WM_FIELD_WEIGHT] = { "weight", WM_SAMPLE_WEIGHT | WM_SAMPLE_WEIGHT_STRUCT },
	[WM_FIELD_INS_LAT] = { "ins_lat", WM_SAMPLE_WEIGHT_STRUCT },
	[WM_FIELD_RETIRE_LAT] = { "retire_lat", WM_SAMPLE_WEIGHT_STRUCT },
	[WM_FIELD_IP] = { "ip" },
	[WM_FIELD_SYM] = { "sym" },
	[WM_FIELD_SYMOFF] = { "symoff" },
	[WM_FIELD_DSO] = { "dso" },
	[WM_FIELD_SRCLINE] = { "srcline" },
	[WM_FIELD_IREGS] = { "iregs", WM_SAMPLE_REGS_INTR },
	[WM_FIELD_UREGS] = { "uregs", WM_SAMPLE_REGS_USER },
	[WM_FIELD_BRSTACK] = { "brstack", WM_SAMPLE_BRANCH_STACK },
	[WM_FIELD_BRSTACKSYM] = { "brstacksym", WM_SAMPLE_BRANCH_STACK },
	[WM_FIELD_BRSTACKOFF] = { "brstackoff", WM_SAMPLE_BRANCH_STACK },
	[WM_FIELD_PHYS_ADDR] = { "phys_addr", WM_SAMPLE_PHYS_ADDR },
	[WM_FIELD_DATA_PAGE_SIZE] = { "data_page_size", WM_SAMPLE_DATA_PAGE_SIZE },
	[WM_FIELD_CODE_PAGE_SIZE] = { "code_page_size", WM_SAMPLE_CODE_PAGE_SIZE },
	[WM_FIELD_CGROUP] = { "cgroup", WM_SAMPLE_CGROUP },
	[WM_FIELD_TRANSACTION] = { "transaction", WM_SAMPLE_TRANSACTION },
	[WM_FIELD_ID] = { "id", WM_SAMPLE_ID | WM_SAMPLE_IDENTIFIER | WM_SAMPLE_STREAM_ID },
	[WM_FIELD_READ] = { "read", WM_SAMPLE_READ },
	[WM_FIELD_RAW] = { "raw", WM_SAMPLE_RAW },
	[WM_FIELD_AUX] = { "aux", WM_SAMPLE_AUX },
};

const char *wm_field_name(enum wm_field field)
{
	return fields[field].name;
}

static int find_field(const char *text, size_t length, struct wm_error *err)
{
	char name[32];
	struct wm_suggestion suggestion = { .typed = name };

	snprintf(name, sizeof(name), "%.*s", (int)length, text);
	for (int field = 0; field < WM_FIELD_COUNT; field++) {
		if (strcmp(fields[field].name, name) == 0)
			return field;
		wm_suggest(&suggestion, fields[field].name);
	}
	if (suggestion.best)
		return wm_fail(err, EINVAL, "unknown field '%s'; did you mean '%s'?", name,
			       suggestion.best);
	return wm_fail(err, EINVAL, "unknown field '%s'", name);
}

int wm_fields_parse(const char *text, struct wm_field_choice *choice, struct wm_error *err)
{
	if (*text != '+' && *text != '-')
		*choice = (struct wm_field_choice){ .removed = UINT64_MAX };
	do {
		bool removes = *text == '-';

		text += removes || *text == '+';

		size_t length = strcspn(text, ",");
		int field = find_field(text, length, err);

		if (field < 0)
			return field;
		choice->removed |= WM_BIT(field);
		choice->added &= ~WM_BIT(field);
		choice->added |= removes ? 0 : WM_BIT(field);
		text += length;
	} while (*text++);
	return 0;
}

static uint64_t default_fields(const struct wm_attr *attr)
{
	uint64_t left_out = WM_FIELD(PID) | WM_FIELD(MISC) | WM_FIELD(TOD) | WM_FIELD(SRCLINE) |
			    WM_FIELD(RETIRE_LAT) | WM_FIELD(BRSTACKSYM) | WM_FIELD(BRSTACKOFF) |
			    WM_FIELD(ID);
	bool has_stacks = attr->sample_type & WM_SAMPLE_CALLCHAIN;

	/*
	 * perf adds these to any event whose stacks it unwinds, and tools that fold stacks expect
	 * nothing after the event's name. Only weights show that someone asked for them.
	 */
	if (has_stacks && !(attr->sample_type & (WM_SAMPLE_WEIGHT | WM_SAMPLE_WEIGHT_STRUCT)))
		left_out |= WM_FIELD(ADDR) | WM_FIELD(DATA_SRC);
	/* These were recorded to make the stack, and these counts to make the period. */
	if (has_stacks || wm_has_stack_copies(attr))
		left_out |= WM_FIELD(UREGS);
	if (has_stacks && attr->branch_sample_type & WM_BRANCH_CALL_STACK)
		left_out |= WM_FIELD(BRSTACK);
	if (attr->read_format & WM_READ_ID)
		left_out |= WM_FIELD(READ);
	if (wm_op_kind_of(attr))
		left_out |= WM_FIELD(RAW);
	if (attr->type != WM_TYPE_TRACEPOINT)
		return ~left_out;
	if (!has_stacks)
		left_out |= WM_FIELD(IP) | WM_FIELD(SYM) | WM_FIELD(SYMOFF) | WM_FIELD(DSO);
	return ~(left_out | WM_FIELD(PERIOD) | WM_FIELD(RAW));
}

uint64_t wm_fields_of(struct wm_field_choice choice, const struct wm_attr *attr)
{
	uint64_t chosen = (default_fields(attr) & ~choice.removed) | choice.added, present = 0;

	for (unsigned field = 0; field < WM_FIELD_COUNT; field++)
		if (!fields[field].sample_type || attr->sample_type & fields[field].sample_type)
			present |= WM_BIT(field);
	/* Branches in another notation replace the default one. */
	if (chosen & (WM_FIELD(BRSTACKSYM) | WM_FIELD(BRSTACKOFF)))
		chosen &= ~WM_FIELD(BRSTACK) | choice.added;
	return chosen & present;
}
