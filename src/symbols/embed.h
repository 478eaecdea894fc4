/* Gathers the names of all locations for a recording's trailer. */
#pragma once

#include "symbols/locations.h"

/* Appends what wm_embedded_read reads. Warns of each dso that has no names. */
int wm_embed_names(const struct wm_locations *locations, struct wm_out *out);
