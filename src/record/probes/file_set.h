/* A target's programs and libraries: those that it has mapped, or that its command will load. */
#pragma once

#include "abi/record.h"
#include "record/probes/code_file.h"
#include "record/target/target.h"

typedef WM_VEC(struct wm_code_file *) wm_code_files;

/* Zero-initialised, with its search, is empty. */
struct wm_file_set {
	const struct wm_search *search;
	wm_code_files all;  /* it owns these */
	wm_code_files own;  /* the target's, its program first */
	wm_u64_vec pids;    /* whose files those are */
	bool is_incomplete; /* some could not be found or read */
	WM_TABLE(struct wm_seen_mapping {
		struct wm_inode key;
		struct wm_code_file *file; /* NULL if it cannot be probed */
	}) mapped;
};

void wm_file_set_free(struct wm_file_set *set);

int wm_file_set_add_process(struct wm_file_set *set, int32_t pid);
/* command is the first word of the target's, if it has one. */
int wm_file_set_add_target(struct wm_file_set *set, const struct wm_target *target,
			   const char *command);

/*
 * Appends the files that a user may mean: the target's of that name; else a path, in the target's
 * container or here; a program on the PATH; a library; or a file here. Fails if there is none.
 */
int wm_file_set_find(struct wm_file_set *set, const char *name, wm_code_files *found,
		     struct wm_error *err);

/* For a file that is loaded or started later: has all hold the libraries that it will bring. */
int wm_file_set_foresee_libraries(struct wm_file_set *set, struct wm_code_file *file);

/* A process's mappings of code from files. Their paths are in the arena. */
struct wm_code_mappings {
	WM_VEC(struct wm_mmap) all;
	struct wm_arena paths;
};

/* A process that has gone has none. */
int wm_code_mappings_read(int32_t pid, struct wm_code_mappings *mappings);
void wm_code_mappings_free(struct wm_code_mappings *mappings);
/* *file is NULL if it cannot be probed. */
int wm_file_set_open_mapping(struct wm_file_set *set, const struct wm_mmap *map,
			     struct wm_code_file **file);
