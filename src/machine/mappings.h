/* The half of the machine that follows mappings; machine.c follows tasks. */
#pragma once

#include "machine/tasks.h"

int wm_machine_map_user(struct wm_machine *machine, struct wm_process *process,
			const struct wm_record *record);
int wm_machine_map_kernel(struct wm_machine *machine, const struct wm_record *record);
int wm_machine_map_ksymbol(struct wm_machine *machine, const struct wm_record *record);

/* Gives a forked child its parent's mappings. */
int wm_machine_inherit(struct wm_machine *machine, struct wm_process *child,
		       const struct wm_process *parent);
