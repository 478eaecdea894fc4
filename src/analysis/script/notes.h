/* The text of what waymark itself stores in a recording, without a newline after it. */
#pragma once

#include "perfdata/payload/heap.h"
#include "perfdata/payload/waits.h"
#include "profile/spans/signposts.h"

void wm_write_signpost(const struct wm_signposts *signposts, const struct wm_signpost *signpost,
		       struct wm_out *out);
void wm_write_label(const struct wm_stored_label *label, struct wm_out *out);
void wm_write_wait_note(struct wm_wait_note note, struct wm_out *out);
void wm_write_heap_item(const struct wm_heap_item *item, struct wm_out *out);
