/* The records by which a pipe, or simpleperf, says what a file has in its header. */
#pragma once

#include "perfdata/layout/header.h"

/*
 * record is whole, with its payload, and in the writer's byte order. Other types are ignored.
 * -EBADMSG if it is malformed, which leaves the header usable.
 */
int wm_header_apply_record(struct wm_header *header, uint32_t type, struct wm_bytes record);

/* A tracepoint's id and name, as perf stored them before Linux 3.11. */
int wm_header_take_event_type(struct wm_header *header, struct wm_cursor *cur);
