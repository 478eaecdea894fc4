#include "object/elf/frame_shell.h"

#define NAMES "\0.debug_frame"

enum { NULL_SECTION, NAMES_SECTION, FRAME_SECTION, SECTIONS };

struct wm_shell_image {
	Elf64_Ehdr header;
	Elf64_Shdr sections[SECTIONS];
	char names[sizeof(NAMES)];
};

static void put_in_order(void *data, size_t size, Elf_Type type, unsigned byte_order)
{
	Elf_Data part = { .d_buf = data, .d_size = size, .d_type = type, .d_version = EV_CURRENT };

	elf64_xlatetof(&part, &part, byte_order);
}

static void build_image(struct wm_shell_image *image, const GElf_Ehdr *model)
{
	unsigned char byte_order = model->e_ident[EI_DATA];

	*image = (struct wm_shell_image){
		.header = {
			.e_ident = { ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, byte_order, EV_CURRENT },
			.e_type = ET_DYN,
			.e_machine = model->e_machine,
			.e_version = EV_CURRENT,
			.e_shoff = offsetof(struct wm_shell_image, sections),
			.e_ehsize = sizeof(Elf64_Ehdr),
			.e_shentsize = sizeof(Elf64_Shdr),
			.e_shnum = SECTIONS,
			.e_shstrndx = NAMES_SECTION,
		},
		.sections[NAMES_SECTION] = {
			.sh_type = SHT_STRTAB,
			.sh_offset = offsetof(struct wm_shell_image, names),
			.sh_size = sizeof(image->names),
		},
		.sections[FRAME_SECTION] = { .sh_name = 1, .sh_type = SHT_PROGBITS },
		.names = NAMES,
	};
	put_in_order(&image->header, sizeof(image->header), ELF_T_EHDR, byte_order);
	put_in_order(image->sections, sizeof(image->sections), ELF_T_SHDR, byte_order);
}

Dwarf_CFI *wm_frame_shell_open(struct wm_frame_shell *shell, const GElf_Ehdr *model,
			       struct wm_bytes section)
{
	*shell = (struct wm_frame_shell){ .image = malloc(sizeof(*shell->image)) };
	if (!shell->image)
		return NULL;
	build_image(shell->image, model);
	shell->elf = elf_memory((char *)shell->image, sizeof(*shell->image));

	Elf_Data *data = elf_getdata(elf_getscn(shell->elf, FRAME_SECTION), NULL);

	if (!data)
		return NULL;
	data->d_buf = (void *)section.data;
	data->d_size = section.size;
	shell->handle = dwarf_begin_elf(shell->elf, DWARF_C_READ, NULL);
	return dwarf_getcfi(shell->handle);
}

void wm_frame_shell_close(struct wm_frame_shell *shell)
{
	dwarf_end(shell->handle);
	elf_end(shell->elf);
	free(shell->image);
	*shell = (struct wm_frame_shell){};
}
