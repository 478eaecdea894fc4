/* The listing of probes, as text, JSON and CSV. */
#include <inttypes.h>

#include "analysis/probes/listing.h"
#include "base/text/escape.h"
#include "base/text/grid.h"
#include "base/text/json.h"
#include "base/text/units.h"

static void write_usdt_table(const struct wm_probe_listing *listing, struct wm_out *out)
{
	WM_CLEANUP(wm_grid_free) struct wm_grid grid = {};

	wm_grid_column(&grid, "USDT probe", WM_COLUMN_NAME);
	wm_grid_column(&grid, "Arguments", WM_COLUMN_NUMBER);
	wm_grid_column(&grid, "Sites", WM_COLUMN_NUMBER);
	wm_grid_column(&grid, "File", WM_COLUMN_NAME);
	wm_vec_each(usdt, &listing->usdt) {
		wm_grid_printf(&grid, "usdt:%s:%s", usdt->provider, usdt->name);
		wm_grid_printf(&grid, "%u", usdt->arguments);
		wm_grid_printf(&grid, "%u", usdt->sites);
		wm_grid_text(&grid, wm_base_name(usdt->file));
	}
	wm_grid_print(&grid, 0, out);
}

static void write_options(const struct wm_probe_listing *listing, struct wm_out *out)
{
	const char *heading = "\nSpans, for waymark record. If argN is a text, add "
			      ",label=str(argN) within the quotes:\n";

	wm_vec_each(usdt, &listing->usdt) {
		if (!usdt->option)
			continue;
		wm_out_text(out, heading);
		wm_out_text(out, "  --probe '");
		/* A name is the file's word, and this line is meant for a shell. */
		wm_out_plain(out, strchr(usdt->option, '\'') ? "" : usdt->option);
		wm_out_text(out, "'\n");
		heading = "";
	}
}

static void write_functions(const struct wm_probe_listing *listing, size_t most, struct wm_out *out)
{
	const char *file = NULL;

	for (size_t i = 0; i < WM_MIN(listing->functions.count, most); i++) {
		const struct wm_listed_function *function = &listing->functions.items[i];

		if (function->file != file) {
			wm_out_text(out, file || listing->usdt.count ? "\nFunctions in "
								     : "Functions in ");
			wm_out_plain(out, file = function->file);
			wm_out_text(out, ":\n");
		}
		wm_out_text(out, "  ");
		wm_out_plain(out, function->name);
		wm_out_char(out, '\n');
	}
	if (listing->functions.count > most)
		wm_out_printf(out, "and %s more; give a pattern, or --limit 0\n",
			      wm_count_text(listing->functions.count - most).text);
}

void wm_probe_listing_write_text(const struct wm_probe_listing *listing, size_t most_functions,
				 struct wm_out *out)
{
	if (listing->usdt.count)
		write_usdt_table(listing, out);
	write_options(listing, out);
	write_functions(listing, most_functions, out);
}

static void write_usdt_json(const struct wm_listed_usdt *usdt, struct wm_json *json)
{
	wm_json_begin_object(json, NULL);
	wm_json_string(json, "file", usdt->file);
	wm_json_string(json, "provider", usdt->provider);
	wm_json_string(json, "name", usdt->name);
	wm_json_u64(json, "arguments", usdt->arguments);
	wm_json_u64(json, "sites", usdt->sites);
	wm_json_bool(json, "semaphore", usdt->has_semaphore);
	wm_json_string(json, "span", usdt->option);
	wm_json_end_object(json);
}

void wm_probe_listing_write_json(const struct wm_probe_listing *listing, struct wm_out *out)
{
	struct wm_json json = { out };

	wm_json_begin_object(&json, NULL);
	wm_json_begin_array(&json, "usdt");
	wm_vec_each(usdt, &listing->usdt)
		write_usdt_json(usdt, &json);
	wm_json_end_array(&json);
	wm_json_begin_array(&json, "functions");
	wm_vec_each(function, &listing->functions) {
		wm_json_begin_object(&json, NULL);
		wm_json_string(&json, "file", function->file);
		wm_json_string(&json, "name", function->name);
		wm_json_address(&json, "address", function->address);
		wm_json_end_object(&json);
	}
	wm_json_end_array(&json);
	wm_json_end_object(&json);
}

static void write_cells(struct wm_out *out, const char *kind, const char *file,
			const char *provider, const char *name)
{
	const char *const cells[] = { kind, file, provider, name };

	for (size_t i = 0; i < WM_COUNT(cells); i++) {
		wm_out_csv(out, cells[i]);
		wm_out_char(out, ',');
	}
}

void wm_probe_listing_write_csv(const struct wm_probe_listing *listing, struct wm_out *out)
{
	wm_out_text(out, "kind,file,provider,name,address,arguments,sites,span\n");
	wm_vec_each(usdt, &listing->usdt) {
		write_cells(out, "usdt", usdt->file, usdt->provider, usdt->name);
		wm_out_printf(out, ",%u,%u,", usdt->arguments, usdt->sites);
		wm_out_csv(out, usdt->option ?: "");
		wm_out_char(out, '\n');
	}
	wm_vec_each(function, &listing->functions) {
		write_cells(out, "function", function->file, "", function->name);
		wm_out_printf(out, "%#" PRIx64 ",,,\n", function->address);
	}
}
