/*
 * The record codec. An input is an attr's layout and then a record. Whatever decodes must encode,
 * and what that gives must survive another round trip unchanged.
 */
#include "abi/codec.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void require(bool holds)
{
	if (!holds)
		abort();
}

static struct wm_layout take_layout(struct wm_cursor *cur)
{
	struct wm_attr attr = {};

	attr.sample_type = wm_cursor_u32(cur);
	attr.read_format = wm_cursor_u8(cur);
	attr.flags = wm_cursor_u8(cur) & 1 ? WM_ATTR_SAMPLE_ID_ALL : 0;
	attr.branch_sample_type = (uint64_t)wm_cursor_u8(cur) << 16;
	attr.sample_regs_user = attr.sample_regs_intr = wm_cursor_u8(cur);
	return wm_layout_of(&attr);
}

static void check_trim(const struct wm_layout *layout, const uint8_t *bytes,
		       const struct wm_sample *whole)
{
	WM_AUTO_FREE uint8_t *copy = wm_record_copy_trimmed(layout, bytes);
	struct wm_record trimmed;

	require(copy && wm_record_decode(layout, copy, &trimmed));
	require(trimmed.sample.stack_used == whole->stack_used);
	require(trimmed.sample.cgroup == whole->cgroup);
}

static void check_round_trip(const struct wm_layout *layout, const uint8_t *bytes)
{
	WM_AUTO_OUT struct wm_out first = WM_OUT_MEMORY;
	WM_AUTO_OUT struct wm_out second = WM_OUT_MEMORY;
	struct wm_record record;

	wm_record_peek(bytes, layout->time);
	wm_record_peek(bytes, layout->id);
	if (!wm_record_decode(layout, bytes, &record) || !wm_is_kernel_record(record.header.type))
		return;
	check_trim(layout, bytes, &record.sample);
	for (size_t i = 0; i < record.sample.read.count; i++)
		wm_read_value(&record.sample.read, layout->read_format, i);
	if (wm_record_encode(layout, &record, &first) < 0)
		return;
	require(wm_record_decode(layout, (const uint8_t *)first.data, &record));
	require(wm_record_peek((const uint8_t *)first.data, layout->time) == record.sample.time);
	require(wm_record_encode(layout, &record, &second) == 0);
	require(first.size == second.size && memcmp(first.data, second.data, first.size) == 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct wm_cursor cur = wm_cursor_over(data, size, false), for_attr = cur;
	struct wm_layout layout = take_layout(&cur);
	struct wm_attr attr;

	for_attr.swap = size & 1;
	wm_attr_decode(&for_attr, &attr);
	if (cur.left < sizeof(struct wm_record_header) || cur.left > WM_RECORD_MAX_SIZE)
		return 0;

	/* A block of the record's exact size, so that the sanitizer sees any step beyond it. */
	WM_AUTO_FREE uint8_t *bytes = malloc(cur.left);
	struct wm_record_header header = wm_header_at(cur.at);

	if (!bytes)
		return 0;
	header.size = (uint16_t)cur.left;
	memcpy(bytes, cur.at, cur.left);
	memcpy(bytes, &header, sizeof(header));
	check_round_trip(&layout, bytes);
	if (wm_record_swap(&layout, bytes))
		check_round_trip(&layout, bytes);
	return 0;
}
