#include "formats/import.h"

#include <string.h>

wm_importer *wm_find_importer(struct wm_bytes preview)
{
	/* The least distinctive comes last. */
	static const struct {
		bool (*recognises)(struct wm_bytes preview);
		wm_importer *import;
	} formats[] = {
		{ wm_looks_perfcore, wm_import_perfcore },
		{ wm_looks_folded, wm_import_folded },
	};

	for (size_t i = 0; i < WM_COUNT(formats); i++)
		if (formats[i].recognises(preview))
			return formats[i].import;
	return NULL;
}

struct wm_bytes wm_without_bom(struct wm_bytes text)
{
	static const uint8_t mark[] = { 0xef, 0xbb, 0xbf };

	if (text.size < sizeof(mark) || memcmp(text.data, mark, sizeof(mark)) != 0)
		return text;
	return (struct wm_bytes){ text.data + sizeof(mark), text.size - sizeof(mark) };
}
