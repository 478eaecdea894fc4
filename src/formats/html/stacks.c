/* The stacks that the page refers to, and the names in them. */
#include "analysis/explain/frames.h"
#include "formats/html/page.h"

static void write_tree(struct wm_page *page)
{
	struct wm_page_table table = { { { "caller", true }, { "location" } } };

	wm_vec_each(id, &page->stacks.ids) {
		struct wm_stack_key top = { WM_NONE, WM_NONE };

		if (*id != WM_EMPTY_STACK)
			top = wm_stack_top(wm_profile_stacks(page->profile), *id);
		wm_page_add_row(
			&table,
			(int64_t[]){ wm_page_number(page, &page->stacks, top.caller),
				     wm_page_number(page, &page->locations, top.location) });
	}
	wm_page_add_table(page, "stacks", &table);
}

static void add_frames(struct wm_page *page, uint32_t location, struct wm_page_table *table)
{
	struct wm_profile *profile = page->profile;
	struct wm_page_function_key key = { WM_CUT_NAME };

	if (location == WM_CUT_LOCATION) {
		wm_page_add_row(table, (int64_t[]){ wm_page_intern(page, functions, &key), -1, 0 });
		return;
	}

	const struct wm_frames *frames = wm_names_of(wm_profile_names(profile), location);

	page->exhausted |= !frames;
	key.binary = wm_profile_dso_at(profile, location)->key.name;
	key.in_kernel = wm_profile_location(profile, location)->key.in_kernel;
	for (uint32_t i = 0; frames && i < frames->count; i++) {
		const struct wm_frame *frame = &frames->items[i];

		key.name = frame->function;
		wm_page_add_row(table, (int64_t[]){ wm_page_intern(page, functions, &key),
						    wm_page_file(page, frame->file), frame->line });
	}
}

void wm_page_write_stacks(struct wm_page *page)
{
	struct wm_page_table locations = { { { "firstFrame", true } } };
	struct wm_page_table frames = { { { "function" }, { "file" }, { "line" } } };

	write_tree(page);
	wm_page_add_row(&locations, (int64_t[]){ 0 });
	wm_vec_each(id, &page->locations.ids) {
		add_frames(page, *id, &frames);
		wm_page_add_row(&locations, (int64_t[]){ (int64_t)frames.rows });
	}
	wm_page_add_table(page, "locations", &locations);
	wm_page_add_table(page, "frames", &frames);
}

static const char *kind_of(const struct wm_page_function_key *function)
{
	if (!function->binary)
		return "cut";
	if (function->in_kernel)
		return "kernel";
	return strcmp(function->name, WM_UNKNOWN_NAME) == 0 || wm_unsampled_ip_named(function->name)
		       ? "unknown"
		       : "user";
}

static void write_strings(struct wm_json *json, const char *key,
			  const struct wm_page_string *strings, size_t count)
{
	wm_json_begin_array(json, key);
	for (size_t i = 0; i < count; i++)
		wm_json_string(json, NULL, strings[i].key);
	wm_json_end_array(json);
}

void wm_page_write_names(struct wm_page *page)
{
	struct wm_json *json = &page->json;

	wm_json_begin_array(json, "functions");
	wm_vec_each(function, &page->functions) {
		const char *binary = function->key.binary;

		wm_json_begin_object(json, NULL);
		wm_json_string(json, "name", function->key.name);
		wm_json_i64(json, "binary", binary ? wm_page_intern(page, binaries, &binary) : -1);
		wm_json_string(json, "kind", kind_of(&function->key));
		if (wm_is_library_label(&(struct wm_label_key){ binary, function->key.name }))
			wm_json_bool(json, "inLibrary", true);
		wm_json_end_object(json);
	}
	wm_json_end_array(json);
	write_strings(json, "binaries", page->binaries.items, page->binaries.count);
	write_strings(json, "files", page->files.items, page->files.count);
	write_strings(json, "names", page->span_names.items, page->span_names.count);
	write_strings(json, "labels", page->labels.items, page->labels.count);
}
