/* Who calls a function, as far as its file shows. */
#pragma once

#include "record/probes/code_file.h"

/* Appends where the file's direct calls of a function return to, until there are over most. */
int wm_find_landings(struct wm_code_file *file, uint64_t function, size_t most,
		     wm_u64_vec *landings);

/*
 * For x86-64, where bytes that only look like a reference count as one. The first tells whether the
 * loaded data has the function's address, as an export, a pointer or a relocation does. The second
 * counts the calls, jumps and other instructions that have its distance.
 */
bool wm_is_pointed_at(struct wm_code_file *file, uint64_t function);
size_t wm_count_references(struct wm_code_file *file, uint64_t function);
