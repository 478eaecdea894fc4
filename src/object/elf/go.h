/*
 * The table from which Go's runtime prints its own stack traces (pclntab, as of Go 1.18). It has
 * functions, lines and inlining, survives stripping, and is quicker to read than Go's DWARF.
 */
#pragma once

#include "object/elf/elf_reader.h"
#include "object/place.h"

struct wm_go;

/* *go is NULL if elf has no table that we understand. elf must outlive it. */
int wm_go_open(struct wm_elf *elf, struct wm_go **go);
void wm_go_close(struct wm_go *go);

/* As wm_object_describe, at a link-time address. Leaves place alone if the code is not Go's. */
int wm_go_describe(struct wm_go *go, uint64_t address, enum wm_wanted wanted,
		   struct wm_place *place);

/* What unwinding needs to know at an address. */
struct wm_go_frame {
	uint32_t size;       /* how far the function has lowered SP */
	bool outermost;      /* nothing called it */
	bool switches_stack; /* so size may mean nothing */
	enum wm_go_role { WM_GO_ORDINARY, WM_GO_GROWS_STACK, WM_GO_SCHEDULES, WM_GO_CALLS_C } role;
};

bool wm_go_frame_at(const struct wm_go *go, uint64_t address, struct wm_go_frame *frame);
