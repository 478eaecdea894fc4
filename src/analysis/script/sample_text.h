/* The text of a sample's less common fields. fields is a set of WM_FIELD bits. */
#pragma once

#include "analysis/script/fields.h"

/* Those that stand before the ip: the data address, its source, and weights. */
void wm_write_memory_fields(const struct wm_sample *sample, const struct wm_attr *attr,
			    uint64_t fields, struct wm_out *out);
/* They follow the ip or the stack. arch is a header's, and may be NULL. */
void wm_write_register_fields(const struct wm_sample *sample, const struct wm_attr *attr,
			      const char *arch, uint64_t fields, struct wm_out *out);
/* Those that end the line, after any branches. */
void wm_write_last_fields(const struct wm_sample *sample, const struct wm_attr *attr,
			  uint64_t fields, struct wm_out *out);

void wm_write_counts(const struct wm_read *read, uint64_t read_format, struct wm_out *out);
void wm_write_hex_bytes(struct wm_bytes bytes, struct wm_out *out);
