/* Files, with the care that untrusted paths need. */
#pragma once

#include <sys/stat.h>

#include "base/out.h"

/*
 * Opens path for reading only if it is a regular file (else -ENODEV): opening a device or a FIFO
 * can block or have effects. Returns the descriptor. status may be NULL.
 */
int wm_open_regular(const char *path, struct stat *status);

int wm_pwrite_all(int fd, const void *data, size_t size, uint64_t offset);
/* -ENODATA if the file ends first. */
int wm_pread_all(int fd, void *data, size_t size, uint64_t offset);

/* Appends all of a regular file, those of /proc too, to out. -EFBIG beyond limit bytes. */
int wm_read_file(const char *path, size_t limit, struct wm_out *out);
/* The first line of a small file such as a sysctl, without its newline. */
int wm_read_line(const char *path, char *line, size_t size);
/* The number that such a file holds, or fallback. */
long wm_read_number(const char *path, long fallback);

/* A nameless file in $TMPDIR or /tmp, which goes when it is closed. Returns the descriptor. */
int wm_open_temporary(void);
/* Copies from one descriptor's position to its end. */
int wm_copy_rest(int from, int to);
