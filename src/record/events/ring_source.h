/* A sampler's rings and events as sources of records, one for each thread that drains them. */
#pragma once

#include "record/events/sampler.h"

/* Once the sampler has all its events. It must outlive the context's sources. */
int wm_ring_sources_add(struct wm_sampler *sampler);
