#include "symbols/stored.h"

static uint64_t address_of(const struct wm_stored_file *file, const struct wm_dso *dso,
			   uint64_t offset)
{
	bool has_offset = file->code_offset != WM_STORED_NO_OFFSET;

	if (dso->holds_addresses)
		return offset;
	if (file->kind == WM_STORED_ELF)
		return offset - (has_offset ? file->code_offset : dso->code_offset) +
		       file->code_address;
	/* Without these two, the symbols came from kallsyms. */
	if (file->kind == WM_STORED_MODULE && has_offset && file->code_address)
		return offset - dso->load_address - file->code_offset + file->code_address;
	return offset;
}

bool wm_stored_describe(const struct wm_stored_symbols *stored, const struct wm_dso *dso,
			uint64_t offset, struct wm_place *place)
{
	const struct wm_stored_file *file = wm_stored_file_at(stored, dso->key.name);
	uint64_t address = file ? address_of(file, dso, offset) : 0;
	const struct wm_stored_symbol *symbol = file ? wm_stored_symbol_at(file, address) : NULL;

	if (!symbol)
		return false;
	place->depth = 1;
	place->frames[0] = (struct wm_source_frame){ .function = symbol->name };
	place->function_offset = address - symbol->address;
	return true;
}
