/* What this user can record on this machine, found by trying, and how to get the rest. */
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "base/vec.h"

enum wm_verdict { WM_VERDICT_OK, WM_VERDICT_LIMITED, WM_VERDICT_MISSING };

struct wm_finding {
	const char *name;
	enum wm_verdict verdict;
	const char *detail;
	const char *remedy; /* NULL if nothing falls short */
};

/* Zero-initialised is empty. */
struct wm_checkup {
	bool can_record;
	WM_VEC(struct wm_finding) findings;
	struct wm_arena arena;
};

/* Changes no setting, and samples only the calling thread. Free the checkup even on failure. */
int wm_checkup_run(struct wm_checkup *checkup, struct wm_error *err);
void wm_checkup_free(struct wm_checkup *checkup);
