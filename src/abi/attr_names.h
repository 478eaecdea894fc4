/* The names of an attr's fields and of their bits, as the kernel spells them. */
#pragma once

#include "abi/attr.h"
#include "base/text/units.h"

enum wm_attr_notation { WM_ATTR_DECIMAL, WM_ATTR_HEX, WM_ATTR_BITS };

struct wm_attr_field {
	const char *name;
	uint64_t value;
	enum wm_attr_notation notation;
	const char *bit_names; /* each ends with a space */
};

enum { WM_ATTR_MAX_FIELDS = 24 };

/* Fills in the fields that are set, and type and config always. Returns how many. */
size_t wm_attr_fields(const struct wm_attr *attr, struct wm_attr_field fields[WM_ATTR_MAX_FIELDS]);

/* "bit 41" for one that is newer than we are. */
struct wm_short_text wm_attr_bit_name(const struct wm_attr_field *field, unsigned bit);
