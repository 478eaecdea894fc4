/* The trailer: the input as it is stored, then as its expanded parts, down to each name. */
#include "perfdata/layout/trailer.h"
#include "symbols/embedded.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void describe_all(const struct wm_embedded *embedded, const struct wm_embedded_dso *dso,
			 struct wm_out *out)
{
	struct wm_place place;
	uint64_t until;

	wm_vec_each(each, &dso->places) {
		const struct wm_embedded_place *found =
			wm_embedded_find(dso, each->offset, each->since, &until);

		if (!found)
			continue;
		wm_embedded_describe(embedded, found, &place);
		if (found->offset != each->offset || (until <= each->since && until != UINT64_MAX))
			abort();
		for (uint32_t i = 0; i < place.depth; i++)
			wm_out_text(out, place.frames[i].function);
	}
}

static void read_names(const struct wm_out *trailer)
{
	WM_AUTO_OUT struct wm_out out = WM_OUT_MEMORY;
	struct wm_embedded embedded = {};
	struct wm_strings names = {};

	if (wm_embedded_read(&embedded, wm_trailer_find(trailer, WM_TRAILER_NAMES), &names) == 0 &&
	    wm_embedded_read_more(&embedded, wm_trailer_find(trailer, WM_TRAILER_START_LINES),
				  wm_trailer_find(trailer, WM_TRAILER_CALLS)) == 0)
		wm_vec_each(dso, &embedded.dsos)
			describe_all(&embedded, dso, &out);
	wm_embedded_free(&embedded);
	wm_strings_free(&names);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	WM_AUTO_OUT struct wm_out expanded = WM_OUT_MEMORY;
	struct wm_error err = {};

	wm_trailer_unpack((struct wm_bytes){ data, size }, &expanded, &err);
	read_names(expanded.size ? &expanded
				 : &(struct wm_out){ .data = (char *)data, .size = size });
	return 0;
}
