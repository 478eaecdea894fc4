/* Wall-clock times, in nanoseconds since 1970, as people write them. */
#pragma once

#include "base/text/units.h"

/*
 * A duration before now, such as "15m"; or "2026-03-01", "2026-03-01T14:30" or
 * "2026-03-01 14:30:05", in local time unless "Z" or an offset such as "+02:00" follows.
 */
bool wm_parse_date(const char *text, uint64_t now, uint64_t *time);

/* "2026-03-01T14:30:05Z" */
struct wm_short_text wm_date_text(uint64_t time);
