/* The lines of an untrusted regular file, in little memory and with no copy of each. */
#pragma once

#include "base/vec.h"

struct wm_line_reader {
	int fd; /* -1 once the file has ended */
	WM_VEC(char) buffer;
	size_t taken;
	size_t allowance; /* bytes that may still be read */
	int error;        /* 0, or why the lines ended early: -EFBIG beyond the limit */
};

/* Close the reader even on failure. */
int wm_line_reader_open(struct wm_line_reader *reader, const char *path, size_t limit);
void wm_line_reader_close(struct wm_line_reader *reader);

/* A line with a NUL for its LF or CRLF, the caller's until the next call. NULL at the end. */
char *wm_line_reader_next(struct wm_line_reader *reader, size_t *size);
