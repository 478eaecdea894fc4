#include "fleet/kinds.h"

enum wm_fleet_kind wm_fleet_kind_of(const struct wm_attr *attr)
{
	if (wm_attr_is_clock(attr))
		return WM_KIND_CPU_TIME;
	if (wm_attr_is_cycles(attr))
		return WM_KIND_CYCLES;
	return (enum wm_fleet_kind)(WM_KIND_COUNT + wm_op_kind_of(attr));
}

const char *wm_fleet_kind_name(enum wm_fleet_kind kind)
{
	static const char *const names[] = {
		[WM_KIND_CPU_TIME] = "cpu-time",
		[WM_KIND_CYCLES] = "cycles",
		[WM_KIND_COUNT] = "count",
	};

	return kind < WM_COUNT(names) ? names[kind] : wm_op_kind_name(wm_fleet_kind_op(kind));
}

enum wm_fleet_kind wm_fleet_kind_named(const char *name)
{
	enum wm_fleet_kind kind = 0;

	while (kind < WM_KIND_UNKNOWN && strcmp(name, wm_fleet_kind_name(kind)) != 0)
		kind++;
	return kind;
}
