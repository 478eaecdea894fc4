/*
 * The spans that a thread is inside, as time goes on. Each sample is stored with them, so that the
 * server picks out the samples of slow spans without a join. As for the --span filter, a span holds
 * both its ends, and one that ends on another thread counts for both.
 */
#pragma once

#include "profile/spans/signposts.h"

struct wm_enclosing_span {
	const char *name;
	uint64_t begin;
	uint64_t end;
};

typedef WM_VEC(struct wm_enclosing_span) wm_enclosing_vec;

/* Zero-initialised is empty. */
struct wm_enclosing {
	WM_TABLE(struct wm_thread_spans {
		int32_t key;          /* tid */
		wm_enclosing_vec all; /* by their beginnings */
		size_t begun;
		wm_enclosing_vec open;
	}) threads;
	wm_enclosing_vec longest;
};

/* signposts are kept and finished, and lend their names. */
int wm_enclosing_init(struct wm_enclosing *enclosing, const struct wm_signposts *signposts);
void wm_enclosing_free(struct wm_enclosing *enclosing);

/*
 * The longest span of each name that holds the time, which must not go back for a thread. The
 * result lasts until the next call. NULL when memory runs out.
 */
const wm_enclosing_vec *wm_enclosing_at(struct wm_enclosing *enclosing, int32_t tid, uint64_t time);
