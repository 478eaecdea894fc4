#include "object/dwarf/lines.h"

#include <dwarf.h>

#include "base/out.h"
#include "base/strings.h"

struct wm_line_file {
	const char *name;
	uint64_t directory;
	const char *path; /* built on first use */
};

struct wm_line_row {
	uint64_t address;
	uint32_t file;
	uint32_t line;
};

struct header {
	const struct wm_unit *unit;
	uint16_t version;
	uint8_t offset_size;
	uint8_t instruction_size;
	int8_t line_base;
	uint8_t line_range;
	uint8_t opcode_base;
	const uint8_t *operand_counts; /* from opcode 1 on */
};

/* Reads one field of a DWARF 5 directory or file, as text or as a number. */
static const char *read_field(const struct header *header, struct wm_cursor *cur, uint64_t form,
			      uint64_t *number)
{
	switch (form) {
	case DW_FORM_string:
		return wm_cursor_string(cur);
	case DW_FORM_strp:
	case DW_FORM_line_strp:
		return wm_dwarf_string(header->unit->main,
				       form == DW_FORM_strp ? WM_DEBUG_STR : WM_DEBUG_LINE_STR,
				       wm_dwarf_sized(cur, header->offset_size))
			       ?: "";
	case DW_FORM_udata:
		*number = wm_cursor_varint(cur);
		break;
	case DW_FORM_data1:
		*number = wm_cursor_u8(cur);
		break;
	case DW_FORM_data2:
		*number = wm_cursor_u16(cur);
		break;
	case DW_FORM_data4:
	case DW_FORM_data8:
		*number = wm_dwarf_sized(cur, form == DW_FORM_data8 ? 8 : 4);
		break;
	case DW_FORM_data16:
		wm_cursor_take(cur, 16);
		break;
	case DW_FORM_block:
		wm_cursor_take(cur, wm_cursor_varint(cur));
		break;
	default:
		wm_cursor_fail(cur);
	}
	return "";
}

/* In DWARF 5 both lists start with a description of their entries' fields. */
static int read_entries(struct wm_lines *lines, const struct header *header, struct wm_cursor *cur,
			bool are_files)
{
	uint8_t field_count = wm_cursor_u8(cur);
	const struct wm_cursor first_field = *cur;

	for (unsigned i = 0; i < 2U * field_count; i++)
		wm_cursor_varint(cur);
	for (uint64_t count = wm_cursor_varint(cur); count && field_count && cur->left; count--) {
		struct wm_cursor fields = first_field;
		struct wm_line_file entry = { .name = "" };

		for (unsigned i = 0; i < field_count; i++) {
			uint64_t content = wm_cursor_varint(&fields), number = 0;
			const char *text =
				read_field(header, cur, wm_cursor_varint(&fields), &number);

			if (content == DW_LNCT_path)
				entry.name = text;
			else if (content == DW_LNCT_directory_index)
				entry.directory = number;
		}
		if (are_files ? !wm_vec_push(&lines->files, entry)
			      : !wm_vec_push(&lines->directories, entry.name))
			return -ENOMEM;
	}
	return 0;
}

/* Before DWARF 5 both lists count from 1. */
static int read_old_entries(struct wm_lines *lines, struct wm_cursor *cur)
{
	struct wm_line_file file = { .name = "" };
	const char *directory = "";

	do {
		if (!wm_vec_push(&lines->directories, directory))
			return -ENOMEM;
		directory = wm_cursor_string(cur);
	} while (directory[0]);
	while (wm_vec_push(&lines->files, file)) {
		file.name = wm_cursor_string(cur);
		if (!file.name[0])
			return 0;
		file.directory = wm_cursor_varint(cur);
		wm_cursor_varint(cur); /* time */
		wm_cursor_varint(cur); /* size */
	}
	return -ENOMEM;
}

/* Leaves table at the program. -EBADMSG if that cannot be run. */
static int read_header(struct wm_lines *lines, struct header *header, struct wm_cursor *table)
{
	header->version = wm_cursor_u16(table);
	if (header->version >= 5)
		wm_cursor_u16(table); /* the sizes of addresses and segments */

	struct wm_cursor cur = wm_cursor_part(table, wm_dwarf_sized(table, header->offset_size));

	header->instruction_size = wm_cursor_u8(&cur);
	wm_cursor_take(&cur, header->version >= 4 ? 2 : 1); /* VLIW width, default is_stmt */
	header->line_base = (int8_t)wm_cursor_u8(&cur);
	header->line_range = wm_cursor_u8(&cur);
	header->opcode_base = wm_cursor_u8(&cur);
	header->operand_counts = wm_cursor_take(&cur, header->opcode_base - UINT64_C(1));
	if (cur.overrun || header->version < 2 || header->version > 5 || !header->line_range)
		return -EBADMSG;
	if (header->version < 5)
		return read_old_entries(lines, &cur);
	return read_entries(lines, header, &cur, false) ?: read_entries(lines, header, &cur, true);
}

/* Of several rows for one address the last counts, and a row that changes nothing is dropped. */
WM_INLINE int add_row(struct wm_lines *lines, struct wm_line_row row)
{
	if (lines->rows.count > *wm_vec_last(&lines->sequence_starts)) {
		struct wm_line_row *last = wm_vec_last(&lines->rows);

		if (last->address == row.address)
			*last = row;
		if (last->line == row.line && last->file == row.file)
			return 0;
	}
	return wm_vec_push(&lines->rows, row) ? 0 : -ENOMEM;
}

static int end_sequence(struct wm_lines *lines, uint64_t end)
{
	uint32_t first = *wm_vec_last(&lines->sequence_starts);

	if (first == lines->rows.count)
		return 0;

	struct wm_range range = { lines->rows.items[first].address, end,
				  (uint32_t)lines->sequence_starts.count - 1 };

	if (!wm_vec_push(&lines->sequence_starts, (uint32_t)lines->rows.count))
		return -ENOMEM;
	return wm_ranges_add(&lines->sequences, range);
}

static int run_extended(struct wm_lines *lines, struct wm_cursor *program, struct wm_line_row *row)
{
	struct wm_cursor operation = wm_cursor_part(program, wm_cursor_varint(program));
	uint8_t opcode = wm_cursor_u8(&operation);
	uint64_t address = row->address;

	if (opcode == DW_LNE_set_address)
		row->address = wm_dwarf_sized(&operation, operation.left);
	if (opcode != DW_LNE_end_sequence)
		return 0;
	*row = (struct wm_line_row){ .file = 1, .line = 1 };
	return end_sequence(lines, address);
}

static int run_program(struct wm_lines *lines, const struct header *header,
		       struct wm_cursor program)
{
	struct wm_line_row row = { .file = 1, .line = 1 };
	uint64_t step = header->instruction_size;
	int rc = wm_vec_push(&lines->sequence_starts, 0) ? 0 : -ENOMEM;

	while (rc == 0 && program.left) {
		unsigned opcode = wm_cursor_u8(&program);

		if (opcode >= header->opcode_base) {
			opcode -= header->opcode_base;
			row.address += opcode / header->line_range * step;
			row.line += header->line_base + opcode % header->line_range;
			rc = add_row(lines, row);
			continue;
		}
		switch (opcode) {
		case 0:
			rc = run_extended(lines, &program, &row);
			break;
		case DW_LNS_copy:
			rc = add_row(lines, row);
			break;
		case DW_LNS_advance_pc:
			row.address += wm_cursor_varint(&program) * step;
			break;
		case DW_LNS_advance_line:
			row.line += (uint32_t)wm_dwarf_signed(&program);
			break;
		case DW_LNS_set_file:
			row.file = (uint32_t)wm_cursor_varint(&program);
			break;
		case DW_LNS_const_add_pc:
			row.address += (255U - header->opcode_base) / header->line_range * step;
			break;
		case DW_LNS_fixed_advance_pc:
			row.address += wm_cursor_u16(&program);
			break;
		default:
			for (unsigned i = 0; i < header->operand_counts[opcode - 1]; i++)
				wm_cursor_varint(&program);
		}
	}
	return rc;
}

int wm_lines_read(struct wm_lines *lines, const struct wm_unit *unit, struct wm_range code)
{
	uint64_t start = unit->lines_offset, end = wm_dwarf_end(unit->main, WM_DEBUG_LINE, start);
	struct wm_cursor table =
		wm_dwarf_cursor(unit->main, WM_DEBUG_LINE, start, end ? end - start : 0);
	struct header header = { .unit = unit };

	*lines = (struct wm_lines){ .unit_directory = unit->directory, .sequences.code = code };
	wm_dwarf_length(&table, &header.offset_size);

	int rc = read_header(lines, &header, &table) ?: run_program(lines, &header, table);

	/* In DWARF 5 the first directory is the unit's own, and must not be joined to itself. */
	if (header.version >= 5 && lines->directories.count && lines->directories.items[0][0]) {
		lines->unit_directory = lines->directories.items[0];
		lines->directories.items[0] = "";
	}
	wm_ranges_sort(lines->sequences.all.items, lines->sequences.all.count);
	return rc == -EBADMSG ? 0 : rc;
}

void wm_lines_free(struct wm_lines *lines)
{
	wm_vec_free(&lines->directories);
	wm_vec_free(&lines->files);
	wm_vec_free(&lines->rows);
	wm_vec_free(&lines->sequence_starts);
	wm_vec_free(&lines->sequences.all);
}

static void append_to_path(struct wm_out *path, const char *part)
{
	while (wm_starts_with(part, "./"))
		part += 2;
	if (part[0] == '/')
		path->size = 0;
	if (path->size && part[0] && path->data[path->size - 1] != '/')
		wm_out_char(path, '/');
	if (strcmp(part, ".") != 0)
		wm_out_text(path, part);
}

static const char *build_path(const struct wm_lines *lines, const struct wm_line_file *file,
			      struct wm_arena *arena)
{
	WM_AUTO_OUT struct wm_out path = WM_OUT_MEMORY;

	append_to_path(&path, lines->unit_directory ?: "");
	if (file->directory < lines->directories.count)
		append_to_path(&path, lines->directories.items[file->directory]);
	append_to_path(&path, file->name);

	const char *text = wm_out_string(&path);

	return path.error ? NULL : wm_arena_copy(arena, text, path.size);
}

int wm_lines_in_file(struct wm_lines *lines, uint32_t file, uint32_t line, struct wm_arena *arena,
		     struct wm_source_frame *frame)
{
	if (file >= lines->files.count || !lines->files.items[file].name[0])
		return 0;

	struct wm_line_file *entry = &lines->files.items[file];

	if (!entry->path)
		entry->path = build_path(lines, entry, arena);
	frame->file = entry->path;
	frame->line = line;
	return entry->path ? 0 : -ENOMEM;
}

int wm_lines_at_address(struct wm_lines *lines, uint64_t address, struct wm_arena *arena,
			struct wm_source_frame *frame)
{
	uint32_t sequence =
		wm_ranges_find(lines->sequences.all.items, lines->sequences.all.count, address);

	if (sequence == WM_NONE)
		return 0;

	const uint32_t *starts = &lines->sequence_starts.items[sequence];
	struct {
		const struct wm_line_row *items;
		size_t count;
	} rows = { lines->rows.items + starts[0], starts[1] - starts[0] };
	size_t before = wm_vec_count_up_to(&rows, address, address);

	if (!before)
		return 0;
	return wm_lines_in_file(lines, rows.items[before - 1].file, rows.items[before - 1].line,
				arena, frame);
}
