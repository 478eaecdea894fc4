#include "symbols/embed.h"

#include "symbols/names.h"

static int compare_points(const void *left, const void *right)
{
	const struct wm_code_point *a = left, *b = right;

	if (a->dso != b->dso)
		return WM_COMPARE(a->dso, b->dso);
	return a->offset != b->offset ? WM_COMPARE(a->offset, b->offset)
				      : WM_COMPARE(a->time, b->time);
}

/* All that was at an offset from point's time on: a runtime may tell of it only as it exits. */
static int embed_offset(struct wm_symbolizer *symbolizer, struct wm_code_point point,
			struct wm_embedder *embedder, const char **problem)
{
	bool generated = wm_symbolizer_names_change(symbolizer, point.dso);
	struct wm_place place;

	for (uint64_t since = 0, until = UINT64_MAX;; since = point.time = until) {
		const char *this_problem;
		int rc = wm_symbolizer_describe(symbolizer, point, WM_WANT_LINES, &place,
						&this_problem);

		if (rc == 0 && generated)
			rc = wm_symbolizer_replaced_at(symbolizer, point, &until);
		if (rc < 0)
			return rc;
		wm_embedder_add_place(embedder, point.offset, since, &place);
		if (this_problem)
			*problem = this_problem;
		if (until == UINT64_MAX || until <= point.time)
			return 0;
	}
}

/* Embeds the points that share the first one's dso, and returns how many they are. */
static ptrdiff_t embed_dso(struct wm_symbolizer *symbolizer, const struct wm_code_point *points,
			   size_t count, struct wm_embedder *embedder)
{
	const struct wm_dso *dso = wm_machine_dso(symbolizer->machine, points->dso);
	const char *problem = NULL;
	size_t i = 0;

	wm_embedder_begin_dso(embedder, &dso->key);
	for (; i < count && points[i].dso == points->dso; i++) {
		bool repeats = i && points[i].offset == points[i - 1].offset;
		int rc = repeats ? 0 : embed_offset(symbolizer, points[i], embedder, &problem);

		if (rc < 0)
			return rc;
	}
	wm_embedder_end_dso(embedder, problem);
	wm_warn_of_no_names(symbolizer, dso, problem);
	return (ptrdiff_t)i;
}

int wm_embed_names(const struct wm_locations *locations, struct wm_out *out)
{
	struct wm_symbolizer *symbolizer = locations->symbolizer;
	WM_AUTO_VEC WM_VEC(struct wm_code_point) points = {};
	struct wm_embedder embedder = WM_EMBEDDER;
	ptrdiff_t step = 0;

	wm_vec_each(location, &locations->all) {
		bool has_names = wm_machine_dso(symbolizer->machine, location->key.dso)->kind !=
				 WM_DSO_OPAQUE;

		if (has_names && !wm_vec_push(&points, wm_location_point(location)))
			return -ENOMEM;
	}
	wm_vec_sort(&points, compare_points);
	for (size_t i = 0; i < points.count && step >= 0; i += (size_t)step)
		step = embed_dso(symbolizer, points.items + i, points.count - i, &embedder);

	int rc = wm_embedder_finish(&embedder, out);

	return step < 0 ? (int)step : rc;
}
