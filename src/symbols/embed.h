/* Gathers the names of all locations for a recording's trailer. */
#pragma once

#include "symbols/locations.h"

/* Adds the trailer's parts that have names. Warns of each dso that has none. */
int wm_embed_names(struct wm_locations *locations, struct wm_out *trailer);
