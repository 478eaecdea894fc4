/*
 * Opens each file when its mapping appears, through the target's own view of the file system, and
 * checks that it is the one that was mapped. The open file then outlasts deletion, replacement and
 * the end of its container.
 */
#pragma once

#include "tracker/tracker.h"

struct wm_mapped_files {
	struct wm_tracker *tracker;
	struct wm_out *notes;
	uint64_t segment; /* counts the segments of records that must each stand alone */

	WM_TABLE(struct wm_mapped_file {
		struct wm_inode key;
		struct wm_binary binary;
		int root;                 /* the descriptor of one of the roots below, or -1 */
		struct wm_file_note note; /* its path is not kept */
		uint64_t noted_in;
	}) files;
	/* Where a container's debug files are looked for. */
	WM_TABLE(struct wm_foreign_root {
		struct wm_root_key {
			uint64_t device;
			uint64_t inode;
		} key;
		int fd;
	}) roots;
};

/* Free it after the tracker, whose objects refer to it. */
void wm_mapped_files_free(struct wm_mapped_files *mapped_files);

/* Follows wm_binaries_release: lets go of what has been closed, and of roots that nothing uses. */
void wm_mapped_files_release(struct wm_mapped_files *mapped_files);

/*
 * Applies an MMAP2 record to the tracker. First it writes down a file that is new or has changed.
 * It corrects a record that gives a file's code as anonymous, or generated code as a file's.
 */
int wm_mapped_files_mapping(struct wm_mapped_files *mapped_files, struct wm_record *record);
