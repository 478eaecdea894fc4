/*
 * A HEADER_BUILD_ID record: which build a path held. The build-id feature is a list of them.
 *
 * waymark also writes one among the data when it first sees a file, so that a killed recording
 * has it. After the path, where perf does not look, it adds the inode that it read the id from
 * and the time from which the note holds, since one path may hold several builds in turn.
 */
#pragma once

#include "abi/record.h"
#include "base/os/access.h"
#include "base/out.h"

struct wm_file_note {
	const char *path;
	struct wm_build_id build_id;
	enum wm_cpu_mode mode;

	bool too_new;  /* a later waymark added something else after the path */
	bool verified; /* it has the fields below */
	struct wm_inode inode;
	uint64_t since;    /* on the samples' clock */
	uint64_t modified; /* the file's mtime, which stands in where there is no build id */
	struct wm_credentials user; /* of the process that mapped it */
	bool contained;             /* that process had another root directory */
};

/* Reads one record from cur. The path points into it. */
bool wm_file_note_decode(struct wm_cursor *cur, struct wm_file_note *note);
void wm_file_note_encode(const struct wm_file_note *note, struct wm_out *out);
