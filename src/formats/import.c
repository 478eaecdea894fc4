#include "formats/import.h"

wm_importer *wm_find_importer(struct wm_bytes preview)
{
	/* The least distinctive comes last. */
	static const struct {
		bool (*recognises)(struct wm_bytes preview);
		wm_importer *import;
	} formats[] = {
		{ wm_looks_perfcore, wm_import_perfcore },
		{ wm_looks_unreadable, wm_refuse_unreadable },
		{ wm_looks_bpftrace, wm_import_bpftrace },
		{ wm_looks_script, wm_import_script },
		{ wm_looks_folded, wm_import_folded },
	};

	for (size_t i = 0; i < WM_COUNT(formats); i++)
		if (formats[i].recognises(preview))
			return formats[i].import;
	return NULL;
}
