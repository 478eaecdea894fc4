/* Says why a name cannot be probed, and what may have been meant. */
#pragma once

#include "record/probes/file_set.h"
#include "record/probes/spec.h"

/* is_named is whether the user chose the files. */
int wm_fail_for_function(const wm_code_files *files, bool is_named, const char *name,
			 struct wm_error *err);
int wm_fail_for_usdt(const wm_code_files *files, const struct wm_point *point,
		     struct wm_error *err);

/* As wm_code_file_find, but fails for a name that stands for no code that runs. */
int wm_find_functions(struct wm_code_file *file, const char *name, wm_function_refs *found,
		      struct wm_error *err);
