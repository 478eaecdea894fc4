/*
 * The records that bring a reader to where a machine is now, so that what follows them stands
 * alone. They keep their old times, by which files and generated code are told apart.
 */
#pragma once

#include "machine/machine.h"
#include "record/synthesize.h"

/* Appends the notes on files to notes, and gives the other records to taker. */
int wm_describe_machine(const struct wm_machine *machine, struct wm_out *notes,
			struct wm_record_sink sink);
