#include "symbols/names.h"

void wm_names_init(struct wm_names *names, struct wm_locations *locations,
		   struct wm_name_options options)
{
	*names = (struct wm_names){ locations, options, .scratch = WM_OUT_MEMORY };
	/* A recorder cannot stop to read DWARF as each stack comes. */
	if (!options.unused && !locations->symbolizer->origin.live)
		locations->use_of_calls =
			options.inlines ? WM_CALLS_WITH_JUMPS : WM_CALLS_FOR_NAMES;
}

void wm_names_free(struct wm_names *names)
{
	wm_vec_free(&names->by_location);
	wm_table_free(&names->functions);
	wm_table_free(&names->files);
	wm_table_free(&names->start_lines);
	wm_strings_free(&names->strings);
	wm_arena_free(&names->arena);
	wm_out_free(&names->scratch);
}

void wm_warn_of_no_names(const struct wm_symbolizer *symbolizer, const struct wm_dso *dso,
			 const char *problem)
{
	bool in_kernel = dso->kind == WM_DSO_KERNEL || dso->kind == WM_DSO_MODULE;

	if (problem)
		wm_warn(symbolizer->search.warnings, "no names for %s: %s",
			in_kernel ? "the kernel" : dso->key.name, problem);
}

/* Sources keep their strings in place, so a pointer stands for a name and is demangled once. */
static const char *spell_function(struct wm_names *names, const char *raw)
{
	struct wm_spelling *spelling = wm_table_put(&names->functions, &raw);

	if (spelling && !spelling->text) {
		names->scratch.size = 0;
		wm_demangle(raw, names->options.style, &names->scratch);
		if (!names->scratch.error)
			spelling->text =
				wm_strings_intern(&names->strings, wm_out_string(&names->scratch));
	}
	return spelling ? spelling->text : NULL;
}

static const char *spell_file(struct wm_names *names, const char *raw)
{
	struct wm_spelling *spelling = wm_table_put(&names->files, &raw);

	if (spelling && !spelling->text)
		spelling->text = wm_strings_intern(&names->strings, raw);
	return spelling ? spelling->text : NULL;
}

/* Overloads share a short name, which then starts with the first of them. */
static int note_start_line(struct wm_names *names, const struct wm_frame *frame, uint32_t line)
{
	struct wm_start_line *start = wm_table_put(
		&names->start_lines, &(struct wm_source_function){ frame->function, frame->file });

	if (start && (!start->line || line < start->line))
		start->line = line;
	return start ? 0 : -ENOMEM;
}

uint32_t wm_names_start_line(const struct wm_names *names, const char *function, const char *file)
{
	const struct wm_start_line *start =
		wm_table_get(&names->start_lines, &(struct wm_source_function){ function, file });

	return start ? start->line : 0;
}

static int spell_frames(struct wm_names *names, const struct wm_place *place,
			struct wm_frames *frames)
{
	uint32_t count = names->options.inlines ? place->depth : 1;
	struct wm_frame *items = wm_arena_alloc(&names->arena, count * sizeof(*items));

	if (!items)
		return -ENOMEM;
	for (uint32_t i = 0; i < count; i++) {
		const struct wm_source_frame *source = &place->frames[i];
		bool has_line = names->options.lines && source->file;

		items[i] = (struct wm_frame){
			.function = spell_function(names, source->function),
			.file = has_line ? spell_file(names, source->file) : NULL,
			.line = has_line ? source->line : 0,
		};
		if (!items[i].function || (has_line && !items[i].file) ||
		    (has_line && source->start_line &&
		     note_start_line(names, &items[i], source->start_line) < 0))
			return -ENOMEM;
	}
	frames->items = items;
	frames->count = count;
	return 0;
}

static int work_out(struct wm_names *names, struct wm_code_point point, const char *unknown,
		    struct wm_frames *frames)
{
	struct wm_symbolizer *symbolizer = names->locations->symbolizer;
	enum wm_wanted wanted = names->options.lines     ? WM_WANT_LINES
				: names->options.inlines ? WM_WANT_INLINES
							 : WM_WANT_FUNCTION;
	struct wm_place place;
	const char *problem;
	int rc = wm_symbolizer_describe(symbolizer, point, wanted, &place, &problem);

	if (rc < 0)
		return rc;
	frames->known = place.depth;
	if (frames->known) {
		frames->function_offset = place.function_offset;
	} else {
		wm_warn_of_no_names(symbolizer, wm_machine_dso(symbolizer->machine, point.dso),
				    problem);
		place.depth = 1;
		place.frames[0] = (struct wm_source_frame){ unknown };
	}
	return spell_frames(names, &place, frames);
}

const struct wm_frames *wm_names_of(struct wm_names *names, uint32_t location)
{
	if (!wm_vec_extend_to(&names->by_location, (size_t)location + 1))
		return NULL;

	struct wm_frames *frames = &names->by_location.items[location];

	if (frames->count)
		return frames;

	int rc = work_out(names, wm_location_point(&names->locations->all.items[location]),
			  location == WM_CUT_LOCATION ? WM_CUT_NAME : WM_UNKNOWN_NAME, frames);

	return rc == 0 ? frames : NULL;
}

int wm_names_at(struct wm_names *names, struct wm_code_point point, struct wm_frames *frames)
{
	*frames = (struct wm_frames){};
	return work_out(names, point, WM_UNKNOWN_NAME, frames);
}
