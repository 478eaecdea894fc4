#include "object/kernel/kallsyms.h"

#include <limits.h>
#include <stdio.h>

#include "base/os/file.h"
#include "base/os/line_reader.h"
#include "base/strings.h"
#include "object/elf/elf_reader.h"

enum {
	MAX_FILE_SIZE = WM_MIB(512),
	PEEK_SIZE = WM_KIB(256),
	PAGE = 4096,
	/*
	 * The list gives no sizes. No function is larger than this; a gap between modules may be.
	 */
	MAX_FUNCTION_SIZE = WM_KIB(256),
};

/* Strings are offsets into the text, which starts with one name for all padding. */
enum { PADDING_NAME };

struct symbol {
	uint64_t address;
	uint32_t name;
	uint32_t module; /* 0 for the kernel itself */
	char type;
};

struct wm_kallsyms {
	struct wm_out text; /* the names, each with its NUL */
	WM_VEC(struct symbol) symbols;
};

/* -1 if it is none. A table, since no branch predicts whether a digit is a letter. */
static int hex_digit(char c)
{
	/* clang-format off */
	static const uint8_t successors[256] = {
		['0'] = 1, 2, 3, 4, 5, 6, 7, 8, 9, 10,
		['a'] = 11, 12, 13, 14, 15, 16,
	};
	/* clang-format on */

	return successors[(uint8_t)c] - 1;
}

struct line {
	uint64_t address;
	char type;
	const char *name;
	const char *module; /* or NULL */
};

/* Takes apart "ADDRESS TYPE NAME\t[MODULE]" in place. */
static bool parse_line(char *text, size_t size, struct line *line)
{
	uint64_t address = 0;
	char *end = text + size;

	text = end - wm_without_bom((struct wm_bytes){ (uint8_t *)text, size }).size;

	char *at = text;

	for (int digit; (digit = hex_digit(*at)) >= 0; at++)
		address = address << 4 | (unsigned)digit;
	if (at == text || at - text > 16 || end - at < 4 || at[0] != ' ' || at[2] != ' ')
		return false;
	*line = (struct line){ address, at[1], at + 3 };
	if (end[-1] == ']' && (at = strpbrk(at + 3, "\t ")) && at[1] == '[') {
		*at = '\0';
		at[2 + strcspn(at + 2, "]")] = '\0';
		line->module = at + 2;
	}
	return line->name[0];
}

static bool is_padding(const char *name)
{
	return wm_starts_with(name, "__pfx_") || wm_starts_with(name, "__cfi_");
}

static uint32_t keep_text(struct wm_kallsyms *kallsyms, const char *text)
{
	size_t offset = kallsyms->text.size;

	wm_out_bytes(&kallsyms->text, text, strlen(text) + 1);
	return (uint32_t)offset;
}

static int add_symbol(struct wm_kallsyms *kallsyms, const struct line *line)
{
	struct symbol symbol = { line->address, .type = line->type };

	/* Half of the names are those of padding, and are never shown. */
	symbol.name = is_padding(line->name) ? PADDING_NAME : keep_text(kallsyms, line->name);
	if (line->module)
		symbol.module = keep_text(kallsyms, line->module);
	return wm_vec_push(&kallsyms->symbols, symbol) ? kallsyms->text.error : -ENOMEM;
}

static int by_address(const void *left, const void *right)
{
	const struct symbol *a = left, *b = right;

	return a->address != b->address ? WM_COMPARE(a->address, b->address)
					: WM_COMPARE(a->name, b->name);
}

/* The kernel's own symbols come sorted, and those of modules, which follow, lie to one side. */
static void sort_symbols(struct wm_kallsyms *kallsyms)
{
	struct symbol *all = kallsyms->symbols.items;
	size_t count = kallsyms->symbols.count, sorted = 1;

	while (sorted < count && all[sorted - 1].address <= all[sorted].address)
		sorted++;
	if (sorted >= count)
		return;
	uint64_t lowest = UINT64_MAX;

	for (size_t i = sorted; i < count; i++)
		lowest = WM_MIN(lowest, all[i].address);
	while (sorted && all[sorted - 1].address > lowest)
		sorted--;
	qsort(all + sorted, count - sorted, sizeof(*all), by_address);
}

static int read_symbols(struct wm_kallsyms *kallsyms, const char *path)
{
	WM_CLEANUP(wm_line_reader_close) struct wm_line_reader reader;
	int rc = wm_line_reader_open(&reader, path, MAX_FILE_SIZE);
	bool hidden = false;
	struct line line;
	size_t size;

	for (char *text; rc == 0 && (text = wm_line_reader_next(&reader, &size));) {
		if (!parse_line(text, size, &line))
			continue;
		hidden |= !line.address;
		rc = line.address ? add_symbol(kallsyms, &line) : 0;
	}
	if (rc < 0 || reader.error)
		return rc ?: reader.error;
	if (!kallsyms->symbols.count)
		return hidden ? -EPERM : -ENODATA;
	sort_symbols(kallsyms);
	return 0;
}

static int parse_symbols(struct wm_kallsyms *kallsyms, char *text)
{
	struct line line;

	for (char *end; (end = strchr(text, '\n')); text = end + 1) {
		char *stop = end - (end > text && end[-1] == '\r');

		*stop = '\0';
		if (parse_line(text, (size_t)(stop - text), &line) && line.address &&
		    add_symbol(kallsyms, &line) < 0)
			return -ENOMEM;
	}
	sort_symbols(kallsyms);
	return 0;
}

static struct wm_kallsyms *create(void)
{
	struct wm_kallsyms *kallsyms = calloc(1, sizeof(*kallsyms));

	if (kallsyms) {
		kallsyms->text = WM_OUT_MEMORY;
		keep_text(kallsyms, "__pfx_");
	}
	return kallsyms;
}

static int hand_over(struct wm_kallsyms *made, int rc, struct wm_kallsyms **kallsyms)
{
	if (rc < 0)
		wm_kallsyms_free(made);
	else
		*kallsyms = made;
	return rc;
}

int wm_kallsyms_load(const char *path, struct wm_kallsyms **kallsyms)
{
	struct wm_kallsyms *made = create();

	return made ? hand_over(made, read_symbols(made, path), kallsyms) : -ENOMEM;
}

int wm_kallsyms_parse(char *lines, struct wm_kallsyms **kallsyms)
{
	struct wm_kallsyms *made = create();

	return made ? hand_over(made, parse_symbols(made, lines), kallsyms) : -ENOMEM;
}

void wm_kallsyms_free(struct wm_kallsyms *kallsyms)
{
	if (!kallsyms)
		return;
	wm_out_free(&kallsyms->text);
	wm_vec_free(&kallsyms->symbols);
	free(kallsyms);
}

static bool ends_text(const char *name)
{
	return strcmp(name, "_etext") == 0 || strcmp(name, "_einittext") == 0;
}

/* Whether a name stands for a section's edge, or for the padding before a function. */
static bool is_marker(const char *name)
{
	static const char *const prefixes[] = { "$", ".L" };
	static const char *const suffixes[] = { "text_start", "text_end", "thunk_start",
						"thunk_end" };
	static const char *const names[] = { "_text", "_stext", "_sinittext", "__init_begin" };

	for (size_t i = 0; i < WM_COUNT(prefixes); i++)
		if (wm_starts_with(name, prefixes[i]))
			return true;
	for (size_t i = 0; i < WM_COUNT(suffixes); i++)
		if (name[0] == '_' && wm_ends_with(name, suffixes[i]))
			return true;
	for (size_t i = 0; i < WM_COUNT(names); i++)
		if (strcmp(name, names[i]) == 0)
			return true;
	return is_padding(name) || ends_text(name);
}

/* Among aliases the highest is the one that a person would look for. 0: not a function. */
static unsigned merit(const struct symbol *symbol, const char *name)
{
	if (!symbol->type || !strchr("TtWw", symbol->type) || is_marker(name))
		return 0;
	unsigned plainness = 8 - (unsigned)WM_MIN(strspn(name, "_"), (size_t)7);
	bool weak = symbol->type == 'W' || symbol->type == 'w';

	/* A system call's 32-bit entry is often an alias of the one that ran. */
	return !weak * 64 + !wm_starts_with(name, "__ia32_") * 32 + plainness * 2 +
	       (symbol->type == 'T');
}

/* Whether address, which lies before next, may still be in the function. */
static bool reaches(const struct wm_kallsyms *kallsyms, const struct symbol *symbol, size_t next,
		    uint64_t address)
{
	const char *text = kallsyms->text.data;
	uint64_t distance = address - symbol->address;

	if (next == kallsyms->symbols.count)
		return distance < 2 * PAGE;
	const struct symbol *after = &kallsyms->symbols.items[next];
	bool same_owner = symbol->module && after->module
				  ? strcmp(text + symbol->module, text + after->module) == 0
				  : symbol->module == after->module;

	return distance < (same_owner ? MAX_FUNCTION_SIZE : 2 * PAGE);
}

bool wm_kallsyms_find(const struct wm_kallsyms *kallsyms, uint64_t address,
		      struct wm_kernel_symbol *symbol)
{
	const struct symbol *all = kallsyms->symbols.items, *best = NULL;
	const char *text = kallsyms->text.data;
	size_t next = wm_vec_count_up_to(&kallsyms->symbols, address, address);
	unsigned best_merit = 1;

	/* A function that was interrupted at its start is looked up one byte early, as a caller. */
	if (next && next < kallsyms->symbols.count && all[next].address == address + 1 &&
	    is_padding(text + all[next - 1].name)) {
		address++;
		next = wm_vec_count_up_to(&kallsyms->symbols, address, address);
	}
	for (size_t i = next; i-- > 0 && all[i].address == all[next - 1].address;) {
		unsigned its_merit = merit(&all[i], text + all[i].name);

		if (its_merit >= best_merit) {
			best = &all[i];
			best_merit = its_merit;
		}
	}
	if (!best || !reaches(kallsyms, best, next, address))
		return false;
	*symbol = (struct wm_kernel_symbol){ .name = text + best->name,
					     .module = best->module ? text + best->module : NULL,
					     .address = best->address };
	return true;
}

uint64_t wm_kallsyms_address_of(const struct wm_kallsyms *kallsyms, const char *name)
{
	wm_vec_each(symbol, &kallsyms->symbols)
		if (!symbol->module && strcmp(kallsyms->text.data + symbol->name, name) == 0)
			return symbol->address;
	return 0;
}

uint64_t wm_kallsyms_peek(const char *path, const char *name)
{
	WM_CLEANUP(wm_line_reader_close) struct wm_line_reader reader;
	struct line line;
	size_t size;

	if (wm_line_reader_open(&reader, path, PEEK_SIZE) < 0)
		return 0;
	for (char *text; (text = wm_line_reader_next(&reader, &size));)
		if (parse_line(text, size, &line) && strcmp(line.name, name) == 0)
			return line.address;
	return 0;
}

static struct wm_build_id noted_in(const char *path)
{
	WM_AUTO_OUT struct wm_out notes = WM_OUT_MEMORY;

	if (wm_read_file(path, WM_MIB(1), &notes) < 0)
		return (struct wm_build_id){};

	struct wm_bytes id =
		wm_elf_noted_build_id(wm_cursor_over(notes.data, notes.size, false), 4);

	return wm_build_id_from(id.data, id.size);
}

struct wm_build_id wm_kernel_build_id(void)
{
	return noted_in("/sys/kernel/notes");
}

struct wm_build_id wm_module_build_id(const char *name)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "/sys/module/%s/notes/.note.gnu.build-id", name);
	return noted_in(path);
}
