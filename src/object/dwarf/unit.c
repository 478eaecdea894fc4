#include "object/dwarf/unit.h"

#include <dwarf.h>

enum { MAX_ENTRY_SIZE = 32 /* of a list of ranges */ };

static uint64_t indexed_address(const struct wm_unit *unit, uint64_t index)
{
	uint8_t size = unit->cu->encoding.address_size;
	struct wm_cursor cur =
		wm_dwarf_item(unit->main, WM_DEBUG_ADDR, unit->addresses_base, index, size);

	return wm_dwarf_sized(&cur, size);
}

static bool address_of(const struct wm_unit *unit, struct wm_attribute attribute, uint64_t *address)
{
	switch (attribute.form) {
	case DW_FORM_addr:
		*address = attribute.value;
		return true;
	case DW_FORM_addrx:
	case DW_FORM_addrx1 ... DW_FORM_addrx4:
	case DW_FORM_GNU_addr_index:
		*address = indexed_address(unit, attribute.value);
		return true;
	default:
		return false;
	}
}

uint64_t wm_unit_address(const struct wm_unit *unit, const struct wm_die *die, unsigned name)
{
	struct wm_attribute attribute;
	uint64_t address = 0;

	if (wm_die_attribute(die, name, &attribute))
		address_of(unit, attribute, &address);
	return address;
}

struct wm_unit wm_unit_of(struct wm_cu *cu)
{
	const struct wm_die *root = &cu->root;
	struct wm_unit unit = {
		.main = &cu->info->view,
		.cu = cu,
		.addresses_base = wm_die_number(
			root, cu->encoding.version < 5 ? DW_AT_GNU_addr_base : DW_AT_addr_base, 0),
		.ranges_base = wm_die_number(root, DW_AT_rnglists_base, 0),
		.lines_offset = wm_die_number(root, DW_AT_stmt_list, UINT64_MAX),
	};

	unit.base_address = wm_unit_address(&unit, root, DW_AT_low_pc);
	return unit;
}

int wm_ranges_add(struct wm_ranges *ranges, struct wm_range range)
{
	if (range.start >= range.end || !wm_range_holds(&ranges->code, range.start))
		return 0;
	return wm_vec_push(&ranges->all, range) ? 0 : -ENOMEM;
}

/* A list of ranges, as it is read. */
struct list {
	const struct wm_unit *unit;
	const struct wm_range *code;
	struct wm_cursor cur; /* over the next entry */
	uint64_t base;
	bool discarded; /* base is that of code which the linker dropped */
};

/* These two read one entry, which may leave the range empty. They return false at the end. */
static bool next_in_ranges(struct list *list, struct wm_range *range)
{
	uint8_t size = list->unit->cu->encoding.address_size;
	uint64_t start = wm_dwarf_sized(&list->cur, size), end = wm_dwarf_sized(&list->cur, size);

	if (start == (size == 8 ? UINT64_MAX : UINT32_MAX)) {
		list->base = end;
		list->discarded = end && !wm_range_holds(list->code, end);
	} else if (!list->discarded) {
		range->start = list->base + start;
		range->end = list->base + end;
	}
	return start || end;
}

static uint64_t list_address(struct list *list, bool indexed)
{
	return indexed ? indexed_address(list->unit, wm_cursor_varint(&list->cur))
		       : wm_dwarf_sized(&list->cur, list->unit->cu->encoding.address_size);
}

static bool next_in_rnglists(struct list *list, struct wm_range *range)
{
	uint8_t kind = wm_cursor_u8(&list->cur);

	switch (kind) {
	case DW_RLE_base_address:
	case DW_RLE_base_addressx:
		list->base = list_address(list, kind == DW_RLE_base_addressx);
		list->discarded = !wm_range_holds(list->code, list->base);
		return true;
	case DW_RLE_offset_pair:
		range->start = list->base + wm_cursor_varint(&list->cur);
		range->end = list->base + wm_cursor_varint(&list->cur);
		if (list->discarded)
			range->end = 0;
		return true;
	case DW_RLE_start_end:
	case DW_RLE_startx_endx:
		range->start = list_address(list, kind == DW_RLE_startx_endx);
		range->end = list_address(list, kind == DW_RLE_startx_endx);
		return true;
	case DW_RLE_start_length:
	case DW_RLE_startx_length:
		range->start = list_address(list, kind == DW_RLE_startx_length);
		range->end = range->start + wm_cursor_varint(&list->cur);
		return true;
	default:
		return false;
	}
}

static uint64_t find_list(const struct wm_unit *unit, struct wm_attribute attribute)
{
	struct wm_cu *cu = unit->cu;

	if (cu->encoding.version < 5)
		return unit->ranges_base + attribute.value;
	if (attribute.form != DW_FORM_rnglistx)
		return attribute.value;

	struct wm_cursor cur = wm_dwarf_item(&cu->info->view, WM_DEBUG_RNGLISTS, unit->ranges_base,
					     attribute.value, cu->encoding.offset_size);
	uint64_t offset = wm_dwarf_sized(&cur, cu->encoding.offset_size);

	return cur.overrun ? UINT64_MAX : unit->ranges_base + offset;
}

static int add_list(struct wm_ranges *ranges, const struct wm_unit *unit, uint64_t offset,
		    uint32_t owner)
{
	bool is_old = unit->cu->encoding.version < 5;
	struct list list = { .unit = unit, .code = &ranges->code, .base = unit->base_address };

	for (; ranges->budget; ranges->budget--) {
		struct wm_range range = { .owner = owner };

		list.cur = wm_dwarf_cursor(is_old ? unit->main : &unit->cu->info->view,
					   is_old ? WM_DEBUG_RANGES : WM_DEBUG_RNGLISTS, offset,
					   MAX_ENTRY_SIZE);
		offset += list.cur.left;
		if (!(is_old ? next_in_ranges : next_in_rnglists)(&list, &range) ||
		    list.cur.overrun)
			break;
		offset -= list.cur.left;
		if (wm_ranges_add(ranges, range) < 0)
			return -ENOMEM;
	}
	return 0;
}

int wm_ranges_add_die(struct wm_ranges *ranges, const struct wm_unit *unit,
		      const struct wm_die *die, uint32_t owner)
{
	struct wm_range range = { .owner = owner };
	struct wm_attribute list, low, high;

	if (wm_die_attribute(die, DW_AT_ranges, &list))
		return add_list(ranges, unit, find_list(unit, list), owner);
	if (!wm_die_attribute(die, DW_AT_high_pc, &high) ||
	    !wm_die_attribute(die, DW_AT_low_pc, &low) || !address_of(unit, low, &range.start))
		return 0;
	if (!address_of(unit, high, &range.end))
		range.end = range.start + high.value;
	return wm_ranges_add(ranges, range);
}

/* Of ranges that start together, the longest and then the first owner's is the one found. */
static int compare_ranges(const void *left, const void *right)
{
	const struct wm_range *a = left, *b = right;

	return WM_COMPARE(a->start, b->start)
		       ?: WM_COMPARE(a->end, b->end) ?: WM_COMPARE(b->owner, a->owner);
}

void wm_ranges_sort(struct wm_range *ranges, size_t count)
{
	size_t sorted = 1;

	while (sorted < count && ranges[sorted - 1].start < ranges[sorted].start)
		sorted++;
	if (sorted < count)
		qsort(ranges, count, sizeof(*ranges), compare_ranges);
}

uint32_t wm_ranges_find(const struct wm_range *ranges, size_t count, uint64_t address)
{
	struct {
		const struct wm_range *items;
		size_t count;
	} sorted = { ranges, count };
	size_t before = wm_vec_count_up_to(&sorted, start, address);

	return before && address < ranges[before - 1].end ? ranges[before - 1].owner : WM_NONE;
}
