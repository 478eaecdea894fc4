#include "object/dwarf/view.h"

#include <dwarf.h>
#include <stdio.h>

static const char *const section_names[WM_DEBUG_SECTIONS] = {
	[WM_DEBUG_INFO] = "info",         [WM_DEBUG_ABBREV] = "abbrev",
	[WM_DEBUG_STR] = "str",           [WM_DEBUG_STR_OFFSETS] = "str_offsets",
	[WM_DEBUG_LINE] = "line",         [WM_DEBUG_LINE_STR] = "line_str",
	[WM_DEBUG_ADDR] = "addr",         [WM_DEBUG_RANGES] = "ranges",
	[WM_DEBUG_RNGLISTS] = "rnglists",
};

void wm_dwarf_open_part(struct wm_dwarf_view *view, enum wm_debug_section section)
{
	struct wm_sparse *sparse = &view->sections[section];
	char name[32];

	snprintf(name, sizeof(name), ".debug_%s%s", section_names[section],
		 view->is_split ? ".dwo" : "");
	/* In a split file GCC puts each type unit first, in a .debug_info.dwo of its own. */
	wm_sparse_open(sparse, view->elf, wm_elf_last_section(view->elf, name));
	view->parts[section] = (struct wm_debug_part){ sparse, 0, sparse->bytes.size };
}

void wm_dwarf_view_close(struct wm_dwarf_view *view)
{
	for (size_t i = 0; i < WM_DEBUG_SECTIONS; i++)
		wm_sparse_close(&view->sections[i]);
}

struct wm_cursor wm_dwarf_cursor(struct wm_dwarf_view *view, enum wm_debug_section section,
				 uint64_t offset, uint64_t size)
{
	const struct wm_debug_part *part = wm_dwarf_part(view, section);
	uint64_t start = part->start + offset;

	size = WM_MIN(size, part->size - offset);
	if (offset >= part->size || !wm_sparse_fill(part->section, start, start + size))
		return (struct wm_cursor){ .overrun = true };
	return wm_cursor_over(part->section->bytes.data + start, size, view->elf->swap);
}

struct wm_cursor wm_dwarf_item(struct wm_dwarf_view *view, enum wm_debug_section section,
			       uint64_t base, uint64_t index, uint8_t size)
{
	bool fits = base <= WM_MAX_SECTION_SIZE && index <= WM_MAX_SECTION_SIZE;

	return wm_dwarf_cursor(view, section, fits ? base + index * size : UINT64_MAX, size);
}

const char *wm_dwarf_string(struct wm_dwarf_view *view, enum wm_debug_section section,
			    uint64_t offset)
{
	return wm_sparse_string(wm_dwarf_part(view, section)->section, offset);
}

uint64_t wm_dwarf_length(struct wm_cursor *cur, uint8_t *offset_size)
{
	uint32_t length = wm_cursor_u32(cur);

	*offset_size = length == DWARF3_LENGTH_64_BIT ? 8 : 4;
	return *offset_size == 8 ? wm_cursor_u64(cur) : length;
}

uint64_t wm_dwarf_end(struct wm_dwarf_view *view, enum wm_debug_section section, uint64_t offset)
{
	struct wm_cursor cur = wm_dwarf_cursor(view, section, offset, WM_DWARF_LENGTH_SIZE);
	uint8_t offset_size;
	uint64_t length = wm_dwarf_length(&cur, &offset_size);
	uint64_t body = offset + (offset_size == 8 ? WM_DWARF_LENGTH_SIZE : 4);

	return cur.overrun || !length || length > view->parts[section].size - body ? 0
										   : body + length;
}
