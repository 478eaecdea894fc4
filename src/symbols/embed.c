#include "symbols/embed.h"

#include "perfdata/layout/trailer.h"
#include "symbols/names.h"
#include "symbols/prepare.h"

typedef WM_VEC(struct wm_code_point) point_vec;

static uint64_t stored_offset(const struct wm_code_point *point)
{
	return wm_embedded_offset(point->offset, point->variant);
}

static int compare_points(const void *left, const void *right)
{
	const struct wm_code_point *a = left, *b = right;

	if (a->dso != b->dso)
		return WM_COMPARE(a->dso, b->dso);
	return WM_COMPARE(stored_offset(a), stored_offset(b)) ?: WM_COMPARE(a->time, b->time);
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
		wm_embedder_add_place(embedder, stored_offset(&point), since, &place);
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
		bool repeats = i && stored_offset(&points[i]) == stored_offset(&points[i - 1]);
		int rc = repeats ? 0 : embed_offset(symbolizer, points[i], embedder, &problem);

		if (rc < 0)
			return rc;
	}
	wm_embedder_end_dso(embedder, problem);
	wm_warn_of_no_names(symbolizer, dso, problem);
	return (ptrdiff_t)i;
}

/* Gives each dso that will be stored its index among them, plus 1. */
static int list_locations(const struct wm_locations *locations, point_vec *points,
			  wm_u32_vec *indices)
{
	const struct wm_machine *machine = locations->symbolizer->machine;
	uint32_t stored = 0;

	if (!wm_vec_extend_to(indices, machine->dsos.all.count))
		return -ENOMEM;
	wm_vec_each(location, &locations->all) {
		if (wm_machine_dso(machine, location->key.dso)->kind == WM_DSO_OPAQUE)
			continue;
		if (!wm_vec_push(points, wm_location_point(location)))
			return -ENOMEM;
		indices->items[location->key.dso] = 1;
	}
	wm_vec_each(index, indices)
		*index = *index ? ++stored : 0;
	return 0;
}

/* The places on its path need names too. */
static int embed_call(struct wm_locations *locations, struct wm_call_key key,
		      const uint32_t *indices, point_vec *points, struct wm_out *part)
{
	struct wm_call_path path;
	int rc = indices[key.caller_dso] && indices[key.callee_dso]
			 ? wm_calls_may_differ(&locations->calls, locations->symbolizer, &key)
			 : 0;

	if (rc <= 0 ||
	    (rc = wm_calls_path(&locations->calls, locations->symbolizer, &key, true, &path)) < 0 ||
	    wm_call_is_plain(&path))
		return rc;
	for (const struct wm_jump *jump = path.jumps; jump < path.jumps + path.count; jump++)
		if (!wm_vec_push(points,
				 (struct wm_code_point){ jump->in_callees_file ? key.callee_dso
									       : key.caller_dso,
							 jump->offset, .variant = jump->variant }))
			return -ENOMEM;
	if (!wm_vec_push(points, (struct wm_code_point){ key.callee_dso, key.callee_offset,
							 .variant = path.callee_variant }))
		return -ENOMEM;
	key.caller_dso = indices[key.caller_dso] - 1;
	key.callee_dso = indices[key.callee_dso] - 1;
	wm_embedder_put_call(&key, &path, part);
	return 0;
}

int wm_embed_names(struct wm_locations *locations, struct wm_out *trailer)
{
	WM_AUTO_VEC point_vec points = {};
	WM_AUTO_VEC wm_u32_vec indices = {};
	WM_AUTO_OUT struct wm_out names = WM_OUT_MEMORY;
	WM_AUTO_OUT struct wm_out start_lines = WM_OUT_MEMORY;
	WM_AUTO_OUT struct wm_out calls = WM_OUT_MEMORY;
	struct wm_embedder embedder = WM_EMBEDDER;
	ptrdiff_t step = list_locations(locations, &points, &indices);

	if (step == 0 && locations->symbolizer->origin.live)
		step = wm_prepare_large_objects(locations);
	wm_vec_each(call, &locations->calls.all)
		step = step ?: embed_call(locations, call->key, indices.items, &points, &calls);
	wm_vec_sort(&points, compare_points);
	for (size_t i = 0; i < points.count && step >= 0; i += (size_t)step)
		step = embed_dso(locations->symbolizer, points.items + i, points.count - i,
				 &embedder);
	wm_embedder_put_start_lines(&embedder, &start_lines);

	int rc = wm_embedder_finish(&embedder, &names);

	wm_trailer_add(trailer, WM_TRAILER_NAMES, &names);
	wm_trailer_add(trailer, WM_TRAILER_START_LINES, &start_lines);
	if (calls.size || calls.error)
		wm_trailer_add(trailer, WM_TRAILER_CALLS, &calls);
	return step < 0 ? (int)step : rc;
}
