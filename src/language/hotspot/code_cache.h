/* What is at an address of HotSpot's code cache, and how large its frame is there. */
#pragma once

#include "language/hotspot/methods.h"

enum wm_hotspot_kind {
	WM_HOTSPOT_NOTHING,
	WM_HOTSPOT_INTERPRETER,
	WM_HOTSPOT_CALL_STUB,   /* where C++ calls Java */
	WM_HOTSPOT_SIZED,       /* a compiled method, or a stub with a frame of known size */
	WM_HOTSPOT_DEOPTIMIZED, /* the same, with its true return address within the frame */
	WM_HOTSPOT_UNSIZED,
};

struct wm_hotspot_site {
	uint8_t kind;
	bool has_saved_fp;    /* just below the return address */
	uint32_t frame_size;  /* with the return address */
	uint32_t original_pc; /* its offset from SP */
	uint32_t number;      /* of its frames */

	/* The code is the same for as long as this number is at this address. */
	uint64_t identity_at;
	int32_t identity;
};

/* pc is exact if it is no return address. */
struct wm_hotspot_site wm_hotspot_site_at(struct wm_jvm jvm, uint64_t pc, bool exact);
