/* Instructions as text, from Capstone, which is loaded only when a command needs it. */
#pragma once

#include "base/arch.h"
#include "base/error.h"
#include "base/out.h"

struct wm_disassembler;

/* intel chooses x86's other syntax. -ENOTSUP if Capstone is not installed. */
int wm_disassembler_open(enum wm_arch arch, bool intel, struct wm_disassembler **opened,
			 struct wm_error *err);
void wm_disassembler_close(struct wm_disassembler *disassembler);

/* Appends the instruction that takes up exactly these bytes; if there is none, a list of them. */
void wm_disassemble(struct wm_disassembler *disassembler, struct wm_bytes code, uint64_t address,
		    struct wm_out *out);
