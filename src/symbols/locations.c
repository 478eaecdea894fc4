#include "symbols/locations.h"

#include "object/elf/elf_file.h"
#include "perfdata/payload/unsampled.h"

int wm_locations_init(struct wm_locations *locations, struct wm_symbolizer *symbolizer)
{
	struct wm_location_key cut = { .offset = UINT64_MAX, .occupant = UINT32_MAX };

	*locations = (struct wm_locations){ .symbolizer = symbolizer };
	locations->cache = calloc(WM_BIT(WM_LOCATION_CACHE_BITS), sizeof(*locations->cache));
	return locations->cache && wm_table_put(&locations->all, &cut) ? 0 : -ENOMEM;
}

void wm_locations_free(struct wm_locations *locations)
{
	wm_table_free(&locations->all);
	free(wm_take(locations->cache));
}

void wm_locations_forget(struct wm_locations *locations, uint64_t since)
{
	for (size_t i = locations->all.count; --i > WM_CUT_LOCATION;)
		if (locations->all.items[i].last_sought < since)
			wm_table_remove(&locations->all, &locations->all.items[i]);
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
	bool is_return = how & WM_RETURN_ADDRESS;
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
