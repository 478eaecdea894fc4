/*
 * Opens each file when its mapping appears, through the target's own view of the file system, and
 * checks that it is the one that was mapped. The open file then outlasts deletion, replacement and
 * the end of its container.
 */
#pragma once

#include "tracker/tracker.h"

struct wm_witness {
	struct wm_tracker *tracker;
	struct wm_out *notes;
	uint64_t stretch; /* counts the stretches of records that must each stand alone */

	WM_TABLE(struct wm_sighting {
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
void wm_witness_free(struct wm_witness *witness);

/* Follows wm_binaries_release: lets go of what has been closed, and of roots that nothing uses. */
void wm_witness_release(struct wm_witness *witness);

/*
 * Applies an MMAP2 record to the tracker. First it writes down a file that is new or has changed.
 */
int wm_witness_mapping(struct wm_witness *witness, const struct wm_record *record);
