/*
 * What an event's periods are. Its name does not say: anyone may name an event anything. The tables
 * hold these by name, so a name is for ever, and the numbers are not.
 */
#pragma once

#include "perfdata/payload/activity.h"

/* In the order in which a profile lists its events, since exports take the first. */
enum wm_fleet_kind {
	WM_KIND_CPU_TIME,
	WM_KIND_CYCLES,
	WM_KIND_COUNT,
	WM_KIND_UNKNOWN = WM_KIND_COUNT + WM_OP_KINDS, /* the operations lie before this */
};

enum wm_fleet_kind wm_fleet_kind_of(const struct wm_attr *attr);
const char *wm_fleet_kind_name(enum wm_fleet_kind kind);
enum wm_fleet_kind wm_fleet_kind_named(const char *name);

static inline enum wm_op_kind wm_fleet_kind_op(enum wm_fleet_kind kind)
{
	return kind > WM_KIND_COUNT ? (enum wm_op_kind)(kind - WM_KIND_COUNT) : WM_NO_OP;
}
