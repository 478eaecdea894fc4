/* `waymark fleet push`: files in turn, or a directory for ever, with retries. */
#pragma once

#include "fleet/server.h"
#include "profile/filter.h"

struct cli_push_options {
	const char *watch;
	uint64_t retry_for;
};

/* Returns the exit status. paths end with NULL. */
int cli_fleet_push(struct wm_server *server, const struct cli_push_options *options,
		   const wm_word_vec *labels, char **paths);
