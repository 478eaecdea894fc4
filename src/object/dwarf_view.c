#include "object/dwarf_view.h"

#include <dwarf.h>
#include <stdio.h>

enum { NAME_SIZE = 24, FIRST_SECTION = 2 /* after the null section and the names */ };

static const char section_names[WM_DEBUG_SECTIONS][NAME_SIZE] = {
	[WM_DEBUG_INFO] = ".debug_info",         [WM_DEBUG_ABBREV] = ".debug_abbrev",
	[WM_DEBUG_STR] = ".debug_str",           [WM_DEBUG_STR_OFFSETS] = ".debug_str_offsets",
	[WM_DEBUG_LINE_STR] = ".debug_line_str", [WM_DEBUG_ADDR] = ".debug_addr",
	[WM_DEBUG_RANGES] = ".debug_ranges",     [WM_DEBUG_RNGLISTS] = ".debug_rnglists",
};

struct shell_image {
	Elf64_Ehdr header;
	Elf64_Shdr sections[FIRST_SECTION + WM_DEBUG_SECTIONS];
	char names[1 + WM_DEBUG_SECTIONS][NAME_SIZE];
};

void wm_dwarf_view_read(struct wm_dwarf_view *view, struct wm_elf *elf, const char *suffix)
{
	*view = (struct wm_dwarf_view){ .elf = elf };
	for (size_t i = 0; i < WM_DEBUG_SECTIONS; i++) {
		char name[2 * NAME_SIZE];

		snprintf(name, sizeof(name), "%.*s%s", NAME_SIZE, section_names[i], suffix);
		view->sections[i] = wm_elf_named(elf, name);
	}
}

static void put_in_order(void *data, size_t size, Elf_Type type, unsigned byte_order)
{
	Elf_Data part = { .d_buf = data, .d_size = size, .d_type = type, .d_version = EV_CURRENT };

	elf64_xlatetof(&part, &part, byte_order);
}

/* libdw takes the byte order from the shell. */
static void build_shell(struct shell_image *image, unsigned char byte_order)
{
	*image = (struct shell_image){
		.header = {
			.e_ident = { ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, byte_order, EV_CURRENT },
			.e_type = ET_DYN,
			.e_version = EV_CURRENT,
			.e_shoff = offsetof(struct shell_image, sections),
			.e_ehsize = sizeof(Elf64_Ehdr),
			.e_shentsize = sizeof(Elf64_Shdr),
			.e_shnum = WM_COUNT(image->sections),
			.e_shstrndx = 1,
		},
		.sections[1] = {
			.sh_type = SHT_STRTAB,
			.sh_offset = offsetof(struct shell_image, names),
			.sh_size = sizeof(image->names),
		},
	};
	memcpy(&image->names[1], section_names, sizeof(section_names));
	for (size_t i = 0; i < WM_DEBUG_SECTIONS; i++)
		image->sections[FIRST_SECTION + i] =
			(Elf64_Shdr){ .sh_name = (1 + i) * NAME_SIZE, .sh_type = SHT_PROGBITS };
	put_in_order(&image->header, sizeof(image->header), ELF_T_EHDR, byte_order);
	put_in_order(image->sections, sizeof(image->sections), ELF_T_SHDR, byte_order);
}

int wm_dwarf_view_open(struct wm_dwarf_view *view)
{
	view->image = malloc(sizeof(struct shell_image));
	if (!view->image || view->elf->out_of_memory)
		return -ENOMEM;
	build_shell(view->image, view->elf->header.e_ident[EI_DATA]);
	view->shell = elf_memory(view->image, sizeof(struct shell_image));
	for (size_t i = 0; i < WM_DEBUG_SECTIONS; i++) {
		Elf_Data *data = elf_getdata(elf_getscn(view->shell, FIRST_SECTION + i), NULL);

		if (!data)
			return -ENOMEM;
		data->d_buf = (void *)view->sections[i].data;
		data->d_size = view->sections[i].size;
	}
	view->handle = dwarf_begin_elf(view->shell, DWARF_C_READ, NULL);
	return 0;
}

void wm_dwarf_view_close(struct wm_dwarf_view *view)
{
	dwarf_end(view->handle);
	elf_end(view->shell);
	free(view->image);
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
	return dwarf_formref_die(&attribute, target);
}
