#include "object/dwarf/abbrev.h"

#include <dwarf.h>

enum {
	MAX_ATTRIBUTES = 128,
	MAX_ABBREV_SIZE = 2048,
	/* Units of several encodings may share a table, but tables do not overlap. */
	MAX_READINGS = 8,
};

struct wm_placed_abbrevs {
	struct placing {
		uint64_t offset;
		struct wm_encoding encoding;
		uint32_t unused;
	} key;
	struct wm_abbrev_table *table;
};

uint8_t wm_form_size(uint64_t form, struct wm_encoding encoding)
{
	switch (form) {
	case DW_FORM_flag_present:
	case DW_FORM_implicit_const:
		return 0;
	case DW_FORM_data1:
	case DW_FORM_ref1:
	case DW_FORM_flag:
		return 1;
	case DW_FORM_data2:
	case DW_FORM_ref2:
		return 2;
	case DW_FORM_data4:
	case DW_FORM_ref4:
	case DW_FORM_ref_sup4:
		return 4;
	case DW_FORM_data8:
	case DW_FORM_ref8:
	case DW_FORM_ref_sup8:
	case DW_FORM_ref_sig8:
		return 8;
	case DW_FORM_data16:
		return 16;
	case DW_FORM_strx1 ... DW_FORM_strx4:
		return (uint8_t)(form - DW_FORM_strx1 + 1);
	case DW_FORM_addrx1 ... DW_FORM_addrx4:
		return (uint8_t)(form - DW_FORM_addrx1 + 1);
	case DW_FORM_addr:
		return encoding.address_size;
	case DW_FORM_ref_addr:
		return encoding.version == 2 ? encoding.address_size : encoding.offset_size;
	case DW_FORM_strp:
	case DW_FORM_line_strp:
	case DW_FORM_strp_sup:
	case DW_FORM_sec_offset:
	case DW_FORM_GNU_ref_alt:
	case DW_FORM_GNU_strp_alt:
		return encoding.offset_size;
	default:
		return WM_SIZE_VARIES;
	}
}

struct wm_abbrev_table *wm_abbrevs_table(struct wm_abbrevs *abbrevs, uint64_t offset,
					 struct wm_encoding encoding)
{
	struct wm_placed_abbrevs *placed =
		wm_table_put(&abbrevs->tables, &(struct placing){ offset, encoding });

	if (placed && !placed->table)
		placed->table = wm_arena_copy(&abbrevs->arena,
					      &(struct wm_abbrev_table){ encoding, offset },
					      sizeof(*placed->table));
	return placed ? placed->table : NULL;
}

/* Returns how many there are. */
static unsigned read_specs(struct wm_cursor *cur, struct wm_encoding encoding,
			   struct wm_attribute_spec *specs)
{
	uint16_t offset = 0;

	for (unsigned count = 0; count <= MAX_ATTRIBUTES; count++) {
		uint64_t name = wm_cursor_varint(cur), form = wm_cursor_varint(cur);
		uint8_t size = wm_form_size(form, encoding);

		specs[count] = (struct wm_attribute_spec){
			(uint16_t)name, (uint16_t)form, offset, size,
			form == DW_FORM_implicit_const ? wm_dwarf_signed(cur) : 0
		};
		if (!name && !form)
			return count;
		if ((name | form) > UINT16_MAX)
			break;
		offset += size;
	}
	wm_cursor_fail(cur);
	return 0;
}

/* NULL if it is damaged, which cur then shows, or when memory runs out. */
static const struct wm_abbrev *read_abbrev(struct wm_cursor *cur, struct wm_encoding encoding,
					   struct wm_arena *arena)
{
	struct wm_attribute_spec specs[MAX_ATTRIBUTES + 1];
	uint16_t tag = (uint16_t)wm_cursor_varint(cur);
	bool has_children = wm_cursor_u8(cur);
	uint8_t count = (uint8_t)read_specs(cur, encoding, specs);
	size_t size = (count + 1U) * sizeof(*specs);
	struct wm_abbrev *abbrev =
		cur->overrun ? NULL : wm_arena_alloc(arena, sizeof(*abbrev) + size);

	if (!abbrev)
		return NULL;
	*abbrev = (struct wm_abbrev){ 0, tag, has_children, count, count, count };
	memcpy(abbrev->specs, specs, size);
	for (uint8_t i = count; i-- > 0;) {
		abbrev->names |= WM_BIT(specs[i].name % 64);
		if (specs[i].size == WM_SIZE_VARIES)
			abbrev->first_varying = i;
		if (specs[i].name == DW_AT_sibling && specs[i].form == DW_FORM_ref4)
			abbrev->sibling = i;
	}
	return abbrev;
}

/* NULL after the last. */
static const struct wm_coded_abbrev *
read_next(struct wm_abbrevs *abbrevs, struct wm_dwarf_view *view, struct wm_abbrev_table *table)
{
	uint64_t offset = table->next;
	struct wm_cursor cur = wm_dwarf_cursor(view, WM_DEBUG_ABBREV, offset, MAX_ABBREV_SIZE);
	size_t before = cur.left;
	uint64_t code = wm_cursor_varint(&cur);

	table->next = UINT64_MAX;
	if (!code || abbrevs->bytes_read > MAX_READINGS * view->parts[WM_DEBUG_ABBREV].size)
		return NULL;

	const struct wm_abbrev *abbrev = read_abbrev(&cur, table->encoding, &abbrevs->arena);
	struct wm_coded_abbrev *coded = abbrev ? wm_table_put(&table->by_code, &code) : NULL;

	if (!coded) {
		view->elf->out_of_memory |= !cur.overrun;
		return NULL;
	}
	coded->abbrev = coded->abbrev ?: abbrev;
	table->next = offset + (before - cur.left);
	abbrevs->bytes_read += before - cur.left;
	return coded;
}

const struct wm_abbrev *wm_abbrevs_find(struct wm_abbrevs *abbrevs, struct wm_dwarf_view *view,
					struct wm_abbrev_table *table, uint64_t code)
{
	const struct wm_coded_abbrev *coded = wm_table_get(&table->by_code, &code);

	if (coded)
		return coded->abbrev;
	while ((coded = read_next(abbrevs, view, table)))
		if (coded->key == code)
			return coded->abbrev;
	return NULL;
}

void wm_abbrevs_free(struct wm_abbrevs *abbrevs)
{
	wm_vec_each(placed, &abbrevs->tables)
		if (placed->table)
			wm_table_free(&placed->table->by_code);
	wm_table_free(&abbrevs->tables);
	wm_arena_free(&abbrevs->arena);
}
