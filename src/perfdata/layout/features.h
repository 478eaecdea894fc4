/* Between a header's fields and the feature sections that store them. */
#pragma once

#include "perfdata/layout/header.h"

/*
 * Keeps a copy of the section and takes what it can from it. -EBADMSG if it is malformed, which
 * leaves the header usable.
 */
int wm_feature_decode(struct wm_header *header, uint32_t feature, struct wm_bytes section);

/* Appends the feature's section and returns true, if the header has something to say in it. */
bool wm_feature_encode(const struct wm_header *header, uint32_t feature, struct wm_out *out);

/* The size at which all of the header's attrs are written. */
uint32_t wm_header_attr_size(const struct wm_header *header);
