#include "object/elf/icf.h"

#include "object/demangle/demangle.h"

enum { MAX_SHOWN = 3, MAX_CHOICES = 1 << 14 };

static bool mentions(struct wm_bytes comment, const char *word)
{
	return comment.size && memmem(comment.data, comment.size, word, strlen(word));
}

/* GNU ld cannot. */
static bool linker_can_merge(struct wm_elf *elf)
{
	struct wm_bytes comment = wm_elf_named(elf, ".comment");

	return wm_elf_section(elf, ".note.gnu.gold-version") || mentions(comment, "LLD") ||
	       mentions(comment, "mold");
}

/* In C, the second names that libraries give their functions are weak or reserved. */
static bool may_be_function_of_its_own(const struct wm_symbol *symbol)
{
	bool is_mangled = wm_starts_with(symbol->name, "_Z") || wm_starts_with(symbol->name, "_R");

	return symbol->sized && !strchr(symbol->name, '@') &&
	       !strstr(symbol->name, ".localalias") &&
	       (is_mangled || !(symbol->weak || wm_starts_with(symbol->name, "__")));
}

/* A compiler merges only private functions away, since others' addresses may be compared. */
static bool compiler_may_merge(const struct wm_symbol *symbol)
{
	return symbol->is_static && may_be_function_of_its_own(symbol);
}

void wm_icf_init(struct wm_icf *merged, const struct wm_symtab *symtab, struct wm_elf *elf,
		 struct wm_elf *debug)
{
	merged->by_linker =
		symtab->aliases.count && (linker_can_merge(elf) || linker_can_merge(debug));
	if (merged->by_linker)
		merged->symtab = symtab;
	wm_vec_each(alias, &symtab->aliases)
		if (compiler_may_merge(alias))
			merged->symtab = symtab;
}

void wm_icf_free(struct wm_icf *merged)
{
	wm_table_free(&merged->groups);
	wm_vec_free(&merged->names);
	wm_strings_free(&merged->strings);
}

static int spell(struct wm_icf *merged, const char *symbol, struct wm_icf_name *name)
{
	WM_AUTO_OUT struct wm_out text = WM_OUT_MEMORY;

	name->symbol = symbol;
	wm_demangle(symbol, WM_NAME_FULL, &text);
	name->full = wm_strings_intern(&merged->strings, wm_out_string(&text));
	text.size = 0;
	wm_demangle(symbol, WM_NAME_SHORT, &text);
	name->brief = wm_strings_intern(&merged->strings, wm_out_string(&text));
	return text.error || !name->full || !name->brief ? -ENOMEM : 0;
}

static int add_name(struct wm_icf *merged, const struct wm_symbol *symbol)
{
	struct wm_icf_name name;

	if (!may_be_function_of_its_own(symbol))
		return 0;
	return spell(merged, symbol->name, &name) == 0 && wm_vec_push(&merged->names, name)
		       ? 0
		       : -ENOMEM;
}

static int by_full_name(const void *left, const void *right)
{
	const struct wm_icf_name *a = left, *b = right;

	return strcmp(a->full, b->full) ?: strcmp(a->symbol, b->symbol);
}

/* A constructor has several symbols, which read alike. */
static void drop_repeats(struct wm_icf *merged, struct wm_icf_group *group)
{
	size_t count = merged->names.count - group->first;

	if (count < 2)
		return;

	struct wm_icf_name *names = merged->names.items + group->first;

	qsort(names, count, sizeof(*names), by_full_name);
	for (size_t i = 0; i < count; i++)
		if (!i || names[i].full != names[group->count - 1].full)
			names[group->count++] = names[i];
}

static int make_label(struct wm_icf *merged, struct wm_icf_group *group)
{
	WM_AUTO_OUT struct wm_out text = WM_OUT_MEMORY;
	const struct wm_icf_name *names = merged->names.items + group->first;

	for (uint32_t i = 1; i < group->count; i++)
		group->differ |= names[i].brief != names[0].brief;
	for (uint32_t i = 0; i < group->count && i < MAX_SHOWN; i++) {
		wm_out_text(&text, i ? WM_NAME_OR : "");
		wm_out_text(&text, names[i].symbol);
	}
	if (group->count > MAX_SHOWN && group->differ)
		wm_out_printf(&text, WM_NAME_OR "%u more", group->count - MAX_SHOWN);
	group->label = wm_strings_intern(&merged->strings, wm_out_string(&text));
	return text.error || !group->label ? -ENOMEM : 0;
}

/* The aliases at the group's address are those before end. */
static int gather(struct wm_icf *merged, size_t end, struct wm_icf_group *group)
{
	const struct wm_symbol *aliases = merged->symtab->aliases.items;
	const struct wm_symbol *kept = wm_symtab_find(merged->symtab, group->key);
	bool is_merged = merged->by_linker;
	int rc = 0;

	group->first = (uint32_t)merged->names.count;
	if (kept && kept->start == group->key)
		rc = add_name(merged, kept);
	for (; rc == 0 && end > 0 && aliases[end - 1].start == group->key; end--) {
		rc = add_name(merged, &aliases[end - 1]);
		is_merged |= compiler_may_merge(&aliases[end - 1]);
	}
	if (rc == 0)
		drop_repeats(merged, group);
	if (group->count < 2 || !is_merged)
		group->count = 0;
	merged->names.count = group->first + group->count;
	return rc < 0 || !group->count ? rc : make_label(merged, group);
}

int wm_icf_at(struct wm_icf *merged, uint64_t start, struct wm_icf_group *group)
{
	size_t end =
		merged->symtab ? wm_vec_count_up_to(&merged->symtab->aliases, start, start) : 0;
	size_t known = merged->groups.count;

	*group = (struct wm_icf_group){};
	if (!end || merged->symtab->aliases.items[end - 1].start != start)
		return 0;

	struct wm_icf_group *entry = wm_table_put(&merged->groups, &start);

	if (!entry || (merged->groups.count > known && gather(merged, end, entry) < 0))
		return -ENOMEM;
	*group = *entry;
	return 0;
}

int wm_icf_choose(struct wm_icf *merged, struct wm_icf_group group, const char *name)
{
	struct wm_icf_name sought;
	int choice = 0, alike = 0;

	if (!group.count || !name)
		return 0;
	if (spell(merged, name, &sought) < 0)
		return -ENOMEM;
	for (int i = 0; i < (int)WM_MIN(group.count, (uint32_t)MAX_CHOICES); i++) {
		const struct wm_icf_name *each = &merged->names.items[group.first + (uint32_t)i];

		if (each->full == sought.full)
			return i + 1;
		/* DWARF has no parameters for a function that is private to its file. */
		if (each->brief == sought.brief) {
			choice = i + 1;
			alike++;
		}
	}
	return alike == 1 ? choice : 0;
}
