/*
 * The document. Its scripts are the modules of viewer/, as they are, each in a data: URL of an
 * import map. Of the recording's text, only the title stands in it unpacked.
 */
#include <libdeflate.h>

#include "base/embed.h"
#include "base/text/escape.h"
#include "formats/html/html.h"
#include "formats/html/page.h"

WM_EMBED_EACH(wm_page_files, "viewer", WM_PAGE_FILES);

enum { COMPRESSION_LEVEL = 6 };

/* The policy has the browser refuse any request, whatever a script might try. */
static const char head[] =
	"<!DOCTYPE html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
	"<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
	"script-src 'unsafe-inline' data:; style-src 'unsafe-inline'; img-src data:\">\n"
	"<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
	"<link rel=\"icon\" href=\"data:image/svg+xml,%3Csvg xmlns='http://www.w3.org/2000/svg' "
	"viewBox='0 0 2 2'%3E%3Cpath d='M1 0 2 1 1 2 0 1z' fill='%232f6fed'/%3E%3C/svg%3E\">\n";

static const char body[] = "<body>\n<p class=\"empty\">Loading. This page needs JavaScript, and a "
			   "browser from 2024 or later.</p>\n";

static void write_base64(struct wm_out *out, const void *data, size_t size)
{
	static const char digits[] =
		"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
	const uint8_t *bytes = data;

	for (size_t at = 0; at < size; at += 3) {
		size_t taken = WM_MIN(size - at, 3);
		char group[4] = { '=', '=', '=', '=' };
		uint32_t bits = 0;

		for (size_t i = 0; i < taken; i++)
			bits |= (uint32_t)bytes[at + i] << (16 - 8 * i);
		for (size_t i = 0; i <= taken; i++)
			group[i] = digits[bits >> (18 - 6 * i) & 63];
		wm_out_bytes(out, group, sizeof(group));
	}
}

static int write_packed(struct wm_out *out, const char *id, const struct wm_out *data)
{
	size_t room = libdeflate_zlib_compress_bound(NULL, data->size);
	WM_AUTO_FREE void *packed = malloc(room);
	struct libdeflate_compressor *compressor =
		packed ? libdeflate_alloc_compressor(COMPRESSION_LEVEL) : NULL;

	if (!compressor)
		return -ENOMEM;

	size_t size = libdeflate_zlib_compress(compressor, data->data, data->size, packed, room);

	libdeflate_free_compressor(compressor);
	wm_out_printf(out, "<script type=\"application/zlib\" id=\"%s\">", id);
	write_base64(out, packed, size);
	wm_out_text(out, "</script>\n");
	return 0;
}

static const char *after(const char *string)
{
	return string + strlen(string) + 1;
}

static void write_styles(struct wm_out *out)
{
	wm_out_text(out, "<style>\n");
	for (const char *name = wm_page_files; name[0]; name = after(after(name)))
		if (wm_ends_with(name, ".css"))
			wm_out_text(out, after(name));
	wm_out_text(out, "</style>\n");
}

static void write_modules(struct wm_out *out)
{
	const char *separator = "";

	wm_out_text(out, "<script type=\"importmap\">{\"imports\": {");
	for (const char *name = wm_page_files; name[0]; name = after(after(name))) {
		if (!wm_ends_with(name, ".js"))
			continue;
		wm_out_printf(out, "%s\n\"#%s\": \"data:text/javascript;base64,", separator, name);
		write_base64(out, after(name), strlen(after(name)));
		wm_out_char(out, '"');
		separator = ",";
	}
	wm_out_text(out, "}}</script>\n");
}

int wm_page_write_document(const struct wm_page *page, const char *title, struct wm_out *out)
{
	if (page->exhausted || page->text.error || page->columns.error)
		return -ENOMEM;
	wm_out_text(out, head);
	wm_out_text(out, "<title>");
	wm_out_xml(out, title);
	wm_out_text(out, " - waymark</title>\n");
	write_styles(out);
	write_modules(out);
	wm_out_text(out, body);
	if (write_packed(out, "json", &page->text) < 0 ||
	    write_packed(out, "columns", &page->columns) < 0)
		return -ENOMEM;
	wm_out_text(out, "<script type=\"module\">import \"#ui/main.js\";</script>\n</html>\n");
	return 0;
}

static int write_data(struct wm_page *page, const char *title)
{
	page->json.out = &page->text;
	wm_json_begin_object(&page->json, NULL);
	wm_json_string(&page->json, "title", title);
	wm_page_stack(page, WM_EMPTY_STACK);

	int rc = wm_page_write_timeline(page) ?: wm_page_write_spans(page);

	if (rc < 0)
		return rc;
	wm_page_write_heap(page);
	wm_page_write_threads(page);
	wm_page_write_stacks(page);
	if ((rc = wm_page_write_listings(page)) < 0)
		return rc;
	wm_page_write_names(page);
	wm_page_write_facts(page);
	wm_json_end_object(&page->json);
	return 0;
}

int wm_html_write(struct wm_profile *profile, const struct wm_html_options *options,
		  struct wm_out *out, struct wm_error *err)
{
	WM_CLEANUP(wm_page_free)
	struct wm_page page = { profile, options, .text = WM_OUT_MEMORY, .columns = WM_OUT_MEMORY };
	WM_AUTO_OUT struct wm_out title = WM_OUT_MEMORY;

	wm_profile_want_signposts(profile, WM_SIGNPOSTS_OF_OPS);

	int rc = wm_timeline_read(profile, &page.timeline, err);

	if (rc < 0)
		return rc;
	wm_page_title(&page, &title);
	rc = title.error ?: write_data(&page, wm_out_string(&title));
	return rc < 0 ? rc : wm_page_write_document(&page, wm_out_string(&title), out);
}
