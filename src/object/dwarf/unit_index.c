#include "object/dwarf/unit_index.h"

/* One unit's table in .debug_aranges. */
static int read_arange_table(struct wm_unit_index *index, struct wm_cursor *section)
{
	size_t start = section->left;
	uint8_t offset_size;
	struct wm_cursor table = wm_cursor_part(section, wm_dwarf_length(section, &offset_size));
	uint16_t version = wm_cursor_u16(&table);
	uint64_t offset = wm_dwarf_sized(&table, offset_size);
	size_t size = wm_cursor_u8(&table);

	if (wm_cursor_u8(&table) != 0 || version != 2 || (size != 4 && size != 8))
		return 0;
	const struct wm_listed_unit *entry = wm_table_put(&index->units, &offset);

	if (!entry)
		return -ENOMEM;
	wm_cursor_take(&table, (section->left + table.left - start) % (2 * size));
	while (table.left >= 2 * size) {
		struct wm_range range = { .start = wm_dwarf_sized(&table, size) };

		range.end = range.start + wm_dwarf_sized(&table, size);

		range.owner = wm_table_id(&index->units, entry);
		if (wm_ranges_add(&index->ranges, range) < 0)
			return -ENOMEM;
	}
	return 0;
}

int wm_unit_index_read_aranges(struct wm_unit_index *index)
{
	struct wm_elf *elf = index->info->view.elf;
	struct wm_cursor section = wm_elf_cursor(elf, wm_elf_named(elf, ".debug_aranges"));

	while (section.left)
		if (read_arange_table(index, &section) < 0)
			return -ENOMEM;
	wm_ranges_sort(index->ranges.all.items, index->ranges.all.count);
	return 0;
}

static bool holds_any(const struct wm_range *range, const wm_u64_vec *addresses)
{
	struct {
		const struct {
			uint64_t value;
		} * items;
		size_t count;
	} sorted = { (const void *)addresses->items, addresses->count };
	size_t before = wm_vec_count_up_to(&sorted, value, range->end - 1);

	return before && addresses->items[before - 1] >= range->start;
}

/* Adds a unit that .debug_aranges leaves out, as it does all of clang's. */
static int add_unit(struct wm_unit_index *index, uint64_t offset, const wm_u64_vec *expected)
{
	const wm_range_vec *ranges = &index->ranges.all;
	struct wm_cu *cu = wm_info_cu(index->info, offset);
	struct wm_listed_unit *entry = cu ? wm_table_put(&index->units, &offset) : NULL;

	if (!entry)
		return cu ? -ENOMEM : 0;

	struct wm_unit unit = wm_unit_of(cu);
	size_t first = ranges->count;
	int rc = wm_ranges_add_die(&index->ranges, &unit, &cu->root,
				   wm_table_id(&index->units, entry));

	for (size_t i = first; i < ranges->count; i++)
		entry->is_expected |= holds_any(&ranges->items[i], expected);
	return rc;
}

struct wm_cu *wm_unit_index_load(struct wm_unit_index *index, uint64_t offset)
{
	struct wm_cu *cu = wm_info_cu(index->info, offset);

	return cu && cu->offset == offset && wm_cu_load(cu) ? cu : NULL;
}

/* Loads those that are expected as it passes them. */
static int list_all_units(struct wm_unit_index *index, const wm_u64_vec *expected)
{
	uint64_t offset;
	int rc = 0;

	index->listed_all = true;
	for (size_t i = 0; rc == 0 && (offset = wm_info_offset(index->info, i)) != UINT64_MAX;
	     i++) {
		if (!wm_table_get(&index->units, &offset))
			rc = add_unit(index, offset, expected);

		const struct wm_listed_unit *entry = wm_table_get(&index->units, &offset);

		if (entry && entry->is_expected)
			wm_unit_index_load(index, offset);
	}
	wm_ranges_sort(index->ranges.all.items, index->ranges.all.count);
	return rc;
}

/* NULL if none that has been listed holds address. */
static struct wm_listed_unit *unit_at(struct wm_unit_index *index, uint64_t address)
{
	const wm_range_vec *ranges = &index->ranges.all;
	uint32_t id = wm_ranges_find(ranges->items, ranges->count, address);

	return id == WM_NONE ? NULL : &index->units.items[id];
}

static int by_unit(const void *left, const void *right, void *index)
{
	uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;
	const struct wm_listed_unit *of_a = unit_at(index, a), *of_b = unit_at(index, b);

	return WM_COMPARE(of_a ? of_a->key : 0, of_b ? of_b->key : 0) ?: WM_COMPARE(a, b);
}

int wm_unit_index_expect(struct wm_unit_index *index, wm_u64_vec *addresses)
{
	bool lacks_units = false;

	wm_vec_each(address, addresses) {
		struct wm_listed_unit *entry = unit_at(index, *address);

		lacks_units |= !entry;
		if (entry)
			entry->is_expected = true;
	}

	int rc = lacks_units && !index->listed_all ? list_all_units(index, addresses) : 0;

	wm_vec_sort_with(addresses, by_unit, index);
	return rc;
}

int wm_unit_index_find(struct wm_unit_index *index, uint64_t address, uint64_t *offset)
{
	const struct wm_listed_unit *entry = unit_at(index, address);

	if (!entry && !index->listed_all) {
		if (list_all_units(index, &(wm_u64_vec){}) < 0)
			return -ENOMEM;
		entry = unit_at(index, address);
	}
	if (entry)
		*offset = entry->key;
	return entry != NULL;
}

void wm_unit_index_free(struct wm_unit_index *index)
{
	wm_table_free(&index->units);
	wm_vec_free(&index->ranges.all);
}
