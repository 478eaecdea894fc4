#include "object/dwarf/dwarf.h"

#include <dwarf.h>

#include "base/strings.h"
#include "object/demangle/demangle.h"
#include "object/dwarf/lines.h"
#include "object/dwarf/names.h"
#include "object/dwarf/split.h"
#include "object/dwarf/unit_index.h"
#include "object/locate/debug_file.h"

enum { MAX_KEPT = 64 << 20, COST_OF_UNPACKING = 8 };

enum { MAX_RANGES = 32 << 20, MAX_FUNCTION_DEPTH = 128 };

/* A unit, a function or an inlined call. */
struct scope {
	struct wm_die die;
	const char *name; /* these are for an inlined call, once it is entered */
	uint32_t call_file, call_line;
	bool is_part;        /* of its caller, and so no frame */
	uint32_t start_line; /* 0 until it is asked for; WM_NONE if there is none */
	uint32_t first_range,
		range_count; /* of its children; first_range is WM_NONE until indexed */
};

struct unit {
	struct wm_unit encoding;
	struct wm_lines lines;
	uint32_t scope;
	bool searched_everywhere;
	bool has_lines; /* until then they are empty, and say nothing */
};

struct wm_dwarf {
	struct wm_info info;
	struct wm_info shared; /* of dwz's file, if its elf is not NULL */
	struct wm_splits splits;
	const struct wm_symtab *symtab;

	struct wm_unit_index index;
	WM_TABLE(struct asked_unit {
		uint64_t key;      /* its offset in .debug_info */
		struct unit *unit; /* NULL if it cannot be read */
	}) units;

	WM_VEC(struct scope) scopes;
	struct wm_ranges scope_ranges;
	WM_TABLE(struct calling_scope {
		uint64_t key; /* the scope, and the kind in the lowest bit */
		struct wm_call_sites sites;
	}) call_sites;
	struct wm_die_names names;
	struct wm_arena paths;
};

static struct wm_range code_range(struct wm_elf *elf)
{
	struct wm_range code = { .start = UINT64_MAX };

	wm_vec_each(section, &elf->sections) {
		if (section->header.sh_flags & SHF_EXECINSTR) {
			code.start = WM_MIN(code.start, WM_MAX(section->header.sh_addr, 1));
			code.end =
				WM_MAX(code.end, section->header.sh_addr + section->header.sh_size);
		}
	}
	return code;
}

int wm_dwarf_expect(struct wm_dwarf *dwarf, wm_u64_vec *addresses)
{
	for (enum wm_debug_section section = 0; section < WM_DEBUG_SECTIONS; section++)
		wm_sparse_skim(wm_dwarf_part(&dwarf->info.view, section)->section);
	return wm_unit_index_expect(&dwarf->index, addresses);
}

static int open_shared_file(struct wm_dwarf *dwarf, const struct wm_search *search)
{
	struct wm_elf *file;
	int rc = wm_find_shared_debug_file(dwarf->info.view.elf, search, &file);

	if (rc < 0)
		return rc == -ENOENT ? 0 : rc;
	file->section_cache = search->section_cache;
	wm_elf_park(file);
	dwarf->shared.view.elf = file;
	dwarf->info.shared = &dwarf->shared;
	return 0;
}

/* Variables' locations, macros and the indices of names and types are large, and are never read. */
static bool names_code(const struct wm_elf_section_entry *section)
{
	static const char *const unread[] = { ".debug_loc",     ".debug_mac",   ".debug_pub",
					      ".debug_gnu_pub", ".debug_names", ".debug_types" };
	const char *name = section->name;

	for (size_t i = 0; i < WM_COUNT(unread); i++)
		if (wm_starts_with(name, unread[i]))
			return false;
	return wm_starts_with(name, ".debug_") || !strcmp(name, ".gnu_debugaltlink");
}

void wm_dwarf_keep(struct wm_elf *elf)
{
	uint64_t cost = 0;

	wm_vec_each(section, &elf->sections)
		if (names_code(section))
			cost += WM_MIN(section->header.sh_size, WM_MAX_SECTION_SIZE) *
				(section->header.sh_flags & SHF_COMPRESSED ? COST_OF_UNPACKING : 1);
	wm_vec_each(section, &elf->sections)
		if (cost <= MAX_KEPT && names_code(section))
			wm_elf_contents(elf, section);
}

int wm_dwarf_open(struct wm_elf *elf, const char *binary_path, const struct wm_symtab *symtab,
		  const struct wm_search *search, struct wm_dwarf **dwarf)
{
	*dwarf = NULL;
	if (!wm_elf_section(elf, ".debug_info"))
		return 0;

	struct wm_dwarf *opened = calloc(1, sizeof(*opened));

	if (!opened)
		return -ENOMEM;
	opened->symtab = symtab;
	opened->splits = (struct wm_splits){ .binary_path = binary_path, .search = search };
	opened->scope_ranges = (struct wm_ranges){ .code = code_range(elf), .budget = MAX_RANGES };
	opened->index = (struct wm_unit_index){ &opened->info, opened->scope_ranges };
	elf->section_cache = search->section_cache;
	opened->info.view.elf = elf;

	int rc = open_shared_file(opened, search) ?: wm_unit_index_read_aranges(&opened->index);

	if (rc == 0)
		*dwarf = opened;
	else
		wm_dwarf_close(opened);
	return rc;
}

void wm_dwarf_close(struct wm_dwarf *dwarf)
{
	if (!dwarf)
		return;
	wm_vec_each(entry, &dwarf->units) {
		if (entry->unit)
			wm_lines_free(&entry->unit->lines);
		free(entry->unit);
	}
	wm_table_free(&dwarf->units);
	wm_unit_index_free(&dwarf->index);
	wm_vec_free(&dwarf->scopes);
	wm_vec_free(&dwarf->scope_ranges.all);
	wm_table_free(&dwarf->call_sites);
	wm_die_names_free(&dwarf->names);
	wm_arena_free(&dwarf->paths);
	wm_splits_free(&dwarf->splits);
	wm_info_close(&dwarf->info);
	wm_info_close(&dwarf->shared);
	wm_elf_close(dwarf->shared.view.elf);
	free(dwarf);
}

/* A search below one DIE for those of one tag that have code. */
struct walk {
	struct wm_dwarf *dwarf;
	const struct wm_unit *unit;
	int tag;
	bool everywhere; /* also inside types and functions, which is several times slower */
};

static int add_scope(struct walk *walk, const struct wm_die *die)
{
	struct wm_dwarf *dwarf = walk->dwarf;
	wm_range_vec *ranges = &dwarf->scope_ranges.all;
	size_t first = ranges->count;

	if (!wm_vec_reserve(&dwarf->scopes, dwarf->scopes.count + 1))
		return -ENOMEM;

	int rc = wm_ranges_add_die(&dwarf->scope_ranges, walk->unit, die,
				   (uint32_t)dwarf->scopes.count);

	if (ranges->count == first)
		return rc;
	dwarf->scopes.items[dwarf->scopes.count++] = (struct scope){ *die, .first_range = WM_NONE };
	if (rc < 0 || walk->tag != DW_TAG_subprogram || walk->everywhere)
		return rc;

	const struct wm_symbol *symbol = wm_symtab_find(dwarf->symtab, ranges->items[first].start);

	return symbol ? wm_die_names_note_copy(&dwarf->names, die, symbol->name) : 0;
}

static bool may_hold_sought(const struct walk *walk, const struct wm_die_walk *at)
{
	switch (at->die.abbrev->tag) {
	case DW_TAG_subprogram:
		/* The search for each function's inlined calls passes over all that it holds. */
		return walk->everywhere && at->depth < MAX_FUNCTION_DEPTH;
	case DW_TAG_namespace:
	case DW_TAG_module:
	case DW_TAG_lexical_block:
	case DW_TAG_try_block:
	case DW_TAG_catch_block:
		return true;
	default:
		return walk->everywhere;
	}
}

static int add_scopes(struct walk *walk, struct wm_die parent)
{
	struct wm_die_walk below = { parent };

	for (bool descend = true; wm_die_walk_next(&below, descend);) {
		if (below.die.abbrev->tag == walk->tag && add_scope(walk, &below.die) < 0)
			return -ENOMEM;
		descend = may_hold_sought(walk, &below);
	}
	return 0;
}

static int index_children(struct wm_dwarf *dwarf, struct unit *unit, uint32_t parent)
{
	wm_range_vec *ranges = &dwarf->scope_ranges.all;
	size_t first = ranges->count;
	struct walk walk = {
		.dwarf = dwarf,
		.unit = &unit->encoding,
		.tag = parent == unit->scope ? DW_TAG_subprogram : DW_TAG_inlined_subroutine,
		.everywhere = parent == unit->scope && unit->searched_everywhere,
	};
	int rc = add_scopes(&walk, dwarf->scopes.items[parent].die);
	struct scope *scope = &dwarf->scopes.items[parent];

	scope->first_range = (uint32_t)first;
	scope->range_count = (uint32_t)(ranges->count - first);
	if (scope->range_count)
		wm_ranges_sort(ranges->items + first, scope->range_count);
	return rc;
}

/* *child is WM_NONE if no child of parent holds address. */
static int find_child(struct wm_dwarf *dwarf, struct unit *unit, uint32_t parent, uint64_t address,
		      uint32_t *child)
{
	*child = WM_NONE;
	if (dwarf->scopes.items[parent].first_range == WM_NONE &&
	    index_children(dwarf, unit, parent) < 0)
		return -ENOMEM;

	const struct scope *scope = &dwarf->scopes.items[parent];

	if (scope->range_count)
		*child = wm_ranges_find(dwarf->scope_ranges.all.items + scope->first_range,
					scope->range_count, address);
	return 0;
}

/* Most functions stand in the unit or its namespaces; those of local classes lie deeper. */
static int find_function(struct wm_dwarf *dwarf, struct unit *unit, uint64_t address,
			 uint32_t *function)
{
	int rc = find_child(dwarf, unit, unit->scope, address, function);

	if (rc < 0 || *function != WM_NONE || unit->searched_everywhere)
		return rc;
	unit->searched_everywhere = true;
	dwarf->scopes.items[unit->scope].first_range = WM_NONE;
	return find_child(dwarf, unit, unit->scope, address, function);
}

static int load_unit(struct wm_dwarf *dwarf, struct asked_unit *entry)
{
	WM_AUTO_FREE struct unit *unit = calloc(1, sizeof(*unit));

	if (!unit)
		return -ENOMEM;

	struct wm_cu *cu = wm_unit_index_load(&dwarf->index, entry->key);

	if (!cu)
		return 0;
	unit->encoding = wm_unit_of(cu);
	unit->encoding.directory = wm_die_string(&cu->root, DW_AT_comp_dir);
	unit->scope = (uint32_t)dwarf->scopes.count;
	if (wm_splits_resolve(&dwarf->splits, &unit->encoding) < 0 ||
	    !wm_vec_push(&dwarf->scopes,
			 (struct scope){ unit->encoding.cu->root, .first_range = WM_NONE }))
		return -ENOMEM;
	entry->unit = wm_take(unit);
	return 0;
}

static int find_unit(struct wm_dwarf *dwarf, uint64_t address, struct unit **unit)
{
	uint64_t offset;
	size_t known = dwarf->units.count;
	int rc = wm_unit_index_find(&dwarf->index, address, &offset);

	*unit = NULL;
	if (rc <= 0)
		return rc;

	struct asked_unit *entry = wm_table_put(&dwarf->units, &offset);

	if (!entry)
		return -ENOMEM;
	rc = dwarf->units.count > known ? load_unit(dwarf, entry) : 0;
	*unit = entry->unit;
	return rc;
}

static int read_lines(struct wm_dwarf *dwarf, struct unit *unit)
{
	if (unit->has_lines)
		return 0;
	unit->has_lines = true;
	return wm_lines_read(&unit->lines, &unit->encoding, dwarf->scope_ranges.code);
}

/* An attribute of what an inlined copy stands for, or of its declaration; or 0. */
static uint64_t declared(struct wm_die copy, unsigned name)
{
	enum { MAX_HOPS = 4 };
	uint64_t value = 0;

	for (int hop = 0; hop < MAX_HOPS && !value && wm_die_step_to_declaration(&copy); hop++)
		value = wm_die_number(&copy, name, 0);
	return value;
}

static bool is_declared_at(const struct wm_die *die, const struct wm_die *call)
{
	uint64_t column = wm_die_number(call, DW_AT_call_column, 0);

	return column && column == declared(*die, DW_AT_decl_column) &&
	       wm_die_number(call, DW_AT_call_line, 0) == declared(*die, DW_AT_decl_line);
}

/*
 * GCC splits a function, and may inline the part into the head again. That call is at the very
 * place where the function is declared. So is a recursive one that a macro wrote, but then all of
 * the function is, its parameters too. "this" has no place, and so tells nothing.
 */
static bool is_at_own_name(const struct wm_die *call)
{
	if (!is_declared_at(call, call))
		return false;
	for (struct wm_die_walk child = { *call };
	     wm_die_next_child(&child) && child.die.abbrev->tag == DW_TAG_formal_parameter;)
		if (declared(child.die, DW_AT_decl_line))
			return !is_declared_at(&child.die, call);
	return false;
}

static int read_call(struct wm_dwarf *dwarf, struct scope *call, const char *caller)
{
	if (call->name)
		return 0;
	call->call_file = (uint32_t)wm_die_number(&call->die, DW_AT_call_file, WM_NONE);
	call->call_line = (uint32_t)wm_die_number(&call->die, DW_AT_call_line, 0);

	int rc = wm_die_names_get(&dwarf->names, &call->die, &call->name);

	call->is_part =
		call->name && wm_same_function(call->name, caller) && is_at_own_name(&call->die);
	return rc;
}

static uint32_t start_line_of(struct scope *scope)
{
	if (!scope->start_line)
		scope->start_line = (uint32_t)(wm_die_number(&scope->die, DW_AT_decl_line, 0)
						       ?: declared(scope->die, DW_AT_decl_line) ?: WM_NONE);
	return scope->start_line == WM_NONE ? 0 : scope->start_line;
}

static int describe_in(struct wm_dwarf *dwarf, struct unit *unit, uint64_t address, bool with_lines,
		       struct wm_place *place)
{
	struct wm_source_frame *frame = &place->frames[0];
	uint32_t scope;

	if (with_lines && read_lines(dwarf, unit) < 0)
		return -ENOMEM;
	if (find_function(dwarf, unit, address, &scope) < 0)
		return -ENOMEM;
	if (scope != WM_NONE && with_lines)
		frame->start_line = start_line_of(&dwarf->scopes.items[scope]);
	if (scope != WM_NONE && find_child(dwarf, unit, scope, address, &scope) < 0)
		return -ENOMEM;
	for (unsigned level = 1; scope != WM_NONE; level++) {
		struct scope *call = &dwarf->scopes.items[scope];

		if (read_call(dwarf, call, frame->function) < 0 ||
		    wm_lines_in_file(&unit->lines, call->call_file, call->call_line, &dwarf->paths,
				     frame) < 0)
			return -ENOMEM;
		/* A chain that cannot go on ends at the line of the call, which is still true. */
		if (!call->name || level == WM_MAX_INLINES)
			return 0;
		if (!call->is_part) {
			frame = &place->frames[place->depth++];
			*frame = (struct wm_source_frame){
				.function = call->name,
				.start_line = with_lines ? start_line_of(call) : 0
			};
		}
		if (find_child(dwarf, unit, scope, address, &scope) < 0)
			return -ENOMEM;
	}
	return wm_lines_at_address(&unit->lines, address, &dwarf->paths, frame);
}

/* Those that read DIEs note a lack of memory in the file that they were reading. */
static bool lacked_memory(const struct wm_dwarf *dwarf, const struct unit *unit)
{
	const struct wm_elf *shared = dwarf->shared.view.elf;

	return unit->encoding.cu->info->view.elf->out_of_memory ||
	       (shared && shared->out_of_memory);
}

int wm_dwarf_describe(struct wm_dwarf *dwarf, uint64_t address, bool with_lines,
		      struct wm_place *place)
{
	struct unit *unit;
	int rc = find_unit(dwarf, address, &unit);

	if (rc < 0 || !unit)
		return rc;
	rc = describe_in(dwarf, unit, address, with_lines, place);
	return lacked_memory(dwarf, unit) ? -ENOMEM : rc;
}

static int find_unit_and_function(struct wm_dwarf *dwarf, uint64_t address, struct unit **unit,
				  uint32_t *function)
{
	int rc = find_unit(dwarf, address, unit);

	*function = WM_NONE;
	return rc < 0 || !*unit ? rc : find_function(dwarf, *unit, address, function);
}

int wm_dwarf_function_name(struct wm_dwarf *dwarf, uint64_t address, const char **name)
{
	struct unit *unit;
	uint32_t function;
	int rc = find_unit_and_function(dwarf, address, &unit, &function);

	*name = NULL;
	if (rc < 0 || function == WM_NONE)
		return rc;
	return wm_die_names_of_function(&dwarf->names, &dwarf->scopes.items[function].die, name);
}

int wm_dwarf_call_sites(struct wm_dwarf *dwarf, uint64_t address, enum wm_site_kind kind,
			struct wm_call_sites *sites)
{
	struct unit *unit;
	uint32_t function;
	size_t known = dwarf->call_sites.count;
	int rc = find_unit_and_function(dwarf, address, &unit, &function);

	*sites = (struct wm_call_sites){};
	if (rc < 0 || function == WM_NONE)
		return rc;

	uint64_t key = (uint64_t)function << 1 | kind;
	struct calling_scope *scope = wm_table_put(&dwarf->call_sites, &key);

	if (!scope)
		return -ENOMEM;
	if (dwarf->call_sites.count > known)
		rc = wm_call_sites_read(&unit->encoding, &dwarf->scopes.items[function].die, kind,
					&dwarf->names, &dwarf->paths, &scope->sites);
	*sites = scope->sites;
	return rc;
}
