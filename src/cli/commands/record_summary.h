/* What record says at the end: the figures, and a hint for each that is poor. */
#pragma once

#include "record/recorder.h"

void cli_say_record_summary(const struct wm_record_options *options,
			    const struct wm_record_summary *summary);
