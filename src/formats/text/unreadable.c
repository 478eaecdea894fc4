/* Files that are passed around as profiles, but are not read: a message says what they are. */
#include "formats/import.h"
#include "formats/text/lines.h"

static const char *describe_markup(struct wm_bytes text)
{
	if (wm_text_has(text, "<html") || wm_text_has(text, "<!doctype html") ||
	    wm_text_has(text, "<!DOCTYPE html"))
		return "a web page; open it in a browser, or give the profile that it was made "
		       "from";
	if (wm_text_has(text, "<svg"))
		return "an SVG picture, such as a flame graph; open it in a browser, or give the "
		       "folded stacks or recording that it was made from";
	return NULL;
}

/* dtrace and BCC print a stack's frames and then its count, each indented on a line of its own. */
static const char *describe_counted_stack(struct wm_bytes last_frame)
{
	struct wm_bytes frame = wm_text_trimmed(last_frame);

	if (wm_text_has(frame, "`"))
		return "dtrace's output; fold it first, as with FlameGraph's stackcollapse.pl";
	if (wm_text_starts(frame, "- ") && wm_text_ends(frame, ")"))
		return "the output of a BCC tool; run that with -f, for folded stacks";
	return NULL;
}

static const char *describe_line(struct wm_bytes line, struct wm_bytes previous)
{
	struct wm_bytes bare = wm_text_trimmed(line);

	if (wm_text_starts(line, "# Samples: ") && wm_text_has(line, " of event"))
		return "what perf report prints; give the perf.data, or what perf script prints";
	if (wm_text_starts(bare, "Performance counter stats for "))
		return "what perf stat prints, which has counts but no samples";
	if (bare.size < line.size && wm_text_number(bare, 10, &(uint64_t){ 0 }))
		return describe_counted_stack(previous);
	return NULL;
}

static const char *describe(struct wm_bytes file)
{
	WM_AUTO_OUT struct wm_out storage = WM_OUT_MEMORY;
	struct wm_bytes text = wm_text_of_file(
		wm_text_first(file, WM_MIN(file.size, (size_t)WM_IMPORT_PREVIEW)), &storage);
	struct wm_text_lines lines = { text };
	struct wm_bytes previous = {};
	const char *description = NULL;

	for (struct wm_bytes line; !description && wm_text_next_line(&lines, &line);) {
		if (!line.size)
			continue;
		/* A folded stack may begin with <module>, but ends with a number. */
		if (!previous.size && wm_text_starts(wm_text_trimmed(line), "<") &&
		    !isdigit(line.data[line.size - 1]))
			description = describe_markup(text);
		description = description ?: describe_line(line, previous);
		previous = line;
	}
	return description;
}

bool wm_looks_unreadable(struct wm_bytes preview)
{
	return describe(preview);
}

int wm_refuse_unreadable(const struct wm_import *import, struct wm_error *err)
{
	return wm_fail(err, EBADMSG, "it is %s", describe(import->source) ?: "not a recording");
}
