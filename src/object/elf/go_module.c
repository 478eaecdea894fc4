#include "object/elf/go_module.h"

#include <errno.h>

static size_t word_size(const struct wm_elf *elf)
{
	return elf->is_64 ? 8 : 4;
}

static bool is_table(const struct wm_elf *elf, struct wm_cursor cur)
{
	uint32_t magic = wm_cursor_u32(&cur);
	uint16_t padding = wm_cursor_u16(&cur);
	uint8_t quantum = wm_cursor_u8(&cur);

	return (magic == WM_GO_MAGIC_1_18 || magic == WM_GO_MAGIC_1_20) && !padding && quantum &&
	       quantum <= 4 && wm_cursor_u8(&cur) == word_size(elf);
}

struct wm_bytes wm_go_find_table(struct wm_elf *elf, uint64_t *address)
{
	struct wm_elf_section_entry *section =
		wm_elf_section(elf, ".gopclntab") ?: wm_elf_section(elf, ".data.rel.ro.gopclntab");

	/* The system's linker merges the latter with all else that is relocated. */
	if (!section && wm_elf_section(elf, ".noptrdata"))
		section = wm_elf_section(elf, ".data.rel.ro");

	struct wm_bytes bytes = wm_elf_contents(elf, section);

	for (struct wm_cursor cur = wm_elf_cursor(elf, bytes); cur.left;
	     wm_cursor_take(&cur, word_size(elf))) {
		if (is_table(elf, cur)) {
			*address = section->header.sh_addr + (bytes.size - cur.left);
			return (struct wm_bytes){ cur.at, cur.left };
		}
	}
	return (struct wm_bytes){};
}

/* lld leaves zeros where the loader will put addresses. Only the relocations have those. */
static void relocate(struct wm_elf *elf, uint64_t start, wm_u64_vec *words)
{
	struct wm_cursor cur = wm_elf_cursor(elf, wm_elf_named(elf, ".rela.dyn"));

	while (elf->is_64 && cur.left >= sizeof(Elf64_Rela)) {
		uint64_t index = (wm_cursor_u64(&cur) - start) / 8, info = wm_cursor_u64(&cur);
		uint64_t addend = wm_cursor_u64(&cur);

		if (index < words->count && !ELF64_R_SYM(info))
			words->items[index] = addend;
	}
}

static bool pick_module(const wm_u64_vec *data, uint64_t table, uint64_t names, uint64_t *words)
{
	for (size_t i = 0; i + WM_GO_MODULE_WORDS <= data->count; i++) {
		if (data->items[i] == table && data->items[i + 1] == names) {
			memcpy(words, data->items + i, WM_GO_MODULE_WORDS * sizeof(*words));
			return true;
		}
	}
	return false;
}

int wm_go_find_module(struct wm_elf *elf, uint64_t table, uint64_t names,
		      uint64_t words[WM_GO_MODULE_WORDS])
{
	struct wm_elf_section_entry *section =
		wm_elf_section(elf, ".go.module") ?: wm_elf_section(elf, ".noptrdata");
	struct wm_cursor cur = wm_elf_cursor(elf, wm_elf_contents(elf, section));
	WM_AUTO_VEC wm_u64_vec data = {};

	if (!section)
		return 0;
	if (!wm_vec_extend_to(&data, cur.left / word_size(elf)))
		return -ENOMEM;
	wm_vec_each(word, &data)
		*word = wm_elf_word(elf, &cur);
	if (pick_module(&data, table, names, words))
		return 1;
	relocate(elf, section->header.sh_addr, &data);
	return pick_module(&data, table, names, words);
}
