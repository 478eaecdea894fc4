/*
 * How libwaymark reports failure. A function that can fail returns a negative errno value, and
 * takes a struct wm_error as its last argument. That may be NULL and need not be initialised;
 * after a failure it holds a line of text that names the file and the cause. One that fails to make
 * a handle sets it to NULL.
 *
 * The library never prints, exits or installs a signal handler unasked.
 */
#ifndef WAYMARK_ERROR_H
#define WAYMARK_ERROR_H

struct wm_error {
	char message[1024];
};

#endif
