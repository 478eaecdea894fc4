/*
 * HotSpot 17 to 25. Its frames are all on the native stack. A compiled method's has a known size,
 * so it needs no frame pointer; an interpreted method's has one, and says which method it is.
 */
#pragma once

#include "language/hotspot/code_cache.h"

extern const struct wm_vm_ops wm_hotspot_ops;

/* The state of an open one. */
struct wm_hotspot {
	struct wm_hotspot_layout layout;
	uint64_t lowest_code, highest_code;
	WM_TABLE(struct wm_known_site {
		uint64_t key; /* twice its address, and whether that is exact */
		uint64_t trusted_until;
		struct wm_hotspot_site site;
	}) sites;
	WM_TABLE(struct wm_known_bytecode {
		struct wm_bytecode_key {
			uint64_t method;
			uint64_t address;
		} key;
		uint64_t trusted_until;
		uint64_t identity;
		uint32_t number;
	}) bytecodes;
};
