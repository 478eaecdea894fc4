#include "symbols/symbolizer.h"

#include "object/elf/elf_file.h"
#include "symbols/stored.h"

void wm_sources_init(struct wm_sources *sources, struct wm_machine *machine,
		     const struct wm_origin *origin, const struct wm_search *search,
		     const char *kallsyms_path)
{
	*sources = (struct wm_sources){
		.machine = machine,
		.origin = *origin,
		.search = *search,
		.binaries = { machine, &sources->origin, &sources->search },
		.kernel = { machine, &sources->origin, kallsyms_path, search->build_id_cache },
		.runtimes = { machine, &sources->origin, search->symfs },
	};
}

void wm_sources_free(struct wm_sources *sources)
{
	wm_embedded_free(&sources->embedded);
	wm_binaries_free(&sources->binaries);
	wm_kernel_names_free(&sources->kernel);
	wm_runtimes_free(&sources->runtimes);
}

static int describe_file(struct wm_sources *sources, struct wm_code_point point,
			 enum wm_wanted wanted, struct wm_place *place, const char **problem)
{
	const struct wm_binary *binary = wm_binaries_get(&sources->binaries, point.dso);

	if (!binary)
		return -ENOMEM;
	*problem = binary->problem;
	if (!binary->object)
		return 0;

	int rc = wm_object_describe(binary->object, point.offset, wanted, place);

	if (rc == 0 && !place->depth && !wm_object_unchanged(binary->object))
		*problem = "it was overwritten before its symbols could be read";
	return rc;
}

/* Who generated the code at a point: the process itself, or one that it was forked from. */
struct author {
	struct wm_jit *jit;         /* NULL if none describes it */
	struct wm_code_point point; /* for an ancestor, at the time of the fork */
	struct wm_jit_arrival first;
};

static struct wm_code_point before_fork(const struct wm_sources *sources,
					struct wm_code_point point)
{
	const struct wm_dso *dso = wm_machine_dso(sources->machine, point.dso);

	return (struct wm_code_point){ dso->parent, point.offset, dso->key.since };
}

/*
 * The nearest whose code had come by then. Failing that, the nearest that tells of code later, as
 * runtimes may; but not of code that is known to have come after the fork.
 */
static int find_author(struct wm_sources *sources, struct wm_code_point point,
		       struct author *author, const char **problem)
{
	*author = (struct author){};
	for (bool own = true; point.dso != WM_NONE; own = false) {
		const struct wm_runtime *runtime = wm_runtimes_get(&sources->runtimes, point.dso);

		if (!runtime)
			return -ENOMEM;
		if (own || !runtime->problem)
			*problem = runtime->problem;

		struct wm_jit_arrival first = wm_jit_first_arrival(runtime->jit, point.offset);
		bool had_come = first.since <= point.time;

		if (first.since != UINT64_MAX &&
		    (had_come || (!author->jit && (own || !first.timed))))
			*author = (struct author){ runtime->jit, point, first };
		if (had_come)
			break;
		point = before_fork(sources, point);
	}
	return 0;
}

/* Returns 1 if the author inherited other code there, and nothing tells when its own came. */
static int may_be_inherited(struct wm_sources *sources, const struct author *author,
			    const char *name)
{
	struct wm_code_point at_fork = before_fork(sources, author->point);
	struct author earlier;
	struct wm_place place;
	const char *problem;

	if (author->first.timed || author->first.since > at_fork.time)
		return 0;

	int rc = find_author(sources, at_fork, &earlier, &problem);

	if (rc < 0 || !earlier.jit || earlier.first.since > earlier.point.time)
		return rc;
	wm_jit_describe(earlier.jit, earlier.point.offset, earlier.point.time, &place);
	return strcmp(place.frames[0].function, name) != 0;
}

static int describe_generated(struct wm_sources *sources, struct wm_code_point point,
			      struct wm_place *place, const char **problem)
{
	struct author author;
	int rc = find_author(sources, point, &author, problem);

	if (rc < 0 || !author.jit)
		return rc;
	rc = wm_jit_describe(author.jit, point.offset, author.point.time, place);
	if (rc == 0)
		rc = may_be_inherited(sources, &author, place->frames[0].function);
	if (rc > 0)
		wm_warn(sources->search.warnings,
			"%s: addresses were reused and the file has no times, so some names are "
			"guesses",
			wm_machine_dso(sources->machine, author.point.dso)->key.name);
	return WM_MIN(rc, 0);
}

static int describe_afresh(struct wm_sources *sources, struct wm_code_point point,
			   enum wm_wanted wanted, struct wm_place *place, const char **problem)
{
	const struct wm_dso *dso = wm_machine_dso(sources->machine, point.dso);

	if (wm_stored_describe(&sources->origin.header->stored_symbols, dso, point.offset, place))
		return 0;
	switch (dso->kind) {
	case WM_DSO_FILE:
	case WM_DSO_VDSO:
		return describe_file(sources, point, wanted, place, problem);
	case WM_DSO_JIT:
		return describe_generated(sources, point, place, problem);
	case WM_DSO_KERNEL:
	case WM_DSO_MODULE:
		return wm_kernel_describe(&sources->kernel, point.dso, point.offset, place,
					  problem);
	case WM_DSO_KSYMBOL:
	case WM_DSO_UNSAMPLED:
		place->depth = 1;
		place->frames[0] = (struct wm_source_frame){ .function = dso->key.name };
		place->function_offset = point.offset;
		return 0;
	default:
		return 0;
	}
}

static const struct wm_embedded_dso *embedded_dso(const struct wm_sources *sources, uint32_t id)
{
	return wm_table_get(&sources->embedded.dsos, &wm_machine_dso(sources->machine, id)->key);
}

/* The trailer has the last word, unless the user has brought files to look in. */
static bool user_knows_better(const struct wm_sources *sources, uint32_t id)
{
	enum wm_dso_kind kind = wm_machine_dso(sources->machine, id)->kind;

	if (kind == WM_DSO_KERNEL || kind == WM_DSO_MODULE)
		return sources->kernel.kallsyms_path;
	return kind == WM_DSO_FILE && sources->search.symfs;
}

int wm_sources_describe(struct wm_sources *sources, struct wm_code_point point,
			enum wm_wanted wanted, struct wm_place *place, const char **problem)
{
	const struct wm_embedded_dso *dso = embedded_dso(sources, point.dso);
	uint64_t until;
	const struct wm_embedded_place *found =
		dso ? wm_embedded_find(dso, point.offset, point.time, &until) : NULL;

	place->depth = 0;
	*problem = NULL;
	if (!found || user_knows_better(sources, point.dso)) {
		int rc = describe_afresh(sources, point, wanted, place, problem);

		if (rc < 0 || place->depth || !found)
			return rc;
	}
	wm_embedded_describe(&sources->embedded, found, place);
	*problem = dso->problem;
	return 0;
}

int wm_sources_replaced_at(struct wm_sources *sources, struct wm_code_point point, uint64_t *until)
{
	const struct wm_embedded_dso *dso = embedded_dso(sources, point.dso);

	if (dso && wm_embedded_find(dso, point.offset, point.time, until))
		return 0;

	struct author author;
	const char *problem;
	int rc = find_author(sources, point, &author, &problem);
	const struct wm_runtime *own = wm_runtimes_get(&sources->runtimes, point.dso);

	if (rc < 0 || !own)
		return -ENOMEM;
	*until = author.jit == own->jit ? wm_jit_replaced_at(own->jit, point.offset, point.time)
					: wm_jit_first_arrival(own->jit, point.offset).since;
	return 0;
}
