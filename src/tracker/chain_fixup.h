/*
 * Call chains that perf leaves for its reader to complete: from the CPU's record of open calls
 * (--call-graph lbr), or with the caller that Arm keeps in a register.
 */
#pragma once

#include "tracker/tracker.h"

enum { WM_ARM64_LINK_REGISTER = 30 };

/* A quick test, for an event without stack copies. */
static inline bool wm_may_need_fixup(const struct wm_attr *attr)
{
	return attr->sample_type & (WM_SAMPLE_BRANCH_STACK | WM_SAMPLE_REGS_USER);
}

/*
 * 1 with a better chain than the sample's own, which lasts until the tracker makes another and is
 * read with WM_UNWOUND_CHAINS. 0 if there is none.
 */
int wm_fix_up_chain(struct wm_tracker *tracker, const struct wm_view *view,
		    const struct wm_attr *attr, const struct wm_record *record,
		    struct wm_words *fixed);
