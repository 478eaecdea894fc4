#include "formats/script/places.h"

#include <limits.h>

#include "formats/perfdata_builder.h"
#include "formats/text/sums.h"
#include "symbols/names.h"

/* Offsets for frames whose printed address is taken, or is none that code can have. */
#define SPARE_USER_OFFSETS (WM_BIT(WM_SCRIPT_OBJECT_BITS) - WM_BIT(40))
#define SPARE_KERNEL_OFFSETS WM_BIT(63)

void wm_script_places_free(struct wm_script_places *places)
{
	wm_strings_free(&places->objects);
	wm_vec_free(&places->chain);
	wm_table_free(&places->all);
	wm_table_free(&places->spots);
}

static const struct wm_printed_frame *printed(const struct wm_script_places *places,
					      struct wm_script_call call)
{
	return &places->samples->frames.items[call.frame].printed;
}

/* With source lines, perf says it there. */
static bool is_inlined(const struct wm_script_places *places, struct wm_script_call call)
{
	return printed(places, call)->inlined ||
	       (call.source != WM_NONE && places->samples->sources.items[call.source].inlined);
}

/* How many of the innermost calls are the kernel's. Modules may go by any name. */
static size_t count_kernel_calls(const struct wm_script_places *places,
				 const struct wm_script_call *calls, size_t count)
{
	while (count && !places->samples->frames.items[calls[count - 1].frame].in_kernel)
		count--;
	return count;
}

static bool is_own_offset(uint64_t offset, bool in_kernel)
{
	if (!in_kernel)
		return offset < SPARE_USER_OFFSETS;
	return offset < WM_CONTEXT_LOWEST - 1 &&
	       (offset >= SPARE_KERNEL_OFFSETS + WM_BIT(40) || (offset && offset <= UINT32_MAX));
}

static int object_of(struct wm_script_places *places, const struct wm_script_place *place,
		     struct wm_error *err)
{
	struct wm_bytes name = printed(places, place->key.call)->object;

	if (!places->objects.all.count && !wm_strings_intern(&places->objects, "[kernel.kallsyms]"))
		return -ENOMEM;
	if (place->key.in_kernel)
		return WM_SCRIPT_KERNEL;
	name = wm_text_first(name, WM_MIN(name.size, (size_t)PATH_MAX));
	name = name.size ? name : wm_text(WM_UNKNOWN_NAME);

	uint32_t id = wm_strings_id(&places->objects, (const char *)name.data, name.size);

	if (id == WM_NONE)
		return -ENOMEM;
	if (id > WM_SCRIPT_MAX_OBJECTS)
		return wm_fail(err, E2BIG, "it names over %d objects", WM_SCRIPT_MAX_OBJECTS);
	return (int)id;
}

/* A return address stands for the byte before it. */
static int give_address(struct wm_script_places *places, struct wm_script_place *place,
			struct wm_error *err)
{
	int object = object_of(places, place, err);

	if (object < 0)
		return object;

	bool in_kernel = object == WM_SCRIPT_KERNEL;
	struct wm_script_spot_key key = {
		(uint64_t)object, printed(places, place->key.call)->address - place->key.returns
	};

	if (!is_own_offset(key.offset, in_kernel) || wm_table_get(&places->spots, &key))
		key.offset = (in_kernel ? SPARE_KERNEL_OFFSETS : SPARE_USER_OFFSETS) +
			     places->spare_offsets++;

	struct wm_script_spot *spot = wm_table_put(&places->spots, &key);

	if (!spot)
		return -ENOMEM;
	spot->place = wm_table_id(&places->all, place);
	place->address = (key.object << WM_SCRIPT_OBJECT_BITS) + key.offset + place->key.returns;
	return 0;
}

/*
 * Adds the first call to the chain with those that it is inlined into, and returns their number.
 * perf also calls a function inlined whose symbol has another name; then no caller has its address.
 */
static int add_place(struct wm_script_places *places, const struct wm_script_call *calls,
		     size_t count, bool returns, bool in_kernel, struct wm_error *err)
{
	struct wm_script_place_key key = { .inner = WM_NONE, returns, in_kernel };
	struct wm_script_place *place;
	size_t taken = 0;

	do {
		key.call = calls[taken++];
		if (!(place = wm_table_put(&places->all, &key)))
			return -ENOMEM;
		key.inner = wm_table_id(&places->all, place);
	} while (taken < WM_MIN(count, (size_t)WM_MAX_INLINES) && is_inlined(places, key.call) &&
		 printed(places, calls[taken])->address == printed(places, key.call)->address);

	int rc = place->address ? 0 : give_address(places, place, err);

	return rc ?: wm_vec_push(&places->chain, place->address) ? (int)taken : -ENOMEM;
}

/* Returns the number of addresses that it has added, which is at most room. */
static int add_part(struct wm_script_places *places, const struct wm_script_call *calls,
		    size_t count, bool in_kernel, int room, struct wm_error *err)
{
	int added = 0;

	if (count && !wm_vec_push(&places->chain, in_kernel ? WM_CONTEXT_KERNEL : WM_CONTEXT_USER))
		return -ENOMEM;
	for (size_t at = 0; at < count && added < room; added++) {
		int taken = add_place(places, calls + at, count - at, added > 0, in_kernel, err);

		if (taken < 0)
			return taken;
		at += (size_t)taken;
	}
	return added;
}

int wm_script_places_chain(struct wm_script_places *places, const struct wm_script_sample *sample,
			   struct wm_error *err)
{
	places->chain.count = 0;
	if (!sample->depth)
		return 0;

	const struct wm_script_call *calls = places->samples->calls.items + sample->first_call;
	struct wm_bytes root = printed(places, calls[sample->depth - 1])->function;
	uint64_t marker = sample->depth == 1 ? wm_unsampled_ip_ending(root) : 0;
	bool is_cut = wm_text_is(root, WM_CUT_NAME);
	size_t count = sample->depth - is_cut, in_kernel = count_kernel_calls(places, calls, count);

	if (marker)
		return wm_vec_append(&places->chain, ((uint64_t[]){ WM_CONTEXT_USER, marker }), 2)
			       ? 0
			       : -ENOMEM;
	while (in_kernel < count &&
	       wm_address_is_kernel(printed(places, calls[in_kernel])->address))
		in_kernel++;

	int room = WM_BUILDER_MAX_DEPTH + 1;
	int inner = add_part(places, calls, in_kernel, true, room, err);
	int outer = inner < 0 ? inner
			      : add_part(places, calls + in_kernel, count - in_kernel, false,
					 room - inner, err);

	if (outer < 0)
		return outer;
	places->too_deep += inner + outer == room;
	is_cut |= inner + outer == room ||
		  (places->has_kernel_limit && inner + outer == WM_KERNEL_MAX_STACK);
	return !is_cut || wm_vec_push(&places->chain, 0) ? 0 : -ENOMEM;
}

/* NULL for an empty text, and when memory runs out, which the embedder then reports. */
static const char *terminated(struct wm_embedder *embedder, struct wm_bytes text)
{
	if (!text.size)
		return NULL;

	uint32_t id = wm_strings_id(&embedder->strings, (const char *)text.data, text.size);

	if (id != WM_NONE)
		return embedder->strings.all.items[id];
	embedder->body.error = -ENOMEM;
	return NULL;
}

static void describe(const struct wm_script_places *places, uint32_t id,
		     struct wm_embedder *embedder, struct wm_place *place)
{
	const struct wm_script_place_key *key = &places->all.items[id].key;
	const struct wm_printed_frame *outermost = printed(places, key->call);
	bool is_named = key->inner != WM_NONE || !wm_text_is(outermost->function, WM_UNKNOWN_NAME);

	place->function_offset = outermost->offset - (outermost->offset && key->returns);
	for (place->depth = 0; is_named && id != WM_NONE; id = places->all.items[id].key.inner) {
		struct wm_script_call call = places->all.items[id].key.call;
		struct wm_script_source source =
			call.source == WM_NONE ? (struct wm_script_source){}
					       : places->samples->sources.items[call.source];

		place->frames[place->depth++] = (struct wm_source_frame){
			terminated(embedder, printed(places, call)->function) ?: WM_UNKNOWN_NAME,
			terminated(embedder, source.file), source.line
		};
	}
}

static int by_object_and_offset(const void *left, const void *right)
{
	const struct wm_script_spot_key *a = left, *b = right;

	return WM_COMPARE(a->object, b->object) ?: WM_COMPARE(a->offset, b->offset);
}

int wm_script_places_embed(struct wm_script_places *places, struct wm_out *names)
{
	struct wm_embedder embedder = WM_EMBEDDER;
	struct wm_place place;

	wm_vec_sort(&places->spots, by_object_and_offset);
	wm_vec_each(spot, &places->spots) {
		uint64_t object = spot->key.object;

		if (spot == places->spots.items || spot[-1].key.object != object)
			wm_embedder_begin_dso(
				&embedder,
				&(struct wm_dso_key){ places->objects.all.items[object] });
		describe(places, spot->place, &embedder, &place);
		wm_embedder_add_place(&embedder, spot->key.offset, 0, &place);
		if (spot == wm_vec_last(&places->spots) || spot[1].key.object != object)
			wm_embedder_end_dso(&embedder, NULL);
	}
	return wm_embedder_finish(&embedder, names);
}
