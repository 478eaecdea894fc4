/* The unwinder: registers and stack bytes in, addresses out. */
#pragma once

#include "unwind/snapshot.h"

int wm_unwinder_create(struct wm_unwinder **unwinder);
void wm_unwinder_free(struct wm_unwinder *unwinder);

/* The registers worth asking the kernel for, as sample_regs_user. */
uint64_t wm_unwind_regs_mask(enum wm_arch arch);

/*
 * The result's addresses last until the next call. The objects that map gives must outlive the
 * unwinder. Fails only for lack of memory.
 */
int wm_unwind(struct wm_unwinder *unwinder, const struct wm_snapshot *snapshot,
	      const struct wm_code_map *map, struct wm_unwound *result);
