#include "abi/attr_names.h"

#include <stdio.h>

static const char sample_bits[] =
	"IP TID TIME ADDR READ CALLCHAIN ID CPU PERIOD STREAM_ID RAW BRANCH_STACK REGS_USER "
	"STACK_USER WEIGHT DATA_SRC IDENTIFIER TRANSACTION REGS_INTR PHYS_ADDR AUX CGROUP "
	"DATA_PAGE_SIZE CODE_PAGE_SIZE WEIGHT_STRUCT ";
static const char read_bits[] = "TOTAL_TIME_ENABLED TOTAL_TIME_RUNNING ID GROUP LOST ";
static const char branch_bits[] =
	"USER KERNEL HV ANY ANY_CALL ANY_RETURN IND_CALL ABORT_TX IN_TX NO_TX COND CALL_STACK "
	"IND_JUMP CALL NO_FLAGS NO_CYCLES TYPE_SAVE HW_INDEX PRIV_SAVE COUNTERS ";
static const char flag_bits[] =
	"disabled inherit pinned exclusive exclude_user exclude_kernel exclude_hv exclude_idle "
	"mmap comm freq inherit_stat enable_on_exec task watermark precise_ip precise_ip "
	"mmap_data sample_id_all exclude_host exclude_guest exclude_callchain_kernel "
	"exclude_callchain_user mmap2 comm_exec use_clockid context_switch write_backward "
	"namespaces ksymbol bpf_event aux_output cgroup text_poke build_id inherit_thread "
	"remove_on_exec sigtrap defer_callchain defer_output ";

size_t wm_attr_fields(const struct wm_attr *attr, struct wm_attr_field fields[WM_ATTR_MAX_FIELDS])
{
	enum { ALWAYS_SHOWN = 2 };
	uint64_t flags = attr->flags;
	const struct wm_attr_field all[] = {
		{ "type", attr->type },
		{ "config", attr->config, WM_ATTR_HEX },
		{ "size", attr->size },
		{ flags & WM_ATTR_FREQ ? "sample_freq" : "sample_period", attr->sample_period },
		{ "sample_type", attr->sample_type, WM_ATTR_BITS, sample_bits },
		{ "read_format", attr->read_format, WM_ATTR_BITS, read_bits },
		{ "flags", flags & ~WM_ATTR_PRECISE(3), WM_ATTR_BITS, flag_bits },
		{ "precise_ip", (flags & WM_ATTR_PRECISE(3)) / WM_ATTR_PRECISE(1) },
		{ flags & WM_ATTR_WATERMARK ? "wakeup_watermark" : "wakeup_events",
		  attr->wakeup_events },
		{ "bp_type", attr->bp_type },
		{ "config1", attr->config1, WM_ATTR_HEX },
		{ "config2", attr->config2, WM_ATTR_HEX },
		{ "config3", attr->config3, WM_ATTR_HEX },
		{ "config4", attr->config4, WM_ATTR_HEX },
		{ "branch_sample_type", attr->branch_sample_type, WM_ATTR_BITS, branch_bits },
		{ "sample_regs_user", attr->sample_regs_user, WM_ATTR_HEX },
		{ "sample_stack_user", attr->sample_stack_user },
		{ "clockid", (uint32_t)attr->clockid },
		{ "sample_regs_intr", attr->sample_regs_intr, WM_ATTR_HEX },
		{ "aux_watermark", attr->aux_watermark },
		{ "sample_max_stack", attr->sample_max_stack },
		{ "aux_sample_size", attr->aux_sample_size },
		{ "aux_action", attr->aux_action, WM_ATTR_HEX },
		{ "sig_data", attr->sig_data, WM_ATTR_HEX },
	};
	size_t count = 0;

	static_assert(WM_COUNT(all) <= WM_ATTR_MAX_FIELDS, "room for every field");
	for (size_t i = 0; i < WM_COUNT(all); i++)
		if (all[i].value || i < ALWAYS_SHOWN)
			fields[count++] = all[i];
	return count;
}

struct wm_short_text wm_attr_bit_name(const struct wm_attr_field *field, unsigned bit)
{
	const char *word = field->bit_names;
	struct wm_short_text name;

	for (unsigned i = 0; i < bit && *word; i++)
		word += strcspn(word, " ") + 1;
	if (*word)
		snprintf(name.text, sizeof(name.text), "%.*s", (int)strcspn(word, " "), word);
	else
		snprintf(name.text, sizeof(name.text), "bit %u", bit);
	return name;
}
