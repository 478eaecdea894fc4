/*
 * Finds the ELF file behind each dso, and uses it only if it is the one that was recorded. A file
 * is opened once, however many paths and processes it has.
 */
#pragma once

#include "machine/machine.h"
#include "symbols/origin.h"

struct wm_binary {
	bool sought;
	bool not_elf; /* so its code was generated */
	struct wm_object *object;
	const char *problem; /* why there is no object */
};

struct wm_binaries {
	const struct wm_machine *machine;
	const struct wm_origin *origin;
	const struct wm_search *search;

	WM_VEC(struct wm_binary) by_dso;
	WM_TABLE(struct wm_open_file {
		struct wm_file_version {
			uint64_t device;
			uint64_t inode;
			uint64_t size;
			uint64_t modified;
		} key;
		struct wm_object *object; /* NULL if it is not ELF */
	}) open_files;
	WM_VEC(struct wm_object *) objects;
	struct wm_arena arena;
};

void wm_binaries_free(struct wm_binaries *binaries);

/* Looks for a dso's file the first time. NULL when memory runs out; lasts until the next call. */
struct wm_binary *wm_binaries_get(struct wm_binaries *binaries, uint32_t id);

/*
 * For the recorder, which finds and checks files itself. The first takes over fd, and gives a NULL
 * object if the file is not ELF and has no such file in it at code_offset. The root of target,
 * which may be NULL, must stay open as long as the object.
 */
int wm_binaries_open(struct wm_binaries *binaries, int fd, const char *path, uint64_t code_offset,
		     const struct wm_access *target, struct wm_object **object);
int wm_binaries_assign(struct wm_binaries *binaries, uint32_t dso, struct wm_binary binary);

/* Closes the objects that no needed dso has. needed has a flag for each. Returns how many. */
size_t wm_binaries_release(struct wm_binaries *binaries, const bool *needed);

/* The running kernel's vdso, or a NULL object. */
int wm_binaries_own_vdso(struct wm_binaries *binaries, struct wm_object **object);
/* Gives a dso's binary the vdso that was read from a process. */
int wm_binaries_take_vdso(struct wm_binaries *binaries, uint32_t dso, struct wm_bytes image,
			  struct wm_binary *binary);
