#include "object/dwarf/view.h"

#include <dwarf.h>
#include <stdio.h>

_Static_assert((int)WM_DEBUG_SECTIONS <= (int)WM_SHELL_SECTIONS, "a shell holds all the sections");

static const char section_names[WM_DEBUG_SECTIONS][WM_SHELL_NAME_SIZE] = {
	[WM_DEBUG_INFO] = ".debug_info",         [WM_DEBUG_ABBREV] = ".debug_abbrev",
	[WM_DEBUG_STR] = ".debug_str",           [WM_DEBUG_STR_OFFSETS] = ".debug_str_offsets",
	[WM_DEBUG_LINE_STR] = ".debug_line_str", [WM_DEBUG_ADDR] = ".debug_addr",
	[WM_DEBUG_RANGES] = ".debug_ranges",     [WM_DEBUG_RNGLISTS] = ".debug_rnglists",
};

void wm_dwarf_view_read(struct wm_dwarf_view *view, struct wm_elf *elf, const char *suffix)
{
	*view = (struct wm_dwarf_view){ .elf = elf };
	for (size_t i = 0; i < WM_DEBUG_SECTIONS; i++) {
		char name[2 * WM_SHELL_NAME_SIZE];

		snprintf(name, sizeof(name), "%.*s%s", WM_SHELL_NAME_SIZE, section_names[i],
			 suffix);

		struct wm_elf_section_entry *section = wm_elf_section(elf, name);

		/* A split unit has a file, or a part of one, to itself. */
		if (i == WM_DEBUG_INFO && !suffix[0])
			view->sparse_info = wm_sparse_info_open(elf, section, &view->sections[i]);
		if (!view->sections[i].data)
			view->sections[i] = wm_elf_contents(elf, section);
	}
}

int wm_dwarf_view_open(struct wm_dwarf_view *view)
{
	struct wm_shell_contents contents = { &view->elf->header, section_names, view->sections,
					      WM_DEBUG_SECTIONS, view->sparse_info };

	return view->elf->out_of_memory ? -ENOMEM : wm_dwarf_shell_open(&view->shell, contents);
}

void wm_dwarf_view_close(struct wm_dwarf_view *view)
{
	wm_dwarf_shell_close(&view->shell);
	wm_sparse_info_close(view->sparse_info);
	*view = (struct wm_dwarf_view){};
}

struct wm_cursor wm_dwarf_cursor(const struct wm_dwarf_view *view, enum wm_debug_section section,
				 uint64_t offset)
{
	struct wm_cursor cur = wm_elf_cursor(view->elf, view->sections[section]);

	wm_cursor_take(&cur, offset);
	return cur;
}

struct wm_cursor wm_dwarf_table(struct wm_cursor *cur, uint8_t *offset_size)
{
	uint32_t length = wm_cursor_u32(cur);

	*offset_size = length == DWARF3_LENGTH_64_BIT ? 8 : 4;
	return wm_cursor_part(cur, *offset_size == 8 ? wm_cursor_u64(cur) : length);
}

const char *wm_die_string(Dwarf_Die *die, unsigned name)
{
	Dwarf_Attribute attribute;

	return dwarf_formstring(dwarf_attr(die, name, &attribute));
}

uint64_t wm_die_number(Dwarf_Die *die, unsigned name, uint64_t fallback)
{
	Dwarf_Attribute attribute;
	Dwarf_Word value;

	return dwarf_formudata(dwarf_attr(die, name, &attribute), &value) == 0 ? value : fallback;
}

bool wm_die_follow(Dwarf_Die *die, unsigned name, Dwarf_Die *target)
{
	Dwarf_Attribute attribute;

	if (!dwarf_attr(die, name, &attribute))
		return false;
	/*
	 * libdw follows DWARF 5's forms into the wrong file, but knows GNU's, which is laid out
	 * alike.
	 */
	if (attribute.form == DW_FORM_ref_sup4 || attribute.form == DW_FORM_ref_sup8)
		attribute.form = DW_FORM_GNU_ref_alt;

	const Dwarf_CU *from = die->cu;

	return dwarf_formref_die(&attribute, target) &&
	       (target->cu == from ||
		wm_sparse_info_fill(wm_dwarf_shell_owner(target), target->addr));
}
