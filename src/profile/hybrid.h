/* A hybrid CPU has a half of each event for each kind of core. Views add the halves up. */
#pragma once

#include "perfdata/read/reader.h"
#include "profile/filter.h"

/*
 * Fills in, for each of the recording's events, the event that its samples count for. Where
 * several halves pass the filter, that is a new one in the reader's header; else the event itself.
 */
int wm_join_halves(struct wm_reader *reader, const struct wm_filter *filter, wm_u32_vec *wholes);
