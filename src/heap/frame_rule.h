/*
 * How to get from a frame to its caller, as an object's .eh_frame says. Only the plain rules that
 * compilers emit are understood, with no memory and no lock; the recorder's unwinder has the rest.
 */
#pragma once

#include "base/macros.h"

enum wm_frame_kind {
	WM_FRAME_ODD,  /* there is no rule, or no plain one */
	WM_FRAME_SP,   /* the caller's SP, or CFA, counts from SP */
	WM_FRAME_FP,   /* or from FP */
	WM_FRAME_ROOT, /* there is no caller */
};

enum { WM_FRAME_WORDS_BITS = 14 };

/* Offsets are in words. */
struct wm_frame_rule {
	enum wm_frame_kind kind;
	bool saves_fp;
	uint32_t cfa_offset;
	uint32_t fp_depth; /* below the CFA. With a link register, the return address is just above
			    */
};

#ifdef __aarch64__
enum { WM_HAS_LINK_REGISTER = true };
#else
enum { WM_HAS_LINK_REGISTER = false };
#endif

/* object is all that is mapped of it, and index its .eh_frame_hdr. Reads nothing outside. */
struct wm_frame_rule wm_frame_rule_find(struct wm_bytes object, uintptr_t index,
					uintptr_t return_address);
