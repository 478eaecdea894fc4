#include "analysis/probes/listing.h"

#include <fnmatch.h>

#include "record/probes/usdt.h"

/* How far from a probe, by name, its other half is looked for. */
enum { NEIGHBOURS = 256 };

void wm_probe_listing_free(struct wm_probe_listing *listing)
{
	wm_vec_free(&listing->usdt);
	wm_vec_free(&listing->functions);
	wm_arena_free(&listing->arena);
}

static bool matches(const char *pattern, const char *name)
{
	return !pattern || strcasestr(name, pattern) || fnmatch(pattern, name, FNM_CASEFOLD) == 0;
}

static int by_usdt_name(const void *first, const void *second)
{
	const struct wm_usdt *a = first, *b = second;

	return strcmp(a->provider, b->provider) ?: strcmp(a->name, b->name);
}

static int suggest_option(struct wm_probe_listing *listing, const wm_usdt_vec *sites, size_t index)
{
	struct wm_listed_usdt *begin = wm_vec_last(&listing->usdt);

	for (size_t i = index - WM_MIN(index, (size_t)NEIGHBOURS);
	     i < WM_MIN(sites->count, index + NEIGHBOURS); i++) {
		const struct wm_usdt *end = &sites->items[i];
		int length = (int)wm_usdt_pairing(begin->name, end->name) - 1;

		if (length < 0 || strcmp(begin->provider, end->provider) != 0)
			continue;
		while (length && begin->name[length - 1] == '_')
			length--;
		begin->option =
			wm_arena_printf(&listing->arena, "%.*s=usdt:%s:%s..usdt:%s:%s",
					length ?: (int)strlen(begin->provider),
					length ? begin->name : begin->provider, begin->provider,
					begin->name, end->provider, end->name);
		return begin->option ? 0 : -ENOMEM;
	}
	return 0;
}

static int add_usdt(struct wm_probe_listing *listing, const char *file, const char *pattern,
		    const wm_usdt_vec *sites, size_t first, size_t end)
{
	const struct wm_usdt *site = &sites->items[first];
	struct wm_listed_usdt listed = { file, site->provider, site->name, UINT32_MAX,
					 (unsigned)(end - first) };
	const char *whole =
		wm_arena_printf(&listing->arena, "usdt:%s:%s", site->provider, site->name);

	if (!whole)
		return -ENOMEM;
	if (!matches(pattern, site->name) && !matches(pattern, whole) &&
	    !matches(pattern, whole + strlen("usdt:")))
		return 0;
	for (; site < sites->items + end; site++) {
		listed.arguments = WM_MIN(listed.arguments, wm_usdt_count_arguments(site));
		listed.has_semaphore |= site->semaphore != 0;
	}
	return wm_vec_push(&listing->usdt, listed) ? suggest_option(listing, sites, first)
						   : -ENOMEM;
}

static int list_usdt(struct wm_probe_listing *listing, struct wm_code_file *file,
		     const char *pattern)
{
	WM_AUTO_VEC wm_usdt_vec sites = {};
	int rc = wm_usdt_list(file->elf, &sites);

	wm_vec_sort(&sites, by_usdt_name);
	for (size_t first = 0, end = 0; first < sites.count && rc == 0; first = end) {
		while (end < sites.count &&
		       by_usdt_name(&sites.items[first], &sites.items[end]) == 0)
			end++;
		rc = add_usdt(listing, file->elf->path, pattern, &sites, first, end);
	}
	return rc;
}

static int by_function_name(const void *first, const void *second)
{
	const struct wm_listed_function *a = first, *b = second;

	return strcmp(a->name, b->name) ?: WM_COMPARE(a->address, b->address);
}

static int list_functions(struct wm_probe_listing *listing, struct wm_code_file *file,
			  const char *pattern)
{
	WM_AUTO_VEC WM_VEC(struct wm_listed_function) found = {};
	WM_AUTO_OUT struct wm_out scratch = WM_OUT_MEMORY;
	int rc = wm_code_file_load(file);

	wm_vec_each(function, &file->functions) {
		const char *name = wm_function_name(function, &scratch);

		if (function->is_chooser || wm_function_is_part(function) ||
		    !matches(pattern, name))
			continue;
		name = wm_arena_copy(&listing->arena, name, strlen(name));
		if (!name ||
		    !wm_vec_push(&found, (struct wm_listed_function){ file->elf->path, name,
								      function->address }))
			return -ENOMEM;
	}
	wm_vec_sort(&found, by_function_name);
	wm_vec_each(function, &found)
		if ((function == found.items || strcmp(function[-1].name, function->name) != 0) &&
		    !wm_vec_push(&listing->functions, *function))
			return -ENOMEM;
	return rc ?: scratch.error;
}

int wm_list_probes(const wm_code_files *files, const char *pattern,
		   struct wm_probe_listing *listing)
{
	int rc = 0;

	wm_vec_each(file, files)
		rc = rc ?: list_usdt(listing, *file, pattern) ?: list_functions(listing, *file, pattern);
	return rc;
}
