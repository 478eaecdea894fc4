#include "object/dwarf/die.h"

#include <dwarf.h>

enum { HEAD_SIZE = 1024 /* holds a unit's header and root, unless that has long text */ };

void wm_info_close(struct wm_info *info)
{
	wm_dwarf_view_close(&info->view);
	wm_abbrevs_free(&info->abbrevs);
	wm_vec_free(&info->listed);
	wm_arena_free(&info->arena);
}

WM_INLINE struct wm_cursor cursor_in(const struct wm_cu *cu, uint64_t offset)
{
	struct wm_cursor cur = cu->bytes;

	wm_cursor_take(&cur, offset);
	return cur;
}

WM_INLINE uint64_t offset_in(const struct wm_cu *cu, const uint8_t *byte)
{
	return (uint64_t)(byte - cu->bytes.at);
}

WM_INLINE uint64_t read_fixed(struct wm_cursor *cur, uint8_t size)
{
	switch (size) {
	case 1:
		return wm_cursor_u8(cur);
	case 2:
		return wm_cursor_u16(cur);
	case 3: {
		bool is_big = cur->swap != (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__);
		uint64_t first = wm_cursor_u8(cur), rest = wm_cursor_u16(cur);

		return is_big ? first << 16 | rest : rest << 8 | first;
	}
	case 4:
		return wm_cursor_u32(cur);
	case 8:
		return wm_cursor_u64(cur);
	default:
		wm_cursor_take(cur, size);
		return 0;
	}
}

/* Steps over a value whose size varies. A block gives 0. */
WM_INLINE uint64_t read_varying(const struct wm_cu *cu, struct wm_cursor *cur, uint16_t *form)
{
	if (wm_unlikely(*form == DW_FORM_indirect)) {
		*form = (uint16_t)wm_cursor_varint(cur);

		uint8_t size = wm_form_size(*form, cu->encoding);

		if (size != WM_SIZE_VARIES)
			return read_fixed(cur, size);
	}

	uint64_t offset = offset_in(cu, cur->at);

	switch (*form) {
	case DW_FORM_string:
		wm_cursor_string(cur);
		return offset;
	case DW_FORM_sdata:
		return wm_dwarf_signed(cur);
	case DW_FORM_udata:
	case DW_FORM_ref_udata:
	case DW_FORM_strx:
	case DW_FORM_addrx:
	case DW_FORM_loclistx:
	case DW_FORM_rnglistx:
	case DW_FORM_GNU_addr_index:
	case DW_FORM_GNU_str_index:
		return wm_cursor_varint(cur);
	case DW_FORM_exprloc:
	case DW_FORM_block:
		wm_cursor_take(cur, wm_cursor_varint(cur));
		return 0;
	case DW_FORM_block1:
		wm_cursor_take(cur, wm_cursor_u8(cur));
		return 0;
	case DW_FORM_block2:
		wm_cursor_take(cur, wm_cursor_u16(cur));
		return 0;
	case DW_FORM_block4:
		wm_cursor_take(cur, wm_cursor_u32(cur));
		return 0;
	default:
		wm_cursor_fail(cur);
		return 0;
	}
}

/* Moves from a DIE's first value to the one with this index, which may be their count. */
WM_INLINE void skip_values(const struct wm_die *die, struct wm_cursor *cur, uint8_t index)
{
	const struct wm_attribute_spec *specs = die->abbrev->specs;
	uint8_t i = WM_MIN(index, die->abbrev->first_varying);

	for (wm_cursor_take(cur, specs[i].offset); i < index; i++) {
		if (specs[i].size == WM_SIZE_VARIES)
			read_varying(die->cu, cur, &(uint16_t){ specs[i].form });
		else
			wm_cursor_take(cur, specs[i].size);
	}
}

WM_INLINE struct wm_cursor cursor_at_value(const struct wm_die *die, uint8_t index)
{
	struct wm_cursor cur = cursor_in(die->cu, offset_in(die->cu, die->values));

	skip_values(die, &cur, index);
	return cur;
}

bool wm_die_read_attribute(const struct wm_die *die, unsigned name, struct wm_attribute *attribute)
{
	const struct wm_abbrev *abbrev = die->abbrev;
	uint8_t index = 0;

	while (index < abbrev->count && abbrev->specs[index].name != name)
		index++;
	if (index == abbrev->count)
		return false;

	const struct wm_attribute_spec *spec = &abbrev->specs[index];
	struct wm_cursor cur = cursor_at_value(die, index);

	attribute->form = spec->form;
	attribute->value = spec->size == WM_SIZE_VARIES
				   ? read_varying(die->cu, &cur, &attribute->form)
				   : read_fixed(&cur, spec->size) + spec->constant;
	return !cur.overrun;
}

/* Leaves cur at the values. die->abbrev is NULL for the entry that ends a list of children. */
WM_INLINE bool read_die(struct wm_cu *cu, struct wm_cursor *cur, struct wm_die *die)
{
	uint64_t code = wm_cursor_varint(cur);

	*die = (struct wm_die){ cu, wm_abbrev_in_order(cu->abbrevs, code), cur->at };
	if (wm_unlikely(code && !die->abbrev))
		die->abbrev =
			wm_abbrevs_find(&cu->info->abbrevs, &cu->info->view, cu->abbrevs, code);
	return !cur->overrun && (!code || die->abbrev);
}

WM_INLINE bool skip_to_sibling(const struct wm_die *die, struct wm_cursor *cur)
{
	if (die->abbrev->sibling == die->abbrev->count)
		return false;

	struct wm_cursor link = *cur;

	skip_values(die, &link, die->abbrev->sibling);

	uint64_t sibling = wm_cursor_u32(&link), here = offset_in(die->cu, cur->at);

	/* A damaged link must not lead over the same DIEs again. */
	return sibling > here && wm_cursor_take(cur, sibling - here);
}

bool wm_die_walk_next(struct wm_die_walk *walk, bool descend)
{
	struct wm_die die = walk->die;
	struct wm_cursor cur = cursor_in(die.cu, offset_in(die.cu, die.values));
	size_t depth = walk->depth, deepest = depth + descend;

	do {
		if (!die.abbrev) {
			depth--;
		} else if (!die.abbrev->has_children || depth < deepest ||
			   !skip_to_sibling(&die, &cur)) {
			skip_values(&die, &cur, die.abbrev->count);
			depth += die.abbrev->has_children;
		}
		if (!depth || !read_die(die.cu, &cur, &die))
			return false;
	} while (!die.abbrev || depth > deepest);
	*walk = (struct wm_die_walk){ die, depth };
	return true;
}

static bool list_another(struct wm_info *info)
{
	uint64_t start = info->listed.count ? wm_vec_last(&info->listed)->end : 0;
	uint64_t end = wm_dwarf_end(&info->view, WM_DEBUG_INFO, start);

	if (!end || wm_vec_push(&info->listed, (struct wm_listed_cu){ start, end }))
		return end;
	info->view.elf->out_of_memory = true;
	return false;
}

uint64_t wm_info_offset(struct wm_info *info, size_t index)
{
	while (index >= info->listed.count)
		if (!list_another(info))
			return UINT64_MAX;
	return info->listed.items[index].start;
}

/* Returns the offset of its abbreviations. */
static uint64_t read_header(struct wm_cu *cu, struct wm_cursor *cur)
{
	struct wm_encoding *encoding = &cu->encoding;
	uint8_t type = DW_UT_compile;

	wm_dwarf_length(cur, &encoding->offset_size);
	encoding->version = wm_cursor_u16(cur);
	if (encoding->version >= 5) {
		type = wm_cursor_u8(cur);
		encoding->address_size = wm_cursor_u8(cur);
	}

	uint64_t abbrevs = wm_dwarf_sized(cur, encoding->offset_size);

	if (encoding->version < 5)
		encoding->address_size = wm_cursor_u8(cur);
	if (type == DW_UT_skeleton || type == DW_UT_split_compile)
		cu->split_id = wm_cursor_u64(cur);
	if (type == DW_UT_type || type == DW_UT_split_type)
		wm_cursor_take(cur, 8U + encoding->offset_size);
	if (encoding->version < 2 || encoding->version > 5 ||
	    (encoding->address_size != 4 && encoding->address_size != 8))
		wm_cursor_fail(cur);
	return abbrevs;
}

/* Sets cu->root only if it can be read. */
static int read_head(struct wm_cu *cu)
{
	struct wm_cursor cur = cu->bytes;
	uint64_t abbrevs = read_header(cu, &cur);
	struct wm_die root;

	if (cur.overrun)
		return 0;
	cu->abbrevs = wm_abbrevs_table(&cu->info->abbrevs, abbrevs, cu->encoding);
	if (!cu->abbrevs)
		return -ENOMEM;
	if (!read_die(cu, &cur, &root) || !root.abbrev ||
	    (cursor_at_value(&root, root.abbrev->count).overrun && !wm_cu_load(cu)))
		return 0;
	cu->root = root;
	cu->language = wm_die_number(&root, DW_AT_language, 0);
	/* A split unit's offsets of strings follow their header, which GNU's lack. */
	cu->strings_base =
		wm_die_number(&root, DW_AT_str_offsets_base,
			      cu->encoding.version < 5 ? 0 : 2 * cu->encoding.offset_size);
	return 0;
}

static int open_cu(struct wm_info *info, struct wm_listed_cu *listed)
{
	uint64_t size = listed->end - listed->start;
	struct wm_cu cu = { info, listed->start,
			    wm_dwarf_cursor(&info->view, WM_DEBUG_INFO, listed->start,
					    WM_MIN(size, (uint64_t)HEAD_SIZE)),
			    size };

	listed->cu = wm_arena_copy(&info->arena, &cu, sizeof(cu));
	return listed->cu ? read_head(listed->cu) : -ENOMEM;
}

struct wm_cu *wm_info_cu(struct wm_info *info, uint64_t offset)
{
	while (!info->listed.count || wm_vec_last(&info->listed)->end <= offset)
		if (!list_another(info))
			return NULL;

	struct wm_listed_cu *listed =
		&info->listed.items[wm_vec_count_up_to(&info->listed, start, offset) - 1];

	if (!listed->cu && open_cu(info, listed) < 0)
		info->view.elf->out_of_memory = true;
	return listed->cu && listed->cu->root.abbrev ? listed->cu : NULL;
}

bool wm_cu_load(struct wm_cu *cu)
{
	if (cu->bytes.left < cu->size &&
	    !wm_dwarf_cursor(&cu->info->view, WM_DEBUG_INFO, cu->offset, cu->size).overrun)
		cu->bytes.left = cu->size;
	return cu->bytes.left == cu->size;
}

static const char *indexed_string(const struct wm_cu *cu, uint64_t index)
{
	struct wm_dwarf_view *view = &cu->info->view;
	uint8_t size = cu->encoding.offset_size;
	struct wm_cursor cur =
		wm_dwarf_item(view, WM_DEBUG_STR_OFFSETS, cu->strings_base, index, size);
	uint64_t offset = wm_dwarf_sized(&cur, size);

	return cur.overrun ? NULL : wm_dwarf_string(view, WM_DEBUG_STR, offset);
}

const char *wm_die_string(const struct wm_die *die, unsigned name)
{
	struct wm_info *info = die->cu->info;
	struct wm_attribute attribute;

	if (!wm_die_attribute(die, name, &attribute))
		return NULL;
	switch (attribute.form) {
	case DW_FORM_string:
		return (const char *)die->cu->bytes.at + attribute.value;
	case DW_FORM_strp:
		return wm_dwarf_string(&info->view, WM_DEBUG_STR, attribute.value);
	case DW_FORM_line_strp:
		return wm_dwarf_string(&info->view, WM_DEBUG_LINE_STR, attribute.value);
	case DW_FORM_strp_sup:
	case DW_FORM_GNU_strp_alt:
		return info->shared
			       ? wm_dwarf_string(&info->shared->view, WM_DEBUG_STR, attribute.value)
			       : NULL;
	case DW_FORM_strx:
	case DW_FORM_strx1 ... DW_FORM_strx4:
	case DW_FORM_GNU_str_index:
		return indexed_string(die->cu, attribute.value);
	default:
		return NULL;
	}
}

/* Makes the reference's value an offset in the unit that it leads to. */
static struct wm_cu *unit_referred_to(struct wm_cu *from, struct wm_attribute *reference)
{
	struct wm_info *info = from->info;

	switch (reference->form) {
	case DW_FORM_ref1 ... DW_FORM_ref_udata:
		return from;
	case DW_FORM_ref_sup4:
	case DW_FORM_ref_sup8:
	case DW_FORM_GNU_ref_alt:
		info = info->shared;
		break;
	case DW_FORM_ref_addr:
		break;
	default:
		return NULL;
	}

	struct wm_cu *cu = info ? wm_info_cu(info, reference->value) : NULL;

	reference->value -= cu ? cu->offset : 0;
	return cu && wm_cu_load(cu) ? cu : NULL;
}

bool wm_die_follow(const struct wm_die *die, unsigned name, struct wm_die *target)
{
	struct wm_attribute reference;
	struct wm_cu *cu = wm_die_attribute(die, name, &reference)
				   ? unit_referred_to(die->cu, &reference)
				   : NULL;

	if (!cu)
		return false;

	struct wm_cursor cur = cursor_in(cu, reference.value);

	return read_die(cu, &cur, target) && target->abbrev;
}

bool wm_die_step_to_declaration(struct wm_die *die)
{
	struct wm_die next;

	if (!wm_die_follow(die, DW_AT_abstract_origin, &next) &&
	    !wm_die_follow(die, DW_AT_specification, &next))
		return false;
	*die = next;
	return true;
}
