/*
 * Recognises what a later waymark stored in a form that this one cannot read. Each decoder passes
 * over such data; the reader counts it here, so that every command says that something is missing.
 */
#pragma once

#include "abi/record.h"

/* Of a sample with raw data. */
bool wm_sample_is_too_new(const struct wm_attr *attr, struct wm_bytes raw);
/* Of an event whose samples waymark defines. */
bool wm_attr_is_too_new(const struct wm_attr *attr);
