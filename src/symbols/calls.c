#include "symbols/calls.h"

void wm_calls_free(struct wm_calls *calls)
{
	wm_table_free(&calls->all);
	wm_vec_free(&calls->locations);
	wm_vec_free(&calls->sources);
}

/* As for names, binaries prevail over the trailer only if the user has brought some. */
static int seek_source(struct wm_symbolizer *symbolizer, uint32_t id, struct wm_call_source *source)
{
	const struct wm_dso *dso = wm_machine_dso(symbolizer->machine, id);
	const struct wm_embedded_dso *embedded =
		wm_table_get(&symbolizer->embedded.dsos, &dso->key);

	source->sought = true;
	source->embedded = embedded ? wm_table_id(&symbolizer->embedded.dsos, embedded) : WM_NONE;
	if (dso->kind != WM_DSO_FILE || (embedded && !symbolizer->search.symfs) ||
	    wm_stored_file_at(&symbolizer->origin.header->stored_symbols, dso->key.name))
		return 0;

	const struct wm_binary *binary = wm_binaries_get(&symbolizer->binaries, id);
	int rc = !binary ? -ENOMEM : binary->object ? wm_object_tells_of_calls(binary->object) : 0;

	source->object = binary ? binary->object : NULL;
	source->tells = rc > 0;
	return WM_MIN(rc, 0);
}

static bool asks_binaries(const struct wm_call_source *caller, const struct wm_call_source *callee)
{
	return caller->object && callee->object;
}

static struct wm_call_key embedded_key(const struct wm_calls *calls, struct wm_call_key key)
{
	key.caller_dso = calls->sources.items[key.caller_dso].embedded;
	key.callee_dso = calls->sources.items[key.callee_dso].embedded;
	return key;
}

int wm_calls_may_differ(struct wm_calls *calls, struct wm_symbolizer *symbolizer,
			const struct wm_call_key *key)
{
	if (!wm_vec_extend_to(&calls->sources,
			      (size_t)WM_MAX(key->caller_dso, key->callee_dso) + 1))
		return -ENOMEM;

	struct wm_call_source *caller = &calls->sources.items[key->caller_dso],
			      *callee = &calls->sources.items[key->callee_dso];

	if ((!caller->sought && seek_source(symbolizer, key->caller_dso, caller) < 0) ||
	    (!callee->sought && seek_source(symbolizer, key->callee_dso, callee) < 0))
		return -ENOMEM;
	if (asks_binaries(caller, callee))
		return caller->tells || callee->tells;

	struct wm_call_key stored = embedded_key(calls, *key);

	return wm_table_get(&symbolizer->embedded.calls, &stored) != NULL;
}

int wm_calls_path(const struct wm_calls *calls, const struct wm_symbolizer *symbolizer,
		  const struct wm_call_key *key, bool wants_jumps, struct wm_call_path *path)
{
	const struct wm_call_source *caller = &calls->sources.items[key->caller_dso],
				    *callee = &calls->sources.items[key->callee_dso];
	struct wm_call_key stored = embedded_key(calls, *key);

	if (asks_binaries(caller, callee))
		return wm_call_path_find((struct wm_call_end){ caller->object, key->caller_offset },
					 (struct wm_call_end){ callee->object, key->callee_offset },
					 wants_jumps, path);
	wm_embedded_call_path(&symbolizer->embedded, &stored, path);
	return 0;
}
