#include "record/probes/misses.h"

#include <elfutils/libdw.h>
#include <stdio.h>

#include "base/text/suggest.h"
#include "record/probes/usdt.h"

#define SEE_PROBES "`waymark probes` lists what there is"

static const char *last_word(const char *name)
{
	const char *word = name;

	for (const char *at = name; *at && *at != '<' && *at != '('; at++)
		if (*at == ':' || *at == '.')
			word = at + 1;
	return word;
}

struct inline_search {
	const char *word;
	bool is_found;
	Dwarf_Addr instance; /* an address in one of its callers, or 0 */
};

static int take_instance(Dwarf_Die *call, void *context)
{
	struct inline_search *search = context;
	Dwarf_Addr base, end;

	return dwarf_ranges(call, 0, &base, &search->instance, &end) > 0 ? DWARF_CB_ABORT
									 : DWARF_CB_OK;
}

static int try_function(Dwarf_Die *function, void *context)
{
	struct inline_search *search = context;

	if (strcmp(dwarf_diename(function) ?: "", search->word) != 0 ||
	    !dwarf_func_inline(function))
		return DWARF_CB_OK;
	search->is_found = true;
	dwarf_func_inline_instances(function, take_instance, search);
	return DWARF_CB_ABORT;
}

static struct inline_search find_inlined(struct wm_code_file *file, const char *name)
{
	struct wm_elf *elf = wm_elf_section(file->debug, ".debug_info") ? file->debug : file->elf;
	Dwarf *dwarf = elf->fd >= 0 ? dwarf_begin(elf->fd, DWARF_C_READ) : NULL;
	struct inline_search search = { last_word(name) };
	Dwarf_CU *unit = NULL;
	Dwarf_Die root;

	while (dwarf && !search.is_found &&
	       dwarf_get_units(dwarf, unit, &unit, NULL, NULL, &root, NULL) == 0)
		dwarf_getfuncs(&root, try_function, &search, 0);
	dwarf_end(dwarf);
	return search;
}

static int fail_for_inlined(struct wm_code_file *file, const char *name, uint64_t instance,
			    struct wm_error *err)
{
	const struct wm_symbol *caller = wm_symtab_find(&file->bounds.symtab, instance);
	WM_AUTO_OUT struct wm_out scratch = WM_OUT_MEMORY;

	return wm_fail(
		err, ENOENT,
		"'%s' is only ever inlined in %s, so it has no calls; probe a caller%s%s", name,
		wm_code_file_name(file), caller ? ", such as " : "",
		caller ? wm_function_name(&(struct wm_function_symbol){ .symbol = caller->name },
					  &scratch)
		       : "");
}

struct guess {
	const char *typed;
	char best[WM_LONGEST_PROBE_NAME];
	size_t distance; /* 0 if it differs only in its scope, or in having no parameters */
};

static void consider(struct guess *guess, const char *name)
{
	const char *word = last_word(guess->typed), *its_word = last_word(name);
	struct wm_suggestion whole = { guess->typed }, part = { word };
	size_t length = strcspn(word, "(<");

	if (length && strcspn(its_word, "<") == length && strncmp(word, its_word, length) == 0) {
		whole = (struct wm_suggestion){ .best = name };
	} else if (strlen(its_word) + strlen(word) / 3 + 1 >= strlen(word)) {
		wm_suggest(&whole, name);
		if (!whole.best && its_word != name)
			wm_suggest(&part, its_word);
		if (part.best)
			whole = (struct wm_suggestion){ .best = name,
							.distance = part.distance + 1 };
	}
	if (whole.best && (!guess->best[0] || whole.distance < guess->distance)) {
		wm_copy_text(guess->best, sizeof(guess->best), name);
		guess->distance = whole.distance;
	}
}

int wm_fail_for_function(const wm_code_files *files, bool is_named, const char *name,
			 struct wm_error *err)
{
	WM_AUTO_OUT struct wm_out scratch = WM_OUT_MEMORY;
	struct guess guess = { name };

	if (!files->count)
		return wm_fail(
			err, ENOENT,
			"there is no program to look in yet; name its file, as in ./server:%s",
			name);

	struct wm_code_file *first = files->items[0];
	struct inline_search inlined = find_inlined(first, name);

	wm_vec_each(file, files)
		wm_vec_each(function, &(*file)->functions)
			consider(&guess, wm_function_name(function, &scratch));
	/* The compiler has split it, and inlined its head. */
	if (strcmp(guess.best, name) == 0 ||
	    (inlined.is_found && (!guess.best[0] || guess.distance)))
		return fail_for_inlined(first, name, inlined.instance, err);
	if (guess.best[0])
		return wm_fail(err, ENOENT, "%s has no such function; did you mean '%s'?",
			       is_named ? first->elf->path : "the target", guess.best);
	if (is_named)
		return wm_fail(
			err, ENOENT,
			"%s has no such function: it may be inlined, stripped, or in a library",
			first->elf->path);
	return wm_fail(err, ENOENT,
		       "neither %s nor its libraries have such a function: it may be inlined or "
		       "stripped. For code that is loaded or started later, write FILE:FUNCTION. "
		       "Functions of Python, Java and JavaScript cannot be probed",
		       wm_code_file_name(first));
}

int wm_fail_for_usdt(const wm_code_files *files, const struct wm_point *point, struct wm_error *err)
{
	WM_AUTO_VEC wm_usdt_vec sites = {};
	struct wm_suggestion suggestion = { point->name };

	wm_vec_each(file, files)
		if (wm_usdt_list((*file)->elf, &sites) < 0)
			return -ENOMEM;
	wm_vec_each(site, &sites)
		wm_suggest(&suggestion, site->name);
	wm_vec_each(site, &sites)
		if (site->name == suggestion.best)
			return wm_fail(err, ENOENT,
				       "there is no usdt:%s:%s; did you mean usdt:%s:%s?",
				       point->provider, point->name, site->provider, site->name);
	return wm_fail(err, ENOENT, "there is no usdt:%s:%s%s; " SEE_PROBES, point->provider,
		       point->name, sites.count ? "" : ", nor any other USDT probe");
}

int wm_find_functions(struct wm_code_file *file, const char *name, wm_function_refs *found,
		      struct wm_error *err)
{
	int rc = wm_code_file_find(file, name, found);

	wm_vec_each(function, found)
		if (rc == 0 && (*function)->is_chooser)
			rc = wm_fail(
				err, EINVAL,
				"the symbol only chooses among versions for different CPUs; name "
				"the one that a report shows");
	return rc;
}
