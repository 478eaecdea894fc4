#include "language/exports.h"

#include "base/strings.h"
#include "object/elf/elf_file.h"
#include "object/elf/elf_reader.h"

enum { MOST_EXPORTS = 1 << 14, LONGEST_NAME = 256, LARGEST_CONTENTS = 1024 };

void wm_exports_free(struct wm_exports *exports)
{
	wm_vec_free(&exports->all);
	wm_arena_free(&exports->arena);
}

bool wm_object_mentions(struct wm_object *object, const char *name)
{
	struct wm_bytes names = wm_object_section(object, ".dynstr", NULL);

	return names.size && memmem(names.data, names.size, name, strlen(name) + 1);
}

static bool has_prefix(const char *name, const char *const *prefixes)
{
	while (*prefixes && !(name[0] == **prefixes && wm_starts_with(name, *prefixes)))
		prefixes++;
	return *prefixes;
}

static int read_table(struct wm_exports *exports, struct wm_bytes table, struct wm_bytes names,
		      const char *const *prefixes)
{
	Elf64_Sym symbol;

	for (size_t at = 0; at + sizeof(symbol) <= table.size && exports->all.count < MOST_EXPORTS;
	     at += sizeof(symbol)) {
		memcpy(&symbol, table.data + at, sizeof(symbol));

		const char *name = wm_elf_string(names, symbol.st_name);

		if (symbol.st_shndx == SHN_UNDEF || !has_prefix(name, prefixes))
			continue;
		name = wm_arena_copy(&exports->arena, name, strnlen(name, LONGEST_NAME));
		if (!name || !wm_vec_push(&exports->all, (struct wm_export){ name, symbol.st_value,
									     symbol.st_size }))
			return -ENOMEM;
	}
	return 0;
}

static int by_address(const void *left, const void *right)
{
	const struct wm_export *a = left, *b = right;

	return WM_COMPARE(a->address, b->address) ?: WM_COMPARE(a->size, b->size);
}

int wm_exports_read(struct wm_exports *exports, struct wm_object *object,
		    const char *const *prefixes)
{
	int rc = read_table(exports, wm_object_section(object, ".dynsym", NULL),
			    wm_object_section(object, ".dynstr", NULL), prefixes)
			 ?: read_table(exports, wm_object_section(object, ".symtab", NULL),
				       wm_object_section(object, ".strtab", NULL), prefixes);

	wm_vec_sort(&exports->all, by_address);
	return rc;
}

int wm_exports_read_contents(struct wm_exports *exports, struct wm_object *object)
{
	uint8_t contents[LARGEST_CONTENTS];
	uint64_t base = 0;

	wm_object_address(object, 0, &base);
	wm_vec_each(export, &exports->all) {
		uint64_t offset = wm_object_offset_from_base(object, export->address - base);

		if (export->size <= sizeof(contents) && offset != UINT64_MAX &&
		    wm_object_read(object, offset, contents, export->size) == 0 &&
		    !(export->contents = wm_arena_copy(&exports->arena, contents, export->size)))
			return -ENOMEM;
	}
	return 0;
}

int wm_exports_add(struct wm_exports *exports, struct wm_export export)
{
	if (!wm_vec_push(&exports->all, export))
		return -ENOMEM;
	wm_vec_sort(&exports->all, by_address);
	return 0;
}

const struct wm_export *wm_exports_find(const struct wm_exports *exports, const char *name)
{
	wm_vec_each(export, &exports->all)
		if (strcmp(export->name, name) == 0)
			return export;
	return NULL;
}

const struct wm_export *wm_exports_at(const struct wm_exports *exports, uint64_t address)
{
	size_t count = wm_vec_count_up_to(&exports->all, address, address);
	const struct wm_export *export = count ? &exports->all.items[count - 1] : NULL;

	return export && address - export->address < export->size ? export : NULL;
}
