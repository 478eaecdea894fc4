#include "formats/export.h"

const struct wm_export_format *wm_export_format(size_t index)
{
	static const struct wm_export_format formats[] = {
		{ "folded", ".folded", "a line for each stack, with its weight",
		  .write = wm_export_folded },
		{ "svg", ".svg", "a flame graph for a browser", .write = wm_export_svg },
		{ "perf", ".data", "perf.data with call chains for stack copies, and its names",
		  .binary = true, .private = true, .prepare = wm_export_perf_prepare,
		  .write = wm_export_perf },
		{ "aux", NULL, "one hardware trace's bytes, for a decoder", .binary = true,
		  .private = true, .write = wm_export_aux },
	};

	return index < WM_COUNT(formats) ? &formats[index] : NULL;
}
