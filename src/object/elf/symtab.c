#include "object/elf/symtab.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/strings.h"

enum {
	MAX_SIZELESS = 64 << 10, /* how far a label in assembly code may reach */
	MAX_NESTING = 16,
	MAX_COMPARED = 4096, /* bytes of a name that count in choosing among aliases */
};

static size_t entry_size(const struct wm_elf *elf)
{
	return elf->is_64 ? sizeof(Elf64_Sym) : sizeof(Elf32_Sym);
}

GElf_Sym wm_symtab_entry(const struct wm_elf *elf, struct wm_bytes table, size_t index)
{
	struct wm_cursor cur = wm_elf_cursor(elf, table);
	GElf_Sym entry = {};

	wm_cursor_take_array(&cur, index, entry_size(elf));
	entry.st_name = wm_cursor_u32(&cur);
	if (!elf->is_64) {
		entry.st_value = wm_cursor_u32(&cur);
		entry.st_size = wm_cursor_u32(&cur);
	}
	entry.st_info = wm_cursor_u8(&cur);
	entry.st_other = wm_cursor_u8(&cur);
	entry.st_shndx = wm_cursor_u16(&cur);
	if (elf->is_64) {
		entry.st_value = wm_cursor_u64(&cur);
		entry.st_size = wm_cursor_u64(&cur);
	}
	return entry;
}

/* Labels for tools: arm's and RISC-V's mapping symbols, local labels and annobin's notes. */
static bool is_marker(const char *name)
{
	return name[0] == '$' || wm_starts_with(name, ".L") || wm_starts_with(name, ".annobin");
}

/* Fills in all but the name, if the entry stands for code. */
static bool place_symbol(const struct wm_elf *elf, const GElf_Sym *entry, struct wm_symbol *symbol)
{
	unsigned type = GELF_ST_TYPE(entry->st_info);

	if ((type != STT_FUNC && type != STT_GNU_IFUNC && type != STT_NOTYPE) ||
	    entry->st_shndx >= WM_MIN(elf->sections.count, (size_t)SHN_LORESERVE))
		return false;

	const GElf_Shdr *section = &elf->sections.items[entry->st_shndx].header;
	uint64_t thumb_bit = elf->header.e_machine == EM_ARM;
	uint64_t start = entry->st_value & ~thumb_bit, into = start - section->sh_addr;

	if (!(section->sh_flags & SHF_EXECINSTR) || into >= section->sh_size)
		return false;

	uint64_t size = WM_MIN(entry->st_size ?: MAX_SIZELESS, section->sh_size - into);

	symbol->start = start;
	symbol->size = (uint32_t)WM_MIN(size, UINT32_MAX);
	symbol->sized = entry->st_size != 0;
	symbol->global = GELF_ST_BIND(entry->st_info) != STB_LOCAL;
	symbol->weak = GELF_ST_BIND(entry->st_info) == STB_WEAK || type == STT_GNU_IFUNC;
	return true;
}

int wm_symtab_add(struct wm_symtab *symtab, struct wm_elf *elf, uint32_t type)
{
	struct wm_elf_section_entry *section = wm_elf_section_of_type(elf, type);

	if (!section)
		return 0;

	struct wm_bytes table = wm_elf_contents(elf, section);
	struct wm_bytes names = wm_elf_contents(elf, wm_elf_linked(elf, section));
	size_t count = table.size / entry_size(elf);
	bool in_source = false;

	if (elf->out_of_memory || !wm_vec_reserve(&symtab->symbols, symtab->symbols.count + count))
		return -ENOMEM;
	for (size_t i = 0; i < count; i++) {
		GElf_Sym entry = wm_symtab_entry(elf, table, i);
		struct wm_symbol symbol = {
			.name = wm_elf_string(names, entry.st_name),
			.dynamic = type == SHT_DYNSYM,
		};

		/* GNU ld puts what it has hidden after a file without a name. */
		if (GELF_ST_TYPE(entry.st_info) == STT_FILE)
			in_source = symbol.name[0];
		symbol.is_static = in_source && entry.st_info == GELF_ST_INFO(STB_LOCAL, STT_FUNC);
		if (place_symbol(elf, &entry, &symbol) && symbol.name[0] &&
		    (symbol.sized || !is_marker(symbol.name)))
			symtab->symbols.items[symtab->symbols.count++] = symbol;
	}
	return 0;
}

const char *wm_symtab_find_variable(struct wm_elf *elf, uint32_t type, uint64_t address,
				    uint64_t *start)
{
	struct wm_elf_section_entry *section = wm_elf_section_of_type(elf, type);
	struct wm_bytes table = section ? wm_elf_contents(elf, section) : (struct wm_bytes){};

	for (size_t i = 0; table.size && i < table.size / entry_size(elf); i++) {
		GElf_Sym entry = wm_symtab_entry(elf, table, i);

		if (GELF_ST_TYPE(entry.st_info) == STT_OBJECT &&
		    address - entry.st_value < entry.st_size) {
			*start = entry.st_value;
			return wm_elf_string(wm_elf_contents(elf, wm_elf_linked(elf, section)),
					     entry.st_name);
		}
	}
	return NULL;
}

uint64_t wm_symtab_find_exported(struct wm_elf *elf, const char *name)
{
	struct wm_elf_section_entry *section = wm_elf_section_of_type(elf, SHT_DYNSYM);
	struct wm_bytes table = wm_elf_contents(elf, section);
	struct wm_bytes names = wm_elf_contents(elf, wm_elf_linked(elf, section));

	for (size_t i = 0; i < table.size / entry_size(elf); i++) {
		GElf_Sym entry = wm_symtab_entry(elf, table, i);

		if (entry.st_shndx != SHN_UNDEF &&
		    !strcmp(wm_elf_string(names, entry.st_name), name))
			return entry.st_value;
	}
	return 0;
}

/* A radix sort, several times quicker than qsort on the 100,000 symbols of a large program. */
static int sort_by_start(struct wm_symtab *symtab)
{
	enum { BITS = 11, BUCKETS = 1 << BITS };
	size_t count = symtab->symbols.count;
	WM_AUTO_FREE struct wm_symbol *spare = malloc(count * sizeof(*spare));
	uint64_t varying = 0;

	if (!spare)
		return -ENOMEM;
	wm_vec_each(symbol, &symtab->symbols)
		varying |= symbol->start ^ symtab->symbols.items[0].start;
	for (unsigned shift = 0; shift < 64 && varying >> shift; shift += BITS) {
		struct wm_symbol *from = symtab->symbols.items;
		size_t next[BUCKETS + 1] = {};

		for (size_t i = 0; i < count; i++)
			next[(from[i].start >> shift) % BUCKETS + 1]++;
		for (size_t i = 1; i < BUCKETS; i++)
			next[i] += next[i - 1];
		for (size_t i = 0; i < count; i++)
			spare[next[(from[i].start >> shift) % BUCKETS]++] = from[i];
		symtab->symbols.items = spare;
		symtab->symbols.capacity = count;
		spare = from;
	}
	return 0;
}

/* The length of a name without its @VERSION. */
static size_t plain_length(const char *name)
{
	size_t length = strnlen(name, MAX_COMPARED);
	const char *at = memchr(name, '@', length);

	return at && at != name ? (size_t)(at - name) : length;
}

/* The old names of strchr, strrchr and memcmp would win for being short. */
static bool is_obsolete(const char *name)
{
	return !strcmp(name, "index") || !strcmp(name, "rindex") || !strcmp(name, "bcmp");
}

/* Lower for the alias that a person would look for: public, without underscores, short. */
static uint64_t obscurity(const struct wm_symbol *symbol)
{
	uint64_t underscores = 0;

	while (underscores < 3 && symbol->name[underscores] == '_')
		underscores++;
	return (uint64_t)!symbol->sized << 40 | (uint64_t)!symbol->global << 36 |
	       underscores << 32 | (uint64_t)is_obsolete(symbol->name) << 28 |
	       plain_length(symbol->name);
}

/* Returns the one that loses. */
static struct wm_symbol merge_alias(struct wm_symbol *kept, const struct wm_symbol *alias)
{
	struct wm_symbol loser = *alias;
	int order = WM_COMPARE(obscurity(alias), obscurity(kept));
	bool dynamic = kept->dynamic && alias->dynamic;
	uint32_t size = kept->sized == alias->sized ? WM_MAX(kept->size, alias->size)
			: kept->sized               ? kept->size
						    : alias->size;

	if ((order ?: strncmp(alias->name, kept->name, MAX_COMPARED)) < 0) {
		loser = *kept;
		*kept = *alias;
	}
	kept->size = size;
	kept->dynamic = dynamic;
	return loser;
}

static bool holds(const struct wm_symbol *symbol, uint64_t address)
{
	return address - symbol->start < symbol->size;
}

/* The symbol at index, or one around it, that holds address. */
static uint32_t holder(const struct wm_symbol *symbols, uint32_t index, uint64_t address)
{
	for (int depth = 0; index != WM_NONE && depth < MAX_NESTING; depth++) {
		if (holds(&symbols[index], address))
			return index;
		index = symbols[index].outer;
	}
	return WM_NONE;
}

static int drop_version(struct wm_symtab *symtab, struct wm_symbol *symbol)
{
	/* Only public names have versions, and .dynsym keeps them elsewhere. */
	if (!symbol->global || symbol->dynamic)
		return 0;

	size_t length = plain_length(symbol->name);

	if (symbol->name[length] == '@')
		symbol->name = wm_arena_copy(&symtab->arena, symbol->name, length);
	return symbol->name ? 0 : -ENOMEM;
}

int wm_symtab_finish(struct wm_symtab *symtab)
{
	size_t count = symtab->symbols.count;
	uint32_t kept = 0;

	if (count && sort_by_start(symtab) < 0)
		return -ENOMEM;

	struct wm_symbol *symbols = symtab->symbols.items;

	for (size_t i = 0; i < count;) {
		struct wm_symbol symbol = symbols[i++];

		while (i < count && symbols[i].start == symbol.start)
			if (!wm_vec_push(&symtab->aliases, merge_alias(&symbol, &symbols[i++])))
				return -ENOMEM;
		if (kept && !symbols[kept - 1].sized && holds(&symbols[kept - 1], symbol.start))
			symbols[kept - 1].size = (uint32_t)(symbol.start - symbols[kept - 1].start);
		symbol.outer = kept ? holder(symbols, kept - 1, symbol.start) : WM_NONE;
		if (!symbol.sized && symbol.outer != WM_NONE)
			continue; /* a label inside a function */
		if (drop_version(symtab, &symbol) < 0)
			return -ENOMEM;
		symbols[kept++] = symbol;
	}
	symtab->symbols.count = kept;
	return 0;
}

void wm_symtab_free(struct wm_symtab *symtab)
{
	wm_vec_free(&symtab->symbols);
	wm_vec_free(&symtab->aliases);
	wm_table_free(&symtab->by_name);
	wm_arena_free(&symtab->arena);
}

const struct wm_symbol *wm_symtab_find(const struct wm_symtab *symtab, uint64_t address)
{
	size_t before = wm_vec_count_up_to(&symtab->symbols, start, address);
	uint32_t index =
		before ? holder(symtab->symbols.items, (uint32_t)before - 1, address) : WM_NONE;

	return index == WM_NONE ? NULL : &symtab->symbols.items[index];
}

static uint64_t hash_of_name(const char *name)
{
	return XXH3_64bits(name, plain_length(name));
}

static int index_name(struct wm_symtab *symtab, const struct wm_symbol *symbol)
{
	uint64_t key = hash_of_name(symbol->name);
	struct wm_symbol_name *entry = wm_table_put(&symtab->by_name, &key);

	if (!entry)
		return -ENOMEM;
	if (!entry->start || symbol->global > entry->global)
		*entry = (struct wm_symbol_name){ key, symbol->start, symbol->global };
	else if (symbol->global == entry->global)
		entry->ambiguous |= symbol->start != entry->start;
	return 0;
}

int wm_symtab_find_name(struct wm_symtab *symtab, const char *name,
			const struct wm_symbol_name **found)
{
	uint64_t key = hash_of_name(name);
	int rc = 0;

	if (!symtab->by_name.count) {
		wm_vec_each(symbol, &symtab->symbols)
			rc = rc ?: index_name(symtab, symbol);
		wm_vec_each(alias, &symtab->aliases)
			rc = rc ?: index_name(symtab, alias);
	}
	*found = wm_table_get(&symtab->by_name, &key);
	return rc;
}
