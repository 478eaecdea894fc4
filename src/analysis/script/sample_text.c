#include "analysis/script/sample_text.h"

#include <inttypes.h>
#include <stdio.h>

#include "analysis/data_source.h"
#include "base/text/units.h"

enum { COLUMN = 16, REGISTER_NAME_WIDTH = 5 };

void wm_write_memory_fields(const struct wm_sample *sample, const struct wm_attr *attr,
			    uint64_t fields, struct wm_out *out)
{
	bool in_parts = attr->sample_type & WM_SAMPLE_WEIGHT_STRUCT;

	if (fields & WM_FIELD(ADDR))
		wm_out_hex(out, sample->addr, COLUMN, ' ');
	if (fields & WM_FIELD(DATA_SRC)) {
		wm_out_char(out, ' ');
		wm_out_hex(out, sample->data_src, COLUMN - 1, ' ');
		wm_out_char(out, ' ');
		wm_write_data_source(sample->data_src, out);
	}
	if (fields & WM_FIELD(WEIGHT)) {
		wm_out_char(out, ' ');
		wm_out_decimal(out, in_parts ? (uint32_t)sample->weight : sample->weight,
			       COLUMN - 1, ' ');
	}
	if (fields & WM_FIELD(INS_LAT))
		wm_out_decimal(out, (uint16_t)(sample->weight >> 32), COLUMN, ' ');
	if (fields & WM_FIELD(RETIRE_LAT))
		wm_out_decimal(out, sample->weight >> 48, COLUMN, ' ');
}

/* By its bit in an attr's mask. Those without a name of their own are numbered. */
static struct wm_short_text register_name(const char *arch, unsigned bit)
{
	static const char *const x86[] = { "AX", "BX",    "CX", "DX", "SI", "DI", "BP", "SP",
					   "IP", "FLAGS", "CS", "SS", "DS", "ES", "FS", "GS" };
	static const char *const arm[] = { "fp", "ip", "sp", "lr", "pc" };
	static const char *const arm64[] = { "lr", "sp", "pc" };
	enum { X86_R8 = 16, X86_XMM = 32, ARM_FP = 11, ARM64_LR = 30 };
	bool is_x86 = wm_starts_with(arch, "x86") || wm_ends_with(arch, "86");
	bool is_arm64 = wm_starts_with(arch, "aarch64") || wm_starts_with(arch, "arm64");
	const char *name = NULL;
	struct wm_short_text text;

	if (is_x86 && bit < X86_R8)
		name = x86[bit];
	else if (is_arm64 && bit - ARM64_LR < WM_COUNT(arm64))
		name = arm64[bit - ARM64_LR];
	else if (!is_arm64 && wm_starts_with(arch, "arm") && bit - ARM_FP < WM_COUNT(arm))
		name = arm[bit - ARM_FP];

	if (name)
		snprintf(text.text, sizeof(text.text), "%s", name);
	else if (is_x86 && bit >= X86_XMM)
		snprintf(text.text, sizeof(text.text), "XMM%u", (bit - X86_XMM) / 2);
	else if (is_x86)
		snprintf(text.text, sizeof(text.text), "R%u", bit - X86_R8 + 8);
	else
		snprintf(text.text, sizeof(text.text), "%c%u", is_arm64 ? 'x' : 'r', bit);
	return text;
}

static void write_registers(const struct wm_regs *regs, uint64_t mask, const char *arch,
			    struct wm_out *out)
{
	if (!regs->values.count)
		return;
	wm_out_printf(out, " ABI:%" PRIu64 " ", regs->abi);
	for (size_t i = 0; i < regs->values.count && mask; i++, mask &= mask - 1)
		wm_out_printf(out, "%*s:0x%" PRIx64 " ", REGISTER_NAME_WIDTH,
			      register_name(arch ? arch : "", __builtin_ctzll(mask)).text,
			      regs->values.items[i]);
}

static void write_page_size(uint64_t size, struct wm_out *out)
{
	const char *unit = "BKMGT";

	for (; size && size % 1024 == 0 && unit[1]; unit++)
		size /= 1024;
	if (size)
		wm_out_printf(out, " %" PRIu64 "%c", size, *unit);
	else
		wm_out_text(out, " N/A");
}

void wm_write_counts(const struct wm_read *read, uint64_t read_format, struct wm_out *out)
{
	for (size_t i = 0; i < read->count; i++) {
		struct wm_read_value value = wm_read_value(read, read_format, i);

		wm_out_printf(out, " count:%" PRIu64, value.value);
		if (value.lost)
			wm_out_printf(out, " lost:%" PRIu64, value.lost);
	}
	if (read_format & WM_READ_TIME_ENABLED)
		wm_out_printf(out, " enabled:%" PRIu64, read->time_enabled);
	if (read_format & WM_READ_TIME_RUNNING)
		wm_out_printf(out, " running:%" PRIu64, read->time_running);
}

void wm_write_hex_bytes(struct wm_bytes bytes, struct wm_out *out)
{
	for (size_t i = 0; i < bytes.size; i++)
		wm_out_hex(out, bytes.data[i], 2, '0');
}

/* perf script has no column for these, so they say what they are. */
static void write_labelled(const struct wm_sample *sample, const struct wm_attr *attr,
			   uint64_t fields, struct wm_out *out)
{
	if (fields & WM_FIELD(CGROUP))
		wm_out_printf(out, " cgroup:%" PRIu64, sample->cgroup);
	if (fields & WM_FIELD(TRANSACTION))
		wm_out_printf(out, " transaction:%#" PRIx64, sample->transaction);
	if (fields & WM_FIELD(ID) && attr->sample_type & (WM_SAMPLE_ID | WM_SAMPLE_IDENTIFIER))
		wm_out_printf(out, " id:%" PRIu64, sample->id);
	if (fields & WM_FIELD(ID) && attr->sample_type & WM_SAMPLE_STREAM_ID)
		wm_out_printf(out, " stream_id:%" PRIu64, sample->stream_id);
	if (fields & WM_FIELD(READ))
		wm_write_counts(&sample->read, attr->read_format, out);
	if (fields & WM_FIELD(RAW)) {
		wm_out_text(out, " raw:");
		wm_write_hex_bytes(sample->raw, out);
	}
	if (fields & WM_FIELD(AUX)) {
		wm_out_text(out, " aux:");
		wm_write_hex_bytes(sample->aux, out);
	}
}

void wm_write_register_fields(const struct wm_sample *sample, const struct wm_attr *attr,
			      const char *arch, uint64_t fields, struct wm_out *out)
{
	if (fields & WM_FIELD(IREGS))
		write_registers(&sample->regs_intr, attr->sample_regs_intr, arch, out);
	if (fields & WM_FIELD(UREGS))
		write_registers(&sample->regs_user, attr->sample_regs_user, arch, out);
}

void wm_write_last_fields(const struct wm_sample *sample, const struct wm_attr *attr,
			  uint64_t fields, struct wm_out *out)
{
	if (fields & WM_FIELD(PHYS_ADDR)) {
		wm_out_char(out, ' ');
		wm_out_hex(out, sample->phys_addr, COLUMN - 1, ' ');
	}
	if (fields & WM_FIELD(DATA_PAGE_SIZE))
		write_page_size(sample->data_page_size, out);
	if (fields & WM_FIELD(CODE_PAGE_SIZE))
		write_page_size(sample->code_page_size, out);
	write_labelled(sample, attr, fields, out);
}
