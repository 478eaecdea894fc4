/*
 * What each process has mapped, and what processes have in common. Files are matched by identity
 * and pages by their offset in the file, so neither paths nor virtual addresses matter.
 *
 * A process is shown as it was at the end of the filter's range of time, or when it exited.
 */
#pragma once

#include "base/text/grid.h"
#include "profile/profile.h"

/* Recordings do not give their page size, and every size is a multiple of this one. */
enum { WM_MAPS_PAGE = 4096 };

#define WM_WHOLE_FILE UINT64_MAX

struct wm_maps_process {
	int32_t pid;
	const char *comm;
	uint64_t exit_time; /* UINT64_MAX while it lives */
	bool chosen;        /* by the filter */
	struct wm_space *space;
	WM_VEC(struct wm_mapping) shown; /* from the lowest up, once all is read */
};

struct wm_maps_file {
	/* The kernel gives one or the other. */
	struct wm_file_identity {
		struct wm_inode inode;
		struct wm_build_id build_id;
	} key;
	const char *path; /* the first that it was seen under */
};

/* One process's use of a file, or of one page of it. */
struct wm_use {
	struct wm_use_key {
		uint32_t file;
		uint32_t process;
		uint64_t offset; /* or WM_WHOLE_FILE */
	} key;
	const char *path;
	uint64_t address; /* of the page, or of the first mapping or page that was seen */
	uint64_t samples; /* whose data address was in it */
	bool may_be_copy; /* touched through a private mapping that can be written */
};

/* The uses of one file or page by several processes. */
struct wm_sharing {
	const struct wm_use *uses;
	size_t count;
	uint64_t samples;
	uint64_t bytes; /* of a file: how many are mapped by more than one process */
	uint64_t pages; /* of a file: how many are touched by more than one */
};

struct wm_maps {
	const struct wm_profile *profile;
	WM_VEC(struct wm_maps_process) processes;
	WM_TABLE(struct wm_latest_process {
		int32_t key; /* pid */
		uint32_t index;
	}) latest;
	bool has_addresses; /* the samples have data addresses */
	bool has_gaps;      /* some of them stand for more than one event */

	WM_TABLE(struct wm_maps_file) files;
	WM_TABLE(struct wm_use) uses;
	/* The most widely shared first. */
	WM_VEC(struct wm_sharing) shared_files, shared_pages;
};

/*
 * Reads the rest of a profile, which was opened with unfiltered_records and must outlive maps.
 * mapped's dsos choose among the mapped files. Free maps even on failure.
 */
int wm_maps_read(struct wm_profile *profile, const struct wm_filter *mapped, struct wm_maps *maps,
		 struct wm_error *err);
/* Fills in shared_files and shared_pages. */
int wm_maps_find_shared(struct wm_maps *maps);
void wm_maps_free(struct wm_maps *maps);

/* Counts a sample whose data address lies in a process's mapping. */
int wm_maps_touch(struct wm_maps *maps, uint32_t process, const struct wm_mapping *mapping,
		  uint64_t address);

/* A mapping as it is shown. */
struct wm_mapping_facts {
	const char *name;
	char permissions[5]; /* as in /proc/PID/maps */
	uint64_t offset;
	struct wm_inode inode;
	struct wm_build_id build_id;
};

struct wm_mapping_facts wm_maps_facts(const struct wm_maps *maps, const struct wm_mapping *mapping);

static inline bool wm_inode_is_known(const struct wm_inode *inode)
{
	return inode->number || inode->major || inode->minor;
}

/* width is the terminal's, or 0 to shorten nothing. page_limit is 0 for none. */
void wm_maps_write_text(const struct wm_maps *maps, size_t width, struct wm_out *out);
void wm_maps_write_json(const struct wm_maps *maps, struct wm_out *out);
void wm_maps_write_csv(const struct wm_maps *maps, struct wm_out *out);
void wm_shared_write_text(const struct wm_maps *maps, size_t width, size_t page_limit,
			  struct wm_out *out);
void wm_shared_write_json(const struct wm_maps *maps, struct wm_out *out);
void wm_shared_write_csv(const struct wm_maps *maps, struct wm_out *out);
