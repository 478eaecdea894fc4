#include "object/dwarf/shell.h"

#include <errno.h>
#include <string.h>

enum { FIRST_SECTION = 2 /* after the null section and the names */ };

struct wm_shell_image {
	Elf64_Ehdr header;
	Elf64_Shdr sections[FIRST_SECTION + WM_SHELL_SECTIONS];
	char names[1 + WM_SHELL_SECTIONS][WM_SHELL_NAME_SIZE];
	void *owner;
};

static void put_in_order(void *data, size_t size, Elf_Type type, unsigned byte_order)
{
	Elf_Data part = { .d_buf = data, .d_size = size, .d_type = type, .d_version = EV_CURRENT };

	elf64_xlatetof(&part, &part, byte_order);
}

static void build_image(struct wm_shell_image *image, struct wm_shell_contents contents)
{
	unsigned char byte_order = contents.model->e_ident[EI_DATA];

	*image = (struct wm_shell_image){
		.header = {
			.e_ident = { ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, byte_order, EV_CURRENT },
			.e_type = ET_DYN,
			.e_machine = contents.model->e_machine,
			.e_version = EV_CURRENT,
			.e_shoff = offsetof(struct wm_shell_image, sections),
			.e_ehsize = sizeof(Elf64_Ehdr),
			.e_shentsize = sizeof(Elf64_Shdr),
			.e_shnum = FIRST_SECTION + contents.count,
			.e_shstrndx = 1,
		},
		.sections[1] = {
			.sh_type = SHT_STRTAB,
			.sh_offset = offsetof(struct wm_shell_image, names),
			.sh_size = sizeof(image->names),
		},
		.owner = contents.owner,
	};
	memcpy(&image->names[1], contents.names, contents.count * WM_SHELL_NAME_SIZE);
	for (size_t i = 0; i < contents.count; i++)
		image->sections[FIRST_SECTION + i] =
			(Elf64_Shdr){ .sh_name = (1 + i) * WM_SHELL_NAME_SIZE,
				      .sh_type = SHT_PROGBITS };
	put_in_order(&image->header, sizeof(image->header), ELF_T_EHDR, byte_order);
	put_in_order(image->sections, sizeof(image->sections), ELF_T_SHDR, byte_order);
}

int wm_dwarf_shell_open(struct wm_dwarf_shell *shell, struct wm_shell_contents contents)
{
	*shell = (struct wm_dwarf_shell){ .image = malloc(sizeof(*shell->image)) };
	if (!shell->image)
		return -ENOMEM;
	build_image(shell->image, contents);
	shell->elf = elf_memory((char *)shell->image, sizeof(*shell->image));
	for (size_t i = 0; i < contents.count; i++) {
		Elf_Data *data = elf_getdata(elf_getscn(shell->elf, FIRST_SECTION + i), NULL);

		if (!data)
			return -ENOMEM;
		data->d_buf = (void *)contents.sections[i].data;
		data->d_size = contents.sections[i].size;
	}
	shell->handle = dwarf_begin_elf(shell->elf, DWARF_C_READ, NULL);
	return 0;
}

void *wm_dwarf_shell_owner(const Dwarf_Die *die)
{
	const void *image = elf_rawfile(dwarf_getelf(dwarf_cu_getdwarf(die->cu)), NULL);

	return ((const struct wm_shell_image *)image)->owner;
}

void wm_dwarf_shell_close(struct wm_dwarf_shell *shell)
{
	dwarf_end(shell->handle);
	elf_end(shell->elf);
	free(shell->image);
	*shell = (struct wm_dwarf_shell){};
}
