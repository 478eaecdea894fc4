/*
 * POST requests to one address, through libcurl. The library is loaded on first use, because it and
 * its thirty dependencies would slow the start of every command.
 */
#pragma once

#include "base/error.h"
#include "base/out.h"

struct wm_http;

struct wm_http_options {
	const char *url;      /* http:// or https://, without credentials or a query */
	const char *user;     /* NULL to send no credentials */
	const char *password; /* may be NULL */
	const char *ca_file;  /* NULL for the system's authorities */
};

struct wm_http_request {
	const char *parameters; /* what follows the "?" */
	struct wm_bytes body;
	bool gzipped;
	bool at_most_once;
	uint64_t patience; /* so long a silence ends it */
};

/* Its message never repeats the address, which may hold a password. */
int wm_http_check_url(const char *url, struct wm_error *err);

/* Connects to nothing yet. What options point to must outlive the result. */
int wm_http_open(const struct wm_http_options *options, struct wm_http **opened,
		 struct wm_error *err);
void wm_http_close(struct wm_http *http);

/*
 * Appends the answer's body to a memory output, and returns its status. -EAGAIN is a failure that
 * may pass, after which the request may or may not have had its effect.
 */
int wm_http_post(struct wm_http *http, const struct wm_http_request *request, struct wm_out *answer,
		 struct wm_error *err);
