/* Reads ahead of naming, for objects with much DWARF: each in one pass, and several at once. */
#pragma once

#include "symbols/locations.h"

/* For all the locations. Starts threads only if there are several such objects. */
int wm_prepare_large_objects(struct wm_locations *locations);
