/*
 * Keeps a recorder that runs for days at its size, by letting go of what no coming file can need.
 */
#pragma once

#include "record/convert/converter.h"

/*
 * Call it as each segment begins, with the beginning of the oldest that is still to be written.
 * Files stay open while a process maps them or an address in them awaits its name.
 */
int wm_forget_before(struct wm_converter *converter, uint64_t time);
