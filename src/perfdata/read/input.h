/* Gets at the bytes of a recording: a file, a pipe, or the directory of `perf record --threads`. */
#pragma once

#include "base/os/access.h"
#include "base/vec.h"
#include "perfdata/read/importer.h"

struct wm_input {
	/* The file with the header, mapped; then a directory's other files. None for a pipe. */
	WM_VEC(struct wm_bytes) files;
	bool borrowed;     /* the one file is the caller's memory */
	bool shared;       /* all of it belongs to another input */
	int pipe_fd;       /* -1, or where records arrive, with the pipe's header already read */
	bool pipe_swapped; /* that header had the other byte order */
	struct wm_credentials owner;
	uint64_t modified; /* wall-clock nanoseconds; 0 if unknown */
};

/*
 * "-" is standard input. With store, any pipe is copied to a file first. Messages leave the path to
 * the caller. Close input even on failure. find_importer may be NULL.
 */
int wm_input_open(const char *path, bool store, wm_importer_finder *find_importer,
		  struct wm_input *input, struct wm_error *err);
int wm_input_borrow(struct wm_bytes memory, struct wm_input *input);
/* If the input is of a format that has an importer, puts its translation there and returns 1. */
int wm_input_import(struct wm_input *input, wm_importer_finder *find_importer, const char *name,
		    struct wm_warnings *warnings, struct wm_error *err);
void wm_input_close(struct wm_input *input);

/* Says that a part of a file has been read, so that it stops counting as our memory. */
void wm_input_forget(const struct wm_input *input, const uint8_t *start, const uint8_t *end);

/* Fails with what a file that starts so is, unless it is a perf.data. Gives its byte order. */
int wm_input_identify(struct wm_bytes start, bool *swapped, struct wm_error *err);
