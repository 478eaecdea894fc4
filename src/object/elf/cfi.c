#include "object/elf/cfi.h"

#include <dwarf.h>

#include "base/cursor.h"
#include "base/vec.h"
#include "object/elf/elf_file.h"
#include "object/elf/frame_shell.h"

struct range {
	uint64_t start, end;
};

struct table {
	bool loaded, opened, indexed;
	Elf_Data data;
	uint64_t address;
	Dwarf_CFI *rows;
	WM_VEC(struct range) functions; /* sorted; only made where the linker left no index */
	Dwarf_Off last_cie;             /* its offset + 1: neighbours mostly share one */
	uint8_t last_encoding;
};

struct wm_cfi {
	struct wm_object *object;
	GElf_Ehdr header;
	struct table tables[2];

	/* .eh_frame_hdr's sorted pairs: function and entry, as 32-bit offsets from index_base */
	const uint8_t *index;
	size_t index_count;
	uint64_t index_base;

	struct wm_frame_shell shell; /* of .debug_frame */
};

enum { INDEX_PAIR_SIZE = 8, ENCODING_FORMAT = 0x0f, ENCODING_BASE = 0x70 };

struct wm_cfi *wm_cfi_open(struct wm_object *object)
{
	struct wm_cfi *cfi = calloc(1, sizeof(*cfi));

	if (!cfi)
		return NULL;
	cfi->object = object;
	gelf_getehdr(wm_object_elf(object), &cfi->header);
	return cfi;
}

void wm_cfi_close(struct wm_cfi *cfi)
{
	if (!cfi)
		return;
	if (cfi->tables[WM_EH_FRAME].rows)
		dwarf_cfi_end(cfi->tables[WM_EH_FRAME].rows);
	wm_frame_shell_close(&cfi->shell);
	for (size_t i = 0; i < WM_COUNT(cfi->tables); i++)
		wm_vec_free(&cfi->tables[i].functions);
	free(cfi);
}

static struct wm_cursor cursor_over(const struct wm_cfi *cfi, const void *data, size_t size)
{
	bool big = cfi->header.e_ident[EI_DATA] == ELFDATA2MSB;

	return wm_cursor_over(data, size, big != (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__));
}

/* A number in one of the DW_EH_PE formats, without its base. */
static uint64_t read_encoded(const struct wm_cfi *cfi, struct wm_cursor *cur, uint8_t encoding)
{
	switch (encoding & ENCODING_FORMAT) {
	case DW_EH_PE_absptr:
		return cfi->header.e_ident[EI_CLASS] == ELFCLASS32 ? wm_cursor_u32(cur)
								   : wm_cursor_u64(cur);
	case DW_EH_PE_uleb128:
		return wm_cursor_varint(cur);
	case DW_EH_PE_udata2:
		return wm_cursor_u16(cur);
	case DW_EH_PE_sdata2:
		return (uint64_t)(int16_t)wm_cursor_u16(cur);
	case DW_EH_PE_udata4:
		return wm_cursor_u32(cur);
	case DW_EH_PE_sdata4:
		return (uint64_t)(int32_t)wm_cursor_u32(cur);
	case DW_EH_PE_udata8:
	case DW_EH_PE_sdata8:
		return wm_cursor_u64(cur);
	default:
		wm_cursor_fail(cur);
		return 0;
	}
}

static void load_linker_index(struct wm_cfi *cfi)
{
	struct wm_bytes bytes = wm_object_section(cfi->object, ".eh_frame_hdr", &cfi->index_base);
	struct wm_cursor cur = cursor_over(cfi, bytes.data, bytes.size);
	uint8_t version = wm_cursor_u8(&cur), pointer_encoding = wm_cursor_u8(&cur);
	uint8_t count_encoding = wm_cursor_u8(&cur), pair_encoding = wm_cursor_u8(&cur);

	read_encoded(cfi, &cur, pointer_encoding);
	uint64_t count = read_encoded(cfi, &cur, count_encoding);

	cfi->index = wm_cursor_take_array(&cur, count, INDEX_PAIR_SIZE);
	if (!cur.overrun && version == 1 && pair_encoding == (DW_EH_PE_datarel | DW_EH_PE_sdata4))
		cfi->index_count = count;
}

static Dwarf_CFI *open_debug_frame(struct wm_cfi *cfi, struct wm_bytes bytes)
{
	bool is_usable = bytes.size && cfi->header.e_ident[EI_CLASS] == ELFCLASS64;

	return is_usable ? wm_frame_shell_open(&cfi->shell, &cfi->header, bytes) : NULL;
}

static struct table *load(struct wm_cfi *cfi, enum wm_cfi_table which)
{
	struct table *table = &cfi->tables[which];

	if (table->loaded)
		return table;
	table->loaded = true;
	struct wm_bytes bytes = wm_object_section(
		cfi->object, which == WM_EH_FRAME ? ".eh_frame" : ".debug_frame", &table->address);

	table->data = (Elf_Data){ .d_buf = (void *)bytes.data, .d_size = bytes.size };
	if (which == WM_EH_FRAME)
		load_linker_index(cfi);
	return table;
}

Dwarf_Frame *wm_cfi_row(struct wm_cfi *cfi, enum wm_cfi_table which, uint64_t address)
{
	struct table *table = &cfi->tables[which];
	Dwarf_Frame *row;

	if (!table->opened && which == WM_DEBUG_FRAME)
		table->rows =
			open_debug_frame(cfi, wm_object_section(cfi->object, ".debug_frame", NULL));
	else if (!table->opened && wm_object_unchanged(cfi->object))
		table->rows = dwarf_getcfi_elf(wm_object_elf(cfi->object));
	table->opened = true;
	return table->rows && dwarf_cfi_addrframe(table->rows, address, &row) == 0 ? row : NULL;
}

static bool read_entry(const struct wm_cfi *cfi, const struct table *table, Dwarf_Off offset,
		       Dwarf_Off *next, Dwarf_CFI_Entry *entry)
{
	return offset < table->data.d_size &&
	       dwarf_next_cfi(cfi->header.e_ident, (Elf_Data *)&table->data,
			      table == &cfi->tables[WM_EH_FRAME], offset, next, entry) == 0;
}

/* How the entries under a CIE write addresses; DW_EH_PE_omit if that cannot be told. */
static uint8_t address_encoding(const struct wm_cfi *cfi, const struct table *table,
				Dwarf_Off offset)
{
	Dwarf_CFI_Entry entry;
	Dwarf_Off next;

	if (!read_entry(cfi, table, offset, &next, &entry) || !dwarf_cfi_cie_p(&entry))
		return DW_EH_PE_omit;
	if (entry.cie.augmentation[0] != 'z')
		return DW_EH_PE_absptr;
	struct wm_cursor cur =
		cursor_over(cfi, entry.cie.augmentation_data, entry.cie.augmentation_data_size);

	for (const char *letter = entry.cie.augmentation; *letter; letter++) {
		if (*letter == 'R')
			return wm_cursor_u8(&cur);
		if (*letter == 'L')
			wm_cursor_u8(&cur);
		else if (*letter == 'P')
			read_encoded(cfi, &cur, wm_cursor_u8(&cur));
	}
	return DW_EH_PE_absptr;
}

static bool range_of(const struct wm_cfi *cfi, struct table *table, const Dwarf_CFI_Entry *entry,
		     struct range *range)
{
	const Dwarf_FDE *fde = &entry->fde;

	if (dwarf_cfi_cie_p(entry) || fde->end < fde->start)
		return false;
	if (table->last_cie != fde->CIE_pointer + 1) {
		table->last_cie = fde->CIE_pointer + 1;
		table->last_encoding = address_encoding(cfi, table, fde->CIE_pointer);
	}
	struct wm_cursor cur = cursor_over(cfi, fde->start, (size_t)(fde->end - fde->start));
	uint8_t encoding = table->last_encoding;

	range->start = read_encoded(cfi, &cur, encoding);
	if ((encoding & ENCODING_BASE) == DW_EH_PE_pcrel)
		range->start +=
			table->address + (size_t)(fde->start - (uint8_t *)table->data.d_buf);
	range->end = range->start + read_encoded(cfi, &cur, encoding);
	/* Linkers leave the entries of discarded functions at 0. */
	return !cur.overrun && range->start && range->start < range->end;
}

static uint64_t index_word(const struct wm_cfi *cfi, size_t pair, size_t word)
{
	struct wm_cursor cur = cursor_over(cfi, cfi->index + pair * INDEX_PAIR_SIZE + word * 4, 4);

	return cfi->index_base + read_encoded(cfi, &cur, DW_EH_PE_sdata4);
}

static bool search_linker_index(const struct wm_cfi *cfi, struct table *table, uint64_t address,
				struct range *range)
{
	size_t low = 0, high = cfi->index_count;
	Dwarf_CFI_Entry entry;
	Dwarf_Off next;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (index_word(cfi, middle, 0) <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low &&
	       read_entry(cfi, table, index_word(cfi, low - 1, 1) - table->address, &next,
			  &entry) &&
	       range_of(cfi, table, &entry, range);
}

static int by_start(const void *a, const void *b)
{
	return WM_COMPARE(((const struct range *)a)->start, ((const struct range *)b)->start);
}

static bool search_own_index(const struct wm_cfi *cfi, struct table *table, uint64_t address,
			     struct range *range)
{
	if (!table->indexed) {
		Dwarf_CFI_Entry entry;

		table->indexed = true;
		for (Dwarf_Off at = 0; read_entry(cfi, table, at, &at, &entry);)
			if (range_of(cfi, table, &entry, range) &&
			    !wm_vec_push(&table->functions, *range))
				break;
		wm_vec_sort(&table->functions, by_start);
	}
	size_t before = wm_vec_count_up_to(&table->functions, start, address);

	if (before)
		*range = table->functions.items[before - 1];
	return before;
}

bool wm_cfi_range_in(struct wm_cfi *cfi, enum wm_cfi_table which, uint64_t address, uint64_t *start,
		     uint64_t *end)
{
	struct table *table = load(cfi, which);
	struct range range;
	bool found = which == WM_EH_FRAME && cfi->index_count
			     ? search_linker_index(cfi, table, address, &range)
			     : search_own_index(cfi, table, address, &range);

	if (!found || address < range.start || address >= range.end)
		return false;
	*start = range.start;
	*end = range.end;
	return true;
}

bool wm_cfi_function_range(struct wm_cfi *cfi, uint64_t address, uint64_t *start, uint64_t *end)
{
	return wm_cfi_range_in(cfi, WM_EH_FRAME, address, start, end) ||
	       wm_cfi_range_in(cfi, WM_DEBUG_FRAME, address, start, end);
}
