#include "analysis/explain/frames.h"

#include "base/text/escape.h"
#include "perfdata/payload/language.h"
#include "profile/threads/elapsed.h"

enum { MOST_FRAMES = 8, CALLERS_SHOWN = 2, LONGEST_NAME = 60 };

bool wm_node_path(const struct wm_call_tree *tree, uint32_t node, wm_u32_vec *path)
{
	size_t depth = 0;

	for (uint32_t at = node; wm_node_is_frame(tree, at); at = wm_node_caller(tree, at))
		depth++;
	if (!wm_vec_reserve(path, depth))
		return false;
	for (path->count = depth; depth-- > 0; node = wm_node_caller(tree, node))
		path->items[depth] = node;
	return true;
}

static bool starts_with_any(const char *text, const char *const *prefixes)
{
	for (; text && *prefixes; prefixes++)
		if (text[0] == (*prefixes)[0] && wm_starts_with(text, *prefixes))
			return true;
	return false;
}

/* Much of C++'s and Rust's libraries is compiled into the program, so those go by their names too.
 */
bool wm_is_library_label(const struct wm_label_key *label)
{
	static const char *const files[] = { "libc.so",   "libc-2.", "libpthread", "ld-musl",
					     "libstdc++", "libc++",  NULL };
	static const char *const names[] = { "std::",   "__gnu_cxx::", "__gthread_",
					     "core::",  "alloc::",     "<std::",
					     "<core::", "<alloc::",    NULL };

	return (label->dso && starts_with_any(wm_base_name(label->dso), files)) ||
	       starts_with_any(label->function, names);
}

bool wm_is_library_frame(const struct wm_call_tree *tree, uint32_t node)
{
	return wm_is_library_label(wm_node_label(tree, node));
}

static bool is_language_frame(const struct wm_call_tree *tree, uint32_t node)
{
	const char *dso = wm_node_label(tree, node)->dso;

	/* This is asked of every frame of every stack, and nearly all are in files. */
	if (!dso || dso[0] == '/')
		return false;
	for (enum wm_language language = 0; language < WM_LANGUAGES; language++)
		if (strcmp(dso, wm_language_dso_name(language)) == 0)
			return true;
	return false;
}

void wm_drop_runtime_frames(const struct wm_call_tree *tree, wm_u32_vec *path)
{
	size_t kept = 0, after_latest = 0;

	for (size_t i = 0; i < path->count; i++) {
		if (is_language_frame(tree, path->items[i])) {
			kept = after_latest ?: kept;
			after_latest = kept + 1;
		}
		path->items[kept++] = path->items[i];
	}
	path->count = kept;
}

struct wm_path_parts wm_divide_path(const struct wm_call_tree *tree, const wm_u32_vec *path)
{
	const uint32_t *frames = path->items;
	struct wm_path_parts parts = {};

	while (parts.kernel < path->count && !wm_node_label(tree, frames[parts.kernel])->in_kernel)
		parts.kernel++;
	parts.end = parts.kernel;
	while (parts.end > 1 && wm_is_library_frame(tree, frames[parts.end - 1]) &&
	       wm_is_library_frame(tree, frames[parts.end - 2]))
		parts.end--;
	while (parts.first + 1 < parts.end &&
	       (wm_is_library_frame(tree, frames[parts.first]) ||
		strcmp(wm_node_label(tree, frames[parts.first])->function, "_start") == 0))
		parts.first++;
	return parts;
}

/* Every wait ends in the scheduler, so the frame that called it says more. */
static const char *kernel_function(const struct wm_call_tree *tree, const wm_u32_vec *path,
				   size_t first)
{
	size_t at = path->count - 1;

	while (at > first && strstr(wm_node_label(tree, path->items[at])->function, "schedule"))
		at--;
	return wm_node_label(tree, path->items[at])->function;
}

bool wm_is_unnamed_frame(const struct wm_call_tree *tree, uint32_t node)
{
	return strstr(wm_node_label(tree, node)->function, "+0x");
}

/*
 * Leaves out a library's frames between the program's, such as those of a std::function. Of a run
 * of frames without names, only the last stays.
 */
static void keep_own_frames(const struct wm_call_tree *tree, wm_u32_vec *path, size_t first,
			    size_t end)
{
	path->count = 0;
	for (size_t i = first; i < end; i++)
		if (i + 1 == end || !(wm_is_library_frame(tree, path->items[i]) ||
				      (wm_is_unnamed_frame(tree, path->items[i]) &&
				       wm_is_unnamed_frame(tree, path->items[i + 1]))))
			path->items[path->count++] = path->items[i];
}

/* A long name loses what is between its angle brackets. */
static void write_name(const char *name, struct wm_out *out)
{
	WM_AUTO_OUT struct wm_out brief = WM_OUT_MEMORY;
	bool is_long = strlen(name) > LONGEST_NAME && name[0] != '<' && !strstr(name, "operator");
	size_t depth = 0;

	for (const char *at = name; is_long && *at; at++) {
		depth -= *at == '>' && depth;
		if (!depth)
			wm_out_char(&brief, *at);
		depth += *at == '<';
	}
	wm_out_plain(out, is_long ? wm_out_string(&brief) : name);
	out->error = out->error ?: brief.error;
}

/* All but the middle of a long run. A language's outer frames are mostly its frameworks'. */
static void write_frames(const struct wm_call_tree *tree, const wm_u32_vec *path,
			 struct wm_out *out)
{
	size_t outer = path->count && is_language_frame(tree, path->items[0]) ? CALLERS_SHOWN + 1
									      : MOST_FRAMES - 2;

	for (size_t i = 0; i < path->count; i++) {
		wm_out_text(out, i ? " > " : "");
		if (i == outer && path->count > MOST_FRAMES + 1) {
			wm_out_text(out, "... > ");
			i = path->count - (MOST_FRAMES - outer);
		}
		write_name(wm_node_label(tree, path->items[i])->function, out);
	}
}

/* A little above the frame that matters, but not among those that start a runtime. */
static size_t first_shown(const struct wm_call_tree *tree, const wm_u32_vec *path,
			  struct wm_path_parts parts, uint32_t frame)
{
	size_t first = parts.first;
	bool has_language = false;

	for (size_t i = parts.first; i < parts.end; i++) {
		if (!has_language && is_language_frame(tree, path->items[i])) {
			has_language = true;
			first = i;
		}
		if (path->items[i] == frame)
			return i > first + CALLERS_SHOWN ? i - CALLERS_SHOWN : first;
	}
	return first;
}

void wm_write_short_stack(const struct wm_call_tree *tree, uint32_t node, uint32_t frame,
			  bool with_kernel, struct wm_out *out)
{
	WM_AUTO_VEC wm_u32_vec path = {};

	if (!wm_node_path(tree, node, &path))
		out->error = -ENOMEM;
	if (!path.count) {
		wm_out_text(out, WM_NO_STACK_NAME);
		return;
	}
	wm_drop_runtime_frames(tree, &path);

	struct wm_path_parts parts = wm_divide_path(tree, &path);
	const char *kernel = parts.kernel < path.count && (with_kernel || !parts.end)
				     ? kernel_function(tree, &path, parts.kernel)
				     : NULL;

	parts.first = first_shown(tree, &path, parts, frame);
	if (parts.first && wm_node_label(tree, path.items[0])->is_cut)
		wm_out_text(out, WM_CUT_NAME " ... ");
	keep_own_frames(tree, &path, parts.first, parts.end);
	write_frames(tree, &path, out);
	if (kernel) {
		wm_out_text(out, parts.end ? " > [kernel] " : "[kernel] ");
		wm_out_plain(out, kernel);
	}
}

static bool find_functions(const struct wm_call_tree *tree, uint32_t node, bool may_be_empty,
			   wm_word_vec *functions)
{
	WM_AUTO_VEC wm_u32_vec path = {};

	if (!wm_node_path(tree, node, &path))
		return false;
	wm_vec_each(frame, &path)
		if (!wm_vec_push(functions, wm_node_label(tree, *frame)->function))
			return false;
	return path.count || may_be_empty || wm_vec_push(functions, WM_NO_STACK_NAME);
}

void wm_write_stack_json(const struct wm_call_tree *tree, uint32_t node, bool may_be_empty,
			 struct wm_json *json)
{
	WM_AUTO_VEC wm_word_vec functions = {};

	if (!find_functions(tree, node, may_be_empty, &functions))
		json->out->error = -ENOMEM;
	wm_json_begin_array(json, "stack");
	wm_vec_each(function, &functions)
		wm_json_string(json, NULL, *function);
	wm_json_end_array(json);
}

void wm_write_stack_cell(const struct wm_call_tree *tree, uint32_t node, bool may_be_empty,
			 struct wm_out *out)
{
	WM_AUTO_VEC wm_word_vec functions = {};
	WM_AUTO_OUT struct wm_out cell = WM_OUT_MEMORY;
	bool found = find_functions(tree, node, may_be_empty, &functions);

	wm_vec_each(function, &functions) {
		wm_out_text(&cell, function == functions.items ? "" : ";");
		wm_out_folded(&cell, *function);
	}
	wm_out_csv(out, wm_out_string(&cell));
	if (!found || cell.error)
		out->error = -ENOMEM;
}
