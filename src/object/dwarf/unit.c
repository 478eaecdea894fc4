#include "object/dwarf/unit.h"

#include <dwarf.h>

static struct wm_cursor value_of(const struct wm_unit *unit, const Dwarf_Attribute *attribute)
{
	const uint8_t *info = unit->view->sections[WM_DEBUG_INFO].data;

	return wm_dwarf_cursor(unit->view, WM_DEBUG_INFO, (uint64_t)(attribute->valp - info));
}

/* libdw would want the section that the offset leads to, which a view may lack. */
static uint64_t offset_of(const struct wm_unit *unit, const Dwarf_Attribute *attribute)
{
	struct wm_cursor cur = value_of(unit, attribute);

	return wm_dwarf_sized(&cur, unit->offset_size);
}

uint64_t wm_unit_offset(const struct wm_unit *unit, Dwarf_Die *die, unsigned name,
			uint64_t fallback)
{
	Dwarf_Attribute attribute;

	return dwarf_attr(die, name, &attribute) ? offset_of(unit, &attribute) : fallback;
}

static uint64_t indexed_address(const struct wm_unit *unit, uint64_t index)
{
	struct wm_cursor cur = wm_dwarf_cursor(unit->main, WM_DEBUG_ADDR, unit->addresses_base);

	wm_cursor_take_array(&cur, index, unit->address_size);
	return wm_dwarf_sized(&cur, unit->address_size);
}

static bool address_of(const struct wm_unit *unit, Dwarf_Attribute *attribute, uint64_t *address)
{
	struct wm_cursor cur = value_of(unit, attribute);
	Dwarf_Word index;

	switch (attribute->form) {
	case DW_FORM_addr:
		*address = wm_dwarf_sized(&cur, unit->address_size);
		return true;
	case DW_FORM_addrx:
	case DW_FORM_addrx1 ... DW_FORM_addrx4:
	case DW_FORM_GNU_addr_index:
		if (dwarf_formudata(attribute, &index) != 0)
			return false;
		*address = indexed_address(unit, index);
		return true;
	default:
		return false;
	}
}

uint64_t wm_unit_address(const struct wm_unit *unit, Dwarf_Die *die, unsigned name)
{
	Dwarf_Attribute attribute;
	uint64_t address;

	return dwarf_attr(die, name, &attribute) && address_of(unit, &attribute, &address) ? address
											   : 0;
}

uint64_t wm_unit_next(const struct wm_dwarf_view *view, uint64_t offset)
{
	struct wm_cursor cur = wm_dwarf_cursor(view, WM_DEBUG_INFO, offset);
	uint8_t offset_size;

	wm_dwarf_table(&cur, &offset_size);
	return cur.left ? view->sections[WM_DEBUG_INFO].size - cur.left : 0;
}

bool wm_unit_read(const struct wm_dwarf_view *view, uint64_t offset, struct wm_unit *unit)
{
	Dwarf_Die *root = &unit->root;
	Dwarf_Attribute low;
	Dwarf_Off next;
	size_t header_size;

	*unit = (struct wm_unit){ .main = view, .view = view };
	if (dwarf_next_unit(view->shell.handle, offset, &next, &header_size, &unit->version, NULL,
			    &unit->address_size, &unit->offset_size, NULL, NULL) != 0 ||
	    !dwarf_offdie(view->shell.handle, offset + header_size, root))
		return false;
	unit->addresses_base = wm_unit_offset(
		unit, root, unit->version < 5 ? DW_AT_GNU_addr_base : DW_AT_addr_base, 0);
	unit->ranges_base = wm_unit_offset(unit, root, DW_AT_rnglists_base, 0);
	unit->lines_offset = wm_unit_offset(unit, root, DW_AT_stmt_list, UINT64_MAX);
	unit->directory = wm_die_string(root, DW_AT_comp_dir);
	if (dwarf_attr(root, DW_AT_low_pc, &low))
		address_of(unit, &low, &unit->base_address);
	return true;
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
	struct wm_cursor cur;
	uint64_t base;
	bool discarded; /* base is that of code which the linker dropped */
};

/* These two read one entry, which may leave the range empty. They return false at the end. */
static bool next_in_ranges(struct list *list, struct wm_range *range)
{
	uint8_t size = list->unit->address_size;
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
		       : wm_dwarf_sized(&list->cur, list->unit->address_size);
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

static struct wm_cursor find_list(const struct wm_unit *unit, const Dwarf_Attribute *attribute)
{
	if (unit->version < 5)
		return wm_dwarf_cursor(unit->main, WM_DEBUG_RANGES,
				       unit->ranges_base + offset_of(unit, attribute));
	if (attribute->form != DW_FORM_rnglistx)
		return wm_dwarf_cursor(unit->view, WM_DEBUG_RNGLISTS, offset_of(unit, attribute));

	struct wm_cursor index = value_of(unit, attribute);
	struct wm_cursor list = wm_dwarf_cursor(unit->view, WM_DEBUG_RNGLISTS, unit->ranges_base);
	struct wm_cursor offsets = list;

	wm_cursor_take_array(&offsets, wm_cursor_varint(&index), unit->offset_size);

	uint64_t offset = wm_dwarf_sized(&offsets, unit->offset_size);

	wm_cursor_take(&list, offsets.overrun ? UINT64_MAX : offset);
	return list;
}

static int add_list(struct wm_ranges *ranges, const struct wm_unit *unit,
		    const Dwarf_Attribute *attribute, uint32_t owner)
{
	struct list list = {
		.unit = unit,
		.code = &ranges->code,
		.cur = find_list(unit, attribute),
		.base = unit->base_address,
	};

	for (; ranges->budget; ranges->budget--) {
		struct wm_range range = { .owner = owner };

		if (!(unit->version < 5 ? next_in_ranges : next_in_rnglists)(&list, &range) ||
		    list.cur.overrun)
			break;
		if (wm_ranges_add(ranges, range) < 0)
			return -ENOMEM;
	}
	return 0;
}

int wm_ranges_add_die(struct wm_ranges *ranges, const struct wm_unit *unit, Dwarf_Die *die,
		      uint32_t owner)
{
	struct wm_range range = { .owner = owner };
	Dwarf_Attribute low, high;
	Dwarf_Word length;

	/* dwarf_hasattr consults only the abbreviation, so it is the quick way to say no. */
	if (dwarf_hasattr(die, DW_AT_ranges))
		return dwarf_attr(die, DW_AT_ranges, &low) ? add_list(ranges, unit, &low, owner)
							   : 0;
	if (!dwarf_hasattr(die, DW_AT_high_pc) || !dwarf_attr(die, DW_AT_low_pc, &low) ||
	    !dwarf_attr(die, DW_AT_high_pc, &high) || !address_of(unit, &low, &range.start))
		return 0;
	if (!address_of(unit, &high, &range.end) && dwarf_formudata(&high, &length) == 0)
		range.end = range.start + length;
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
