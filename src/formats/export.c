#include "formats/export.h"

const struct wm_export_format *wm_export_format(size_t index)
{
	static const struct wm_export_format formats[] = {
		{ "folded", ".folded", "a line for each stack, with its weight",
		  .write = wm_export_folded },
		{ "svg", ".svg", "a flame graph for a browser", .write = wm_export_svg },
	};

	return index < WM_COUNT(formats) ? &formats[index] : NULL;
}
