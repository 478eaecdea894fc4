#include "abi/attr.h"

uint64_t wm_mirror_bit_fields(uint64_t word, const uint8_t *widths)
{
	uint64_t mirrored = 0;

	for (unsigned at = 0, width; at < 64; at += width) {
		width = *widths ? *widths++ : 1;
		mirrored |= (word >> (64 - at - width) & (WM_BIT(width) - 1)) << at;
	}
	return mirrored;
}

static void swap_attr(struct wm_attr *attr)
{
	/* In bytes, field by field; then in bits for the flags up to precise_ip. */
	static const uint8_t sizes[] = { 4, 4, 8, 8, 8, 8, 8, 4, 4, 8, 8, 8,
					 8, 4, 4, 8, 4, 2, 2, 4, 4, 8, 8, 8 };
	static const uint8_t flag_widths[] = { 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 2, 0 };
	static const uint8_t single_bits[] = { 0 };
	uint8_t *field = (uint8_t *)attr;

	for (size_t i = 0; i < WM_COUNT(sizes); field += sizes[i++]) {
		for (uint8_t *low = field, *high = field + sizes[i] - 1; low < high;
		     low++, high--) {
			uint8_t byte = *low;

			*low = *high;
			*high = byte;
		}
	}
	attr->flags = wm_mirror_bit_fields(attr->flags, flag_widths);
	attr->aux_action =
		(uint32_t)wm_mirror_bit_fields((uint64_t)attr->aux_action << 32, single_bits);
}

void wm_attr_decode(struct wm_cursor *cur, struct wm_attr *attr)
{
	struct wm_cursor ahead = *cur;

	wm_cursor_u32(&ahead);
	uint32_t size = wm_cursor_u32(&ahead);

	if (size == 0)
		size = WM_ATTR_SIZE_FIRST;
	if (size < WM_ATTR_SIZE_FIRST)
		wm_cursor_fail(cur);

	const void *bytes = wm_cursor_take(cur, size);

	*attr = (struct wm_attr){};
	if (!bytes)
		return;
	memcpy(attr, bytes, WM_MIN(size, sizeof(*attr)));
	if (cur->swap)
		swap_attr(attr);
	attr->size = size;
}

void wm_attr_encode(const struct wm_attr *attr, uint32_t size, struct wm_out *out)
{
	struct wm_attr sized = *attr;

	sized.size = size;
	wm_out_bytes(out, &sized, size);
}

uint32_t wm_attr_needed_size(const struct wm_attr *attr)
{
	if (attr->config4)
		return sizeof(*attr);
	return attr->config3 ? offsetof(struct wm_attr, config4) : WM_ATTR_SIZE_COMMON;
}
