/* A frame as perf prints it, and bpftrace after it: "ADDRESS FUNCTION+OFFSET (OBJECT)". */
#pragma once

#include "formats/text/lines.h"

/* perf pads an address to this width. */
enum { WM_ADDRESS_COLUMNS = 16 };

/* Any part may be missing, and is then zero. */
struct wm_printed_frame {
	bool has_address;
	bool inlined; /* which stands in the object's place */
	uint64_t address;
	uint64_t offset;
	struct wm_bytes function;
	struct wm_bytes object;
};

/* text has its indent. */
struct wm_printed_frame wm_printed_frame_parse(struct wm_bytes text);

bool wm_object_is_kernel(struct wm_bytes object);

/* On 64-bit machines. */
static inline bool wm_address_is_kernel(uint64_t address)
{
	return address >> 63;
}
