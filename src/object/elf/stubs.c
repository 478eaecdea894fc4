#include "object/elf/stubs.h"

#include "base/strings.h"

#define X86_ENDBR64 "\xf3\x0f\x1e\xfa"
#define ARM64_BTI_C UINT32_C(0xd503245f)
#define ARM64_BR_X17 UINT32_C(0xd61f0220)

enum { MAX_KEPT_SECTION = 1 << 20 };

static bool is_plt(const struct wm_elf_section_entry *section)
{
	return section->header.sh_flags & SHF_EXECINSTR &&
	       (wm_starts_with(section->name, ".plt") || !strcmp(section->name, ".iplt"));
}

static bool is_relocations(const struct wm_elf_section_entry *section)
{
	return section->header.sh_type == SHT_RELA && section->header.sh_flags & SHF_ALLOC;
}

/* Steps over these bytes, if they come next. */
static bool accept(struct wm_cursor *code, const char *bytes)
{
	size_t size = strlen(bytes);

	return code->left >= size && !memcmp(code->at, bytes, size) && wm_cursor_take(code, size);
}

/* The target of an x86 instruction that ends in a displacement, within code that ends at end. */
static uint64_t x86_relative(struct wm_cursor *code, uint64_t end)
{
	int32_t displacement = (int32_t)wm_cursor_u32(code);

	return code->overrun ? 0 : end - code->left + (uint64_t)displacement;
}

static uint64_t x86_slot(struct wm_cursor code, uint64_t end, struct wm_cursor relocations)
{
	accept(&code, X86_ENDBR64);
	if (accept(&code, "\x41\xbb")) /* mold's mov $index, %r11d */
		wm_cursor_u32(&code);
	accept(&code, "\xf2");         /* bnd */
	if (accept(&code, "\xff\x25")) /* jmp *slot(%rip) */
		return x86_relative(&code, end);
	if (!accept(&code, "\x68")) /* push $index, in the lazy half of a stub in .plt.sec */
		return 0;

	wm_cursor_take_array(&relocations, wm_cursor_u32(&code), sizeof(Elf64_Rela));
	return wm_cursor_u64(&relocations);
}

/* sh_entsize is often unset. Stubs take 16 bytes, or 8 if they are only a jump and padding. */
static size_t x86_stub_size(struct wm_cursor code)
{
	if (!accept(&code, "\xff\x25") || !wm_cursor_take(&code, 4))
		return 16;
	if (accept(&code, "\x66\x90"))
		return 8;
	return accept(&code, "\xcc\xcc") && !accept(&code, "\xcc") ? 8 : 16;
}

static int decode_x86(struct wm_plt *plt, struct wm_cursor code, uint64_t start,
		      struct wm_cursor relocations)
{
	size_t size = x86_stub_size(code);

	for (; code.left >= size; start += size) {
		struct wm_stub stub = { .start = start, .end = start + size };

		stub.slot = x86_slot(wm_cursor_part(&code, size), stub.end, relocations);
		if (stub.slot && !wm_vec_push(&plt->stubs, stub))
			return -ENOMEM;
	}
	return 0;
}

static uint64_t sign_extend(uint64_t value, unsigned bits)
{
	uint64_t sign = UINT64_C(1) << (bits - 1);

	return ((value & (2 * sign - 1)) ^ sign) - sign;
}

/* A stub is: [bti c]; adrp x16, page; ldr x17, [x16, offset]; ...; br x17. */
static int decode_arm64(struct wm_plt *plt, struct wm_cursor code, uint64_t address)
{
	struct wm_stub stub = {};

	for (uint32_t previous = 0; code.left >= 4; address += 4) {
		uint32_t word = wm_cursor_u32(&code);

		if ((word & 0x9f00001f) == 0x90000010) {
			uint64_t pages =
				sign_extend((word >> 5 & 0x7ffff) << 2 | (word >> 29 & 3), 21);

			stub.start = previous == ARM64_BTI_C ? address - 4 : address;
			stub.slot = ((address >> 12) + pages) << 12;
		} else if ((word & 0xffc003ff) == 0xf9400211) {
			stub.slot += (word >> 10 & 0xfff) * 8;
		} else if (word == ARM64_BR_X17 && stub.start) {
			stub.end = address + 4;
			if (!wm_vec_push(&plt->stubs, stub))
				return -ENOMEM;
			stub = (struct wm_stub){};
		}
		previous = word;
	}
	return 0;
}

static void name_stub(struct wm_stub *stub, struct wm_elf *elf, const struct wm_symtab *symtab,
		      uint64_t info, uint64_t addend)
{
	uint32_t type = ELF64_R_TYPE(info);

	if (type == R_X86_64_IRELATIVE || type == R_AARCH64_IRELATIVE) {
		const struct wm_symbol *resolver = wm_symtab_find(symtab, addend);

		stub->target = resolver && resolver->start == addend ? resolver->name : NULL;
		return;
	}

	struct wm_elf_section_entry *symbols = wm_elf_section_of_type(elf, SHT_DYNSYM);
	GElf_Sym entry = wm_symtab_entry(elf, wm_elf_contents(elf, symbols), ELF64_R_SYM(info));
	const char *name =
		wm_elf_string(wm_elf_contents(elf, wm_elf_linked(elf, symbols)), entry.st_name);

	stub->target = name[0] ? name : NULL;
	stub->is_imported = name[0] && entry.st_shndx == SHN_UNDEF;
}

static int compare_slots(const void *a, const void *b)
{
	return WM_COMPARE(((const struct wm_stub *)a)->slot, ((const struct wm_stub *)b)->slot);
}

static int compare_starts(const void *a, const void *b)
{
	return WM_COMPARE(((const struct wm_stub *)a)->start, ((const struct wm_stub *)b)->start);
}

/* A stub is named after the relocation that fills its slot. Two stubs may share one. */
static void name_stubs(struct wm_plt *plt, struct wm_elf *elf, const struct wm_symtab *symtab,
		       struct wm_cursor relocations)
{
	while (relocations.left >= sizeof(Elf64_Rela)) {
		uint64_t slot = wm_cursor_u64(&relocations), info = wm_cursor_u64(&relocations);
		uint64_t addend = wm_cursor_u64(&relocations);
		size_t end = wm_vec_count_up_to(&plt->stubs, slot, slot);

		for (size_t i = end - WM_MIN(end, 2); i < end; i++)
			if (plt->stubs.items[i].slot == slot)
				name_stub(&plt->stubs.items[i], elf, symtab, info, addend);
	}
}

static int decode(struct wm_plt *plt, struct wm_elf *elf, const struct wm_symtab *symtab)
{
	struct wm_cursor relocations = wm_elf_cursor(elf, wm_elf_named(elf, ".rela.plt"));

	plt->decoded = true;
	wm_vec_each(section, &elf->sections) {
		if (!is_plt(section) || !elf->is_64)
			continue;

		struct wm_cursor code = wm_elf_cursor(elf, wm_elf_contents(elf, section));
		int rc = 0;

		if (elf->header.e_machine == EM_X86_64)
			rc = decode_x86(plt, code, section->header.sh_addr, relocations);
		else if (elf->header.e_machine == EM_AARCH64)
			rc = decode_arm64(plt, code, section->header.sh_addr);
		if (rc < 0) {
			wm_plt_free(plt);
			return rc;
		}
	}
	wm_vec_sort(&plt->stubs, compare_slots);
	wm_vec_each(section, &elf->sections)
		if (is_relocations(section))
			name_stubs(plt, elf, symtab,
				   wm_elf_cursor(elf, wm_elf_contents(elf, section)));
	wm_vec_sort(&plt->stubs, compare_starts);
	return 0;
}

void wm_plt_keep(struct wm_elf *elf)
{
	wm_vec_each(section, &elf->sections)
		if ((is_plt(section) || is_relocations(section)) &&
		    section->header.sh_size <= MAX_KEPT_SECTION)
			wm_elf_contents(elf, section);
}

int wm_plt_find(struct wm_plt *plt, struct wm_elf *elf, const struct wm_symtab *symtab,
		uint64_t address, const struct wm_stub **stub)
{
	const struct wm_elf_section_entry *section =
		plt->decoded ? NULL : wm_elf_section_at(elf, address);

	*stub = NULL;
	if (section && is_plt(section) && decode(plt, elf, symtab) < 0)
		return -ENOMEM;

	size_t before = wm_vec_count_up_to(&plt->stubs, start, address);

	if (before && address < plt->stubs.items[before - 1].end)
		*stub = &plt->stubs.items[before - 1];
	return 0;
}

void wm_plt_free(struct wm_plt *plt)
{
	wm_vec_free(&plt->stubs);
}

static uint64_t x86_jump_target(struct wm_cursor code, uint64_t end)
{
	accept(&code, X86_ENDBR64);
	accept(&code, "\x55\x48\x89\xe5\x5d"); /* a frame, made and dropped at once */
	if (accept(&code, "\xeb") && code.left == 1)
		return end + sign_extend(wm_cursor_u8(&code), 8);
	return accept(&code, "\xe9") && code.left == 4 ? x86_relative(&code, end) : 0;
}

static uint64_t arm64_jump_target(struct wm_cursor code, uint64_t end)
{
	uint32_t word = wm_cursor_u32(&code);

	if (word == ARM64_BTI_C)
		word = wm_cursor_u32(&code);
	return word >> 26 == 5 && !code.left ? end - 4 + 4 * sign_extend(word, 26) : 0;
}

uint64_t wm_jump_target(struct wm_elf *elf, const struct wm_symbol *function)
{
	struct wm_cursor rest = wm_elf_cursor(elf, wm_elf_bytes_at(elf, function->start));
	struct wm_cursor code = wm_cursor_part(&rest, function->size);
	uint64_t end = function->start + function->size;

	if (elf->header.e_machine == EM_X86_64)
		return x86_jump_target(code, end);
	return elf->header.e_machine == EM_AARCH64 ? arm64_jump_target(code, end) : 0;
}
