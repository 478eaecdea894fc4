#include "heap/deep_binding.h"

#include <link.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

struct tables {
	ElfW(Sym) * symbols;
	const char *names;
	const uint32_t *gnu_hash;
};

static struct tables tables_of(const ElfW(Dyn) * dynamic, uintptr_t base)
{
	struct tables tables = {};

	for (const ElfW(Dyn) *entry = dynamic; entry->d_tag != DT_NULL; entry++) {
		uintptr_t value = entry->d_un.d_ptr;
		void *address = (void *)(value + (value < base ? base : 0));

		if (entry->d_tag == DT_SYMTAB)
			tables.symbols = address;
		else if (entry->d_tag == DT_STRTAB)
			tables.names = address;
		else if (entry->d_tag == DT_GNU_HASH)
			tables.gnu_hash = address;
	}
	return tables;
}

/* The table has four words of header, a Bloom filter, the buckets, and then the chains. */
static ElfW(Sym) * find_symbol(const struct tables *tables, const char *name, uintptr_t value)
{
	const uint32_t *header = tables->gnu_hash;
	const uint32_t *buckets = (const uint32_t *)((const ElfW(Addr) *)(header + 4) + header[2]);
	const uint32_t *chains = buckets + header[0];
	uint32_t hash = 5381, first_hashed = header[1];

	for (const char *at = name; *at; at++)
		hash = hash * 33 + (unsigned char)*at;
	for (uint32_t i = buckets[hash % header[0]]; i && i >= first_hashed; i++) {
		ElfW(Sym) *symbol = &tables->symbols[i];

		if (symbol->st_value == value && strcmp(tables->names + symbol->st_name, name) == 0)
			return symbol;
		if (chains[i - first_hashed] & 1)
			break;
	}
	return NULL;
}

struct place {
	uintptr_t address;
	const ElfW(Dyn) * dynamic; /* of the object that holds it */
	uintptr_t base;
	int protection;
};

static int find_place(struct dl_phdr_info *object, size_t size, void *context)
{
	struct place *place = context;

	(void)size;
	for (const ElfW(Phdr) *segment = object->dlpi_phdr;
	     segment < object->dlpi_phdr + object->dlpi_phnum; segment++) {
		uintptr_t start = object->dlpi_addr + segment->p_vaddr;

		if (segment->p_type == PT_DYNAMIC)
			place->dynamic = (const void *)start;
		if (segment->p_type == PT_LOAD && place->address - start < segment->p_memsz)
			place->protection = PROT_READ | (segment->p_flags & PF_W ? PROT_WRITE : 0) |
					    (segment->p_flags & PF_X ? PROT_EXEC : 0);
	}
	place->base = object->dlpi_addr;
	return place->protection;
}

void wm_redirect_symbol(const char *name, const void *function, const void *replacement)
{
	struct place code = { (uintptr_t)function };

	if (!function || !dl_iterate_phdr(find_place, &code) || !code.dynamic)
		return;

	struct tables tables = tables_of(code.dynamic, code.base);
	ElfW(Sym) *symbol = tables.gnu_hash && tables.symbols && tables.names
				    ? find_symbol(&tables, name, code.address - code.base)
				    : NULL;
	struct place entry = { symbol ? (uintptr_t)&symbol->st_value : 0 };
	size_t page_size = (size_t)getpagesize();
	void *page = (void *)(entry.address - entry.address % page_size);

	if (!symbol || !dl_iterate_phdr(find_place, &entry) ||
	    mprotect(page, page_size, entry.protection | PROT_WRITE) != 0)
		return;
	symbol->st_value = (uintptr_t)replacement - code.base;
	mprotect(page, page_size, entry.protection);
}
