/* The kinds of virtual machine, and which of them a binary holds. */
#pragma once

#include "abi/record.h"
#include "language/vm.h"

/* *ops is NULL if it holds none. Otherwise exports, which must be empty, get its symbols. */
int wm_vm_kind_of(struct wm_object *object, const struct wm_vm_ops **ops,
		  struct wm_exports *exports);
/* How far above their link-time addresses a mapping of code has the object's symbols. */
bool wm_vm_bias(const struct wm_object *object, const struct wm_mmap *map, uint64_t *bias);
