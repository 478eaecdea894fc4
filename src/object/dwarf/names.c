#include "object/dwarf/names.h"

#include <dwarf.h>

#include "base/strings.h"
#include "object/demangle/demangle.h"

enum { MAX_REFERENCES = 8, MAX_SCOPES = 64, MAX_NAME = 64 << 10 };

struct wm_die_name {
	const void *key;
	const char *name;
	const char *symbol; /* of a copy that was not inlined */
};

struct wm_die_family {
	const void *key;
	size_t first, count; /* in children */
};

/* What a function's or type's chain of references says, from definition back to declaration. */
struct declaration {
	struct wm_die die;
	const char *name;
	const char *linkage_name;
	bool has_gap; /* a name or a link cannot be read, as when dwz's file is missing */
};

/* In C a linkage name is an assembler label, such as glibc's __GI_read. */
static bool is_mangled(const char *name)
{
	return name && name[0] == '_' && (name[1] == 'Z' || name[1] == 'R' || name[1] == 'D');
}

static struct declaration find_declaration(const struct wm_die *start)
{
	struct declaration found = { .die = *start };
	const struct wm_die *die = &found.die;

	for (int i = 0; i < MAX_REFERENCES; i++) {
		found.linkage_name = wm_die_string(die, DW_AT_linkage_name)
					     ?: wm_die_string(die, DW_AT_MIPS_linkage_name);
		if (is_mangled(found.linkage_name))
			return found;
		found.name = found.name ?: wm_die_string(die, DW_AT_name);
		found.has_gap |= !found.name && wm_die_has(die, DW_AT_name);
		if (!wm_die_step_to_declaration(&found.die))
			break;
	}
	found.has_gap |=
		wm_die_has(die, DW_AT_abstract_origin) || wm_die_has(die, DW_AT_specification);
	found.linkage_name = NULL;
	return found;
}

static const struct wm_die_family *family_of(struct wm_die_names *names, const struct wm_die *scope)
{
	const void *key = scope->values;
	struct wm_die_family *family = wm_table_get(&names->families, &key);
	size_t first = names->children.count;

	if (family)
		return family;
	for (struct wm_die_walk child = { *scope }; wm_die_next_child(&child);)
		if (!wm_vec_push(&names->children, child.die))
			return NULL;
	family = wm_table_put(&names->families, &key);
	if (family)
		*family = (struct wm_die_family){ key, first, names->children.count - first };
	return family;
}

/* A DIE does not know its parent, so descend to it from the root of its unit. */
static int find_parent(struct wm_die_names *names, const struct wm_die *die, struct wm_die *parent)
{
	*parent = die->cu->root;
	for (int depth = 0; depth < MAX_SCOPES; depth++) {
		const struct wm_die_family *family = family_of(names, parent);

		if (!family)
			return -ENOMEM;
		if (!family->count)
			break;

		struct {
			const struct wm_die *items;
			size_t count;
		} children = { names->children.items + family->first, family->count };
		size_t before = wm_vec_count_up_to(&children, values, die->values);

		if (!before)
			break;
		if (children.items[before - 1].values == die->values)
			return 0;
		*parent = children.items[before - 1];
	}
	return -ENOENT;
}

static bool is_closure(const struct wm_die *type)
{
	for (struct wm_die_walk member = { *type }; wm_die_next_child(&member);) {
		const char *name = wm_die_string(&member.die, DW_AT_name) ?: "";

		if (wm_starts_with(name, "operator()") || wm_starts_with(name, "~<lambda>"))
			return true;
	}
	return false;
}

/* The number by which a mangled name tells lambdas apart is not in DWARF; the line may be. */
static void write_nameless(const struct wm_die *scope, struct wm_out *out)
{
	uint64_t line = wm_die_number(scope, DW_AT_decl_line, 0);

	if (scope->abbrev->tag == DW_TAG_namespace)
		wm_out_text(out, "(anonymous namespace)");
	else if (!is_closure(scope))
		wm_out_text(out, "{unnamed type}");
	else if (line)
		wm_out_printf(out, "{lambda at line %u}", (unsigned)line);
	else
		wm_out_text(out, "{lambda}");
}

static bool is_named_scope(const struct wm_die *die)
{
	int tag = die->abbrev->tag;

	return tag == DW_TAG_namespace || tag == DW_TAG_class_type ||
	       tag == DW_TAG_structure_type || tag == DW_TAG_union_type ||
	       tag == DW_TAG_enumeration_type || tag == DW_TAG_subprogram || tag == DW_TAG_module;
}

static const char *symbol_of_copy(struct wm_die_names *names, const struct declaration *declaration)
{
	const void *key = declaration->die.values;
	const struct wm_die_name *entry = wm_table_get(&names->known, &key);

	return entry ? entry->symbol : NULL;
}

/* -ENODATA if a part of the name is not known. */
static int write_qualified(struct wm_die_names *names, const struct wm_die *die, int depth,
			   struct wm_out *out)
{
	struct declaration declaration = find_declaration(die);
	const char *symbol = declaration.linkage_name ?: symbol_of_copy(names, &declaration);
	struct wm_die scope = declaration.die, parent;
	int rc = 0;

	if (symbol) {
		wm_demangle(symbol, WM_NAME_SHORT, out);
		return 0;
	}
	if (declaration.has_gap)
		return -ENODATA;
	while (depth++ < MAX_SCOPES && (rc = find_parent(names, &scope, &parent)) == 0) {
		if (is_named_scope(&parent)) {
			rc = write_qualified(names, &parent, depth, out);
			wm_out_text(out, "::");
			break;
		}
		scope = parent;
	}
	if (declaration.name)
		wm_out_bytes(out, declaration.name, strnlen(declaration.name, MAX_NAME));
	else
		write_nameless(&declaration.die, out);
	return rc == -ENOENT ? 0 : rc;
}

static bool has_flat_names(const struct wm_die *die)
{
	uint64_t language = die->cu->language;

	return language == DW_LANG_C89 || language == DW_LANG_C || language == DW_LANG_C99 ||
	       language == DW_LANG_C11 || language == DW_LANG_Go;
}

static int make_name(struct wm_die_names *names, const struct wm_die *function, const char **name)
{
	struct declaration declaration = find_declaration(function);
	const char *symbol = symbol_of_copy(names, &declaration);

	*name = declaration.linkage_name ?: declaration.name;
	if (declaration.linkage_name || !declaration.name || has_flat_names(&declaration.die))
		return 0;
	if (symbol) {
		/* Without the suffix of a clone, which the inlined copy is not. */
		*name = wm_arena_copy(&names->arena, symbol, strcspn(symbol, "."));
		return *name ? 0 : -ENOMEM;
	}

	WM_AUTO_OUT struct wm_out out = WM_OUT_MEMORY;
	int rc = write_qualified(names, function, 0, &out) ?: out.error;

	*name = rc < 0 ? NULL : wm_arena_copy(&names->arena, out.data, out.size);
	return *name || rc == -ENODATA ? 0 : -ENOMEM;
}

int wm_die_names_of_function(struct wm_die_names *names, const struct wm_die *function,
			     const char **name)
{
	const void *key = function->values;
	struct wm_die_name *entry = wm_table_put(&names->known, &key);

	if (!entry || (!entry->name && make_name(names, function, &entry->name) < 0))
		return -ENOMEM;
	*name = entry->name;
	return 0;
}

int wm_die_names_get(struct wm_die_names *names, const struct wm_die *call, const char **name)
{
	struct wm_die function;

	*name = NULL;
	return wm_die_follow(call, DW_AT_abstract_origin, &function)
		       ? wm_die_names_of_function(names, &function, name)
		       : 0;
}

/* Folding of identical code can leave a function with another's symbol. */
static bool could_be_symbol_of(const char *symbol, const char *name)
{
	if (wm_starts_with(name, "operator"))
		return is_mangled(symbol);
	name += name[0] == '~';
	return memmem(symbol, strlen(symbol), name, strcspn(name, "<"));
}

static bool has_linkage_name(struct wm_die die)
{
	for (int i = 0; !wm_die_has(&die, DW_AT_linkage_name); i++)
		if (i == MAX_REFERENCES || !wm_die_step_to_declaration(&die))
			return false;
	return true;
}

int wm_die_names_note_copy(struct wm_die_names *names, const struct wm_die *function,
			   const char *symbol)
{
	/* This is asked of all of a unit's functions, and spares reading most of their names. */
	if (is_mangled(symbol) && has_linkage_name(*function))
		return 0;

	struct declaration declaration = find_declaration(function);
	const void *key = declaration.die.values;

	if (declaration.linkage_name || !declaration.name ||
	    !could_be_symbol_of(symbol, declaration.name))
		return 0;

	struct wm_die_name *entry = wm_table_put(&names->known, &key);

	if (!entry)
		return -ENOMEM;
	entry->symbol = symbol;
	return 0;
}

void wm_die_names_free(struct wm_die_names *names)
{
	wm_table_free(&names->known);
	wm_table_free(&names->families);
	wm_vec_free(&names->children);
	wm_arena_free(&names->arena);
}
