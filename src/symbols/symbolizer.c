#include "symbols/symbolizer.h"

#include "object/elf/elf_file.h"
#include "symbols/stored.h"

void wm_symbolizer_init(struct wm_symbolizer *symbolizer, struct wm_machine *machine,
			const struct wm_origin *origin, const struct wm_search *search,
			const char *kallsyms_path)
{
	*symbolizer = (struct wm_symbolizer){
		.machine = machine,
		.origin = *origin,
		.search = *search,
		.binaries = { machine, &symbolizer->origin, &symbolizer->search },
		.kernel = { machine, &symbolizer->origin, kallsyms_path, search->build_id_cache },
		.runtimes = { machine, &symbolizer->origin, search->symfs },
	};
}

void wm_symbolizer_free(struct wm_symbolizer *symbolizer)
{
	wm_embedded_free(&symbolizer->embedded);
	wm_binaries_free(&symbolizer->binaries);
	wm_kernel_names_free(&symbolizer->kernel);
	wm_runtimes_free(&symbolizer->runtimes);
	wm_language_frames_free(&symbolizer->language_frames);
}

static int describe_file(struct wm_symbolizer *symbolizer, struct wm_code_point point,
			 enum wm_wanted wanted, struct wm_place *place, const char **problem)
{
	const struct wm_binary *binary = wm_binaries_get(&symbolizer->binaries, point.dso);

	if (!binary)
		return -ENOMEM;
	*problem = binary->problem;
	if (!binary->object)
		return 0;

	int rc = wm_object_describe_variant(binary->object, point.offset, point.variant, wanted,
					    place);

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

static struct wm_code_point before_fork(const struct wm_symbolizer *symbolizer,
					struct wm_code_point point)
{
	const struct wm_dso *dso = wm_machine_dso(symbolizer->machine, point.dso);

	return (struct wm_code_point){ dso->parent, point.offset, dso->key.since };
}

/*
 * The nearest whose code had come by then. Failing that, the nearest that tells of code later, as
 * runtimes may; but not of code that is known to have come after the fork.
 */
static int find_author(struct wm_symbolizer *symbolizer, struct wm_code_point point,
		       struct author *author, const char **problem)
{
	*author = (struct author){};
	for (bool own = true; point.dso != WM_NONE; own = false) {
		const struct wm_runtime *runtime =
			wm_runtimes_get(&symbolizer->runtimes, point.dso);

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
		point = before_fork(symbolizer, point);
	}
	return 0;
}

/* Returns 1 if the author inherited other code there, and nothing tells when its own came. */
static int may_be_inherited(struct wm_symbolizer *symbolizer, const struct author *author,
			    const char *name)
{
	struct wm_code_point at_fork = before_fork(symbolizer, author->point);
	struct author earlier;
	struct wm_place place;
	const char *problem;

	if (author->first.timed || author->first.since > at_fork.time)
		return 0;

	int rc = find_author(symbolizer, at_fork, &earlier, &problem);

	if (rc < 0 || !earlier.jit || earlier.first.since > earlier.point.time)
		return rc;
	wm_jit_describe(earlier.jit, earlier.point.offset, earlier.point.time, &place);
	return strcmp(place.frames[0].function, name) != 0;
}

static int describe_generated(struct wm_symbolizer *symbolizer, struct wm_code_point point,
			      enum wm_wanted wanted, struct wm_place *place, const char **problem)
{
	(void)wanted;

	struct author author;
	int rc = find_author(symbolizer, point, &author, problem);

	if (rc < 0 || !author.jit)
		return rc;
	rc = wm_jit_describe(author.jit, point.offset, author.point.time, place);
	if (rc == 0)
		rc = may_be_inherited(symbolizer, &author, place->frames[0].function);
	if (rc > 0)
		wm_warn(symbolizer->search.warnings,
			"%s: addresses were reused and the file has no times, so some names are "
			"guesses",
			wm_machine_dso(symbolizer->machine, author.point.dso)->key.name);
	return WM_MIN(rc, 0);
}

static int describe_kernel(struct wm_symbolizer *symbolizer, struct wm_code_point point,
			   enum wm_wanted wanted, struct wm_place *place, const char **problem)
{
	(void)wanted;
	return wm_kernel_describe(&symbolizer->kernel, point.dso, point.offset, place, problem);
}

static int describe_as_its_dso(struct wm_symbolizer *symbolizer, struct wm_code_point point,
			       enum wm_wanted wanted, struct wm_place *place, const char **problem)
{
	(void)wanted, (void)problem;
	place->depth = 1;
	place->frames[0] = (struct wm_source_frame){
		.function = wm_machine_dso(symbolizer->machine, point.dso)->key.name
	};
	place->function_offset = point.offset;
	return 0;
}

static int describe_language(struct wm_symbolizer *symbolizer, struct wm_code_point point,
			     enum wm_wanted wanted, struct wm_place *place, const char **problem)
{
	(void)wanted;
	wm_language_frames_describe(&symbolizer->language_frames, point.offset, place);
	if (!symbolizer->origin.live && point.offset)
		*problem = "only a finished recording of waymark's has them";
	return 0;
}

static bool has_symfs(const struct wm_symbolizer *symbolizer)
{
	return symbolizer->search.symfs;
}

static bool has_kallsyms(const struct wm_symbolizer *symbolizer)
{
	return symbolizer->kernel.kallsyms_path;
}

static int generated_until(struct wm_symbolizer *symbolizer, struct wm_code_point point,
			   uint64_t *until)
{
	struct author author;
	const char *problem;
	int rc = find_author(symbolizer, point, &author, &problem);
	const struct wm_runtime *own = wm_runtimes_get(&symbolizer->runtimes, point.dso);

	if (rc < 0 || !own)
		return -ENOMEM;
	*until = author.jit == own->jit ? wm_jit_replaced_at(own->jit, point.offset, point.time)
					: wm_jit_first_arrival(own->jit, point.offset).since;
	return 0;
}

/* Where the names of each kind of dso come from. Any operation may be NULL. */
static const struct name_source {
	int (*describe)(struct wm_symbolizer *symbolizer, struct wm_code_point point,
			enum wm_wanted wanted, struct wm_place *place, const char **problem);
	/* Whether the user has brought files to look in, which then prevail over the embedded
	 * names. */
	bool (*user_knows_better)(const struct wm_symbolizer *symbolizer);
	/* For code that can be replaced while it stays mapped: when that happens. */
	int (*replaced_at)(struct wm_symbolizer *symbolizer, struct wm_code_point point,
			   uint64_t *until);
} name_sources[WM_DSO_KINDS] = {
	[WM_DSO_FILE] = { describe_file, has_symfs },
	[WM_DSO_VDSO] = { describe_file },
	[WM_DSO_JIT] = { describe_generated, NULL, generated_until },
	[WM_DSO_KERNEL] = { describe_kernel, has_kallsyms },
	[WM_DSO_MODULE] = { describe_kernel, has_kallsyms },
	[WM_DSO_KSYMBOL] = { describe_as_its_dso },
	[WM_DSO_UNSAMPLED] = { describe_as_its_dso },
	[WM_DSO_LANGUAGE] = { describe_language },
};

static const struct name_source *source_of(const struct wm_symbolizer *symbolizer, uint32_t dso)
{
	return &name_sources[wm_machine_dso(symbolizer->machine, dso)->kind];
}

bool wm_symbolizer_names_change(const struct wm_symbolizer *symbolizer, uint32_t dso)
{
	return source_of(symbolizer, dso)->replaced_at;
}

static int describe_afresh(struct wm_symbolizer *symbolizer, struct wm_code_point point,
			   enum wm_wanted wanted, struct wm_place *place, const char **problem)
{
	const struct name_source *source = source_of(symbolizer, point.dso);

	if (wm_stored_describe(&symbolizer->origin.header->stored_symbols,
			       wm_machine_dso(symbolizer->machine, point.dso), point.offset, place))
		return 0;
	return source->describe ? source->describe(symbolizer, point, wanted, place, problem) : 0;
}

static const struct wm_embedded_dso *embedded_dso(const struct wm_symbolizer *symbolizer,
						  uint32_t id)
{
	return wm_table_get(&symbolizer->embedded.dsos,
			    &wm_machine_dso(symbolizer->machine, id)->key);
}

int wm_symbolizer_describe(struct wm_symbolizer *symbolizer, struct wm_code_point point,
			   enum wm_wanted wanted, struct wm_place *place, const char **problem)
{
	const struct wm_embedded_dso *dso = embedded_dso(symbolizer, point.dso);
	const struct name_source *source = source_of(symbolizer, point.dso);
	uint64_t until;
	const struct wm_embedded_place *found =
		dso ? wm_embedded_find(dso, wm_embedded_offset(point.offset, point.variant),
				       point.time, &until)
		    : NULL;

	place->depth = 0;
	*problem = NULL;
	if (!found || (source->user_knows_better && source->user_knows_better(symbolizer))) {
		int rc = describe_afresh(symbolizer, point, wanted, place, problem);

		if (rc < 0 || place->depth || !found)
			return rc;
	}
	wm_embedded_describe(&symbolizer->embedded, found, place);
	if (wanted == WM_WANT_LINES)
		wm_embedded_add_start_lines(&symbolizer->embedded, place);
	/* A runtime may have written its map since. */
	if (!place->depth && source->replaced_at &&
	    describe_afresh(symbolizer, point, wanted, place, problem) < 0)
		return -ENOMEM;
	*problem = place->depth && source->replaced_at ? NULL : dso->problem;
	return 0;
}

int wm_symbolizer_kernel_function(struct wm_symbolizer *symbolizer, uint64_t address,
				  const char **name)
{
	struct wm_place place;
	const char *problem;

	place.depth = 0;

	int rc = wm_kernel_describe(&symbolizer->kernel, WM_KERNEL_DSO, address, &place, &problem);

	*name = place.depth ? place.frames[0].function : "";
	return rc;
}

int wm_symbolizer_replaced_at(struct wm_symbolizer *symbolizer, struct wm_code_point point,
			      uint64_t *until)
{
	const struct wm_embedded_dso *dso = embedded_dso(symbolizer, point.dso);

	if (dso && wm_embedded_find(dso, point.offset, point.time, until))
		return 0;
	return source_of(symbolizer, point.dso)->replaced_at(symbolizer, point, until);
}
