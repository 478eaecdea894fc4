/* What the public functions of libwaymark share: options that can grow, and errors handed out. */
#pragma once

#include "base/error.h"

/*
 * Copies a caller's options, which begin with their size and may be NULL, into our version of the
 * struct. Fields that the caller lacks are zero; those that we lack must be.
 */
int wm_options_import(void *ours, size_t our_size, const void *theirs, struct wm_error *err);

/* Returns rc. If it is a failure, gives its message to the caller, whose error may be NULL. */
int wm_error_export(struct wm_error *theirs, const struct wm_error *ours, int rc);
