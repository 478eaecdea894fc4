/* The names, files and lines of Java's methods. */
#pragma once

#include "language/hotspot/structs.h"

/* What reads a JVM's memory. */
struct wm_jvm {
	struct wm_memory *memory;
	const struct wm_hotspot_layout *layout;
	struct wm_language_frames *frames;
};

enum { WM_NO_BYTECODE = INT32_MAX };

/* Takes a number of HotSpot's compressed streams, and moves *at past it. */
uint32_t wm_hotspot_take_number(struct wm_jvm jvm, uint64_t *at);

uint64_t wm_hotspot_first_bytecode(struct wm_jvm jvm, uint64_t method);
/* How far into a method's bytecode an address is: WM_NO_BYTECODE if it has none, or -1 outside. */
int32_t wm_hotspot_bytecode_index(struct wm_jvm jvm, uint64_t method, uint64_t address);
/* Tells the method from those that have its address after its class is unloaded. */
uint64_t wm_hotspot_method_identity(struct wm_jvm jvm, uint64_t method);
/* The number of its frame at a bytecode, inlined into caller unless that is 0. 0 if it is no
 * method. */
uint32_t wm_hotspot_name_method(struct wm_jvm jvm, uint64_t method, int32_t index, uint32_t caller);
