#include "symbols/locations.h"

#include "object/elf/elf_file.h"
#include "perfdata/payload/unsampled.h"

int wm_locations_init(struct wm_locations *locations, struct wm_symbolizer *symbolizer)
{
	struct wm_location_key cut = { .offset = UINT64_MAX, .occupant = UINT32_MAX };

	*locations = (struct wm_locations){ .symbolizer = symbolizer };
	locations->cache = calloc(WM_BIT(WM_LOCATION_CACHE_BITS), sizeof(*locations->cache));
	locations->noted_calls =
		calloc(WM_BIT(WM_NOTED_CALL_BITS), sizeof(*locations->noted_calls));
	return locations->cache && locations->noted_calls && wm_table_put(&locations->all, &cut)
		       ? 0
		       : -ENOMEM;
}

void wm_locations_free(struct wm_locations *locations)
{
	wm_table_free(&locations->all);
	wm_calls_free(&locations->calls);
	free(wm_take(locations->cache));
	free(wm_take(locations->noted_calls));
}

void wm_locations_forget(struct wm_locations *locations, uint64_t since)
{
	for (size_t i = locations->all.count; --i > WM_CUT_LOCATION;)
		if (locations->all.items[i].last_sought < since)
			wm_table_remove(&locations->all, &locations->all.items[i]);
	for (size_t i = locations->calls.all.count; i-- > 0;)
		if (locations->calls.all.items[i].last_seen < since)
			wm_table_remove(&locations->calls.all, &locations->calls.all.items[i]);
	wm_vec_free(&locations->calls.sources);
	locations->next_replacement = 0;
}

static uint32_t dso_without_mapping(enum wm_cpu_mode mode)
{
	switch (mode) {
	case WM_MODE_KERNEL:
		return WM_KERNEL_DSO;
	case WM_MODE_HYPERVISOR:
		return WM_HYPERVISOR_DSO;
	case WM_MODE_GUEST_KERNEL:
		return WM_GUEST_KERNEL_DSO;
	case WM_MODE_GUEST_USER:
		return WM_GUEST_DSO;
	default:
		return WM_UNKNOWN_DSO;
	}
}

struct wm_code_point wm_view_point(const struct wm_machine *machine, const struct wm_view *view,
				   uint64_t address, enum wm_cpu_mode mode)
{
	const struct wm_mapping *mapping = NULL;

	if (wm_ip_is_unsampled(address))
		return (struct wm_code_point){ WM_UNSAMPLED_DSO +
					       (uint32_t)(address - WM_UNSAMPLED_IP) };
	if (wm_is_language_address(address))
		return (struct wm_code_point){ WM_LANGUAGE_DSO + wm_language_address_dso(address),
					       wm_language_address_number(address) };
	if (mode == WM_MODE_USER || mode == WM_MODE_UNKNOWN)
		mapping = wm_space_find(view->process->space, address);
	if (!mapping && (mode == WM_MODE_KERNEL || mode == WM_MODE_UNKNOWN))
		mapping = wm_space_find(machine->kernel, address);
	if (!mapping)
		return (struct wm_code_point){ dso_without_mapping(mode), address, view->time };
	return (struct wm_code_point){ mapping->dso, address - mapping->start + mapping->offset,
				       view->time };
}

/* Follows the code that has had an address until it reaches the one there at the time. */
static struct wm_location *find_occupant(struct wm_locations *locations, struct wm_location_key key,
					 uint64_t time)
{
	struct wm_symbolizer *symbolizer = locations->symbolizer;

	for (;; key.occupant++) {
		size_t known = locations->all.count;
		struct wm_location *location = wm_table_put(&locations->all, &key);

		if (!location)
			return NULL;
		if (locations->all.count > known) {
			location->first_seen = time;
			location->replaced = UINT64_MAX;
		}
		location->last_sought = time;
		if (!wm_symbolizer_names_change(symbolizer, key.dso))
			return location;
		if (location->replaced == UINT64_MAX &&
		    wm_symbolizer_replaced_at(symbolizer, wm_location_point(location),
					      &location->replaced) < 0)
			return NULL;
		if (time < location->replaced || location->replaced == UINT64_MAX)
			return location;
	}
}

/* The recorder reads a file's symbols as soon as they are needed, before a build overwrites it. */
static int keep_symbols(struct wm_symbolizer *symbolizer, uint32_t dso)
{
	const struct wm_binary *binary = wm_binaries_get(&symbolizer->binaries, dso);

	if (!binary)
		return -ENOMEM;
	return binary->object ? wm_object_keep_symbols(binary->object) : 0;
}

static uint64_t file_offset_of(struct wm_symbolizer *symbolizer, struct wm_code_point point)
{
	if (!wm_machine_dso(symbolizer->machine, point.dso)->counts_from_base)
		return point.offset;

	const struct wm_binary *binary = wm_binaries_get(&symbolizer->binaries, point.dso);

	return binary && binary->object ? wm_object_offset_from_base(binary->object, point.offset)
					: point.offset;
}

uint32_t wm_locate_uncached(struct wm_locations *locations, const struct wm_view *view,
			    uint64_t address, unsigned how)
{
	struct wm_symbolizer *symbolizer = locations->symbolizer;
	enum wm_cpu_mode mode = how & WM_MISC_MODE_MASK;
	bool is_return = how & WM_RETURN_ADDRESS && !wm_is_language_address(address);
	struct wm_code_point point =
		wm_view_point(symbolizer->machine, view, address - is_return, mode);
	struct wm_location_key key = {
		.offset = file_offset_of(symbolizer, point),
		.dso = point.dso,
		.is_return = is_return,
		.in_kernel = mode == WM_MODE_KERNEL || mode == WM_MODE_GUEST_KERNEL,
	};
	const struct wm_location *location = find_occupant(locations, key, view->time);

	if (!location ||
	    (symbolizer->origin.live && keep_symbols(symbolizer, point.dso) == -ENOMEM))
		return WM_NONE;
	if (point.dso == WM_KERNEL_DSO && !symbolizer->origin.live &&
	    !symbolizer->embedded.dsos.count)
		wm_kernel_names_expect(&symbolizer->kernel);
	locations->next_replacement = WM_MIN(locations->next_replacement, location->replaced);
	return wm_table_id(&locations->all, location);
}

static struct wm_call_key call_between(const struct wm_locations *locations, uint32_t caller,
				       uint32_t callee)
{
	const struct wm_location_key *from = &locations->all.items[caller].key,
				     *to = &locations->all.items[callee].key;

	return (struct wm_call_key){ from->offset, to->offset, from->dso, to->dso };
}

int wm_locations_note_call(struct wm_locations *locations, uint32_t caller, uint32_t callee,
			   uint64_t time)
{
	const struct wm_machine *machine = locations->symbolizer->machine;
	struct wm_call_key key = call_between(locations, caller, callee);

	if (wm_machine_dso(machine, key.caller_dso)->kind != WM_DSO_FILE ||
	    wm_machine_dso(machine, key.callee_dso)->kind != WM_DSO_FILE)
		return 0;

	struct wm_known_call *call = wm_table_put(&locations->calls.all, &key);

	if (call)
		call->last_seen = time;
	return call ? 0 : -ENOMEM;
}

static int add_to_path(struct wm_locations *locations, struct wm_location_key key, uint64_t time)
{
	const struct wm_location *location = find_occupant(locations, key, time);

	return location && wm_vec_push(&locations->calls.locations,
				       wm_table_id(&locations->all, location))
		       ? 0
		       : -ENOMEM;
}

static int locate_path(struct wm_locations *locations, struct wm_known_call *call, uint32_t callee)
{
	struct wm_location last = locations->all.items[callee];
	bool wants_jumps = locations->use_of_calls == WM_CALLS_WITH_JUMPS;
	struct wm_call_path path;
	int rc = wm_calls_path(&locations->calls, locations->symbolizer, &call->key, wants_jumps,
			       &path);

	if (!wants_jumps)
		path.count = 0;
	if (rc < 0 || wm_call_is_plain(&path))
		return rc;
	call->first = (uint32_t)locations->calls.locations.count;
	for (const struct wm_jump *jump = path.jumps; rc == 0 && jump < path.jumps + path.count;
	     jump++) {
		struct wm_location_key key = {
			.offset = jump->offset,
			.dso = jump->in_callees_file ? call->key.callee_dso : call->key.caller_dso,
			.is_return = true,
			.variant = jump->variant,
		};

		rc = add_to_path(locations, key, last.first_seen);
	}
	last.key.variant = path.callee_variant;
	rc = rc ?: add_to_path(locations, last.key, last.first_seen);
	call->count = rc < 0 ? 0 : path.count + 1;
	return rc;
}

int wm_locations_of_call(struct wm_locations *locations, uint32_t caller, uint32_t callee,
			 const uint32_t **path)
{
	struct wm_calls *calls = &locations->calls;
	const struct wm_location_key *from = &locations->all.items[caller].key;

	if (locations->use_of_calls == WM_CALLS_UNUSED || !from->is_return || from->in_kernel)
		return 0;

	struct wm_call_key key = call_between(locations, caller, callee);
	size_t known = calls->all.count;
	int rc = wm_calls_may_differ(calls, locations->symbolizer, &key);

	if (rc <= 0)
		return rc;

	struct wm_known_call *call = wm_table_put(&calls->all, &key);

	if (!call || (calls->all.count > known && locate_path(locations, call, callee) < 0))
		return -ENOMEM;
	*path = call->count ? calls->locations.items + call->first : NULL;
	return (int)call->count;
}
