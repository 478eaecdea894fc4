/* Where the call or jump at a link-time address leads, on x86 and arm64. */
#pragma once

#include "base/arena.h"
#include "base/table.h"
#include "object/elf/elf_reader.h"

/* What these give for a call through the GOT, and for code that cannot be read. */
#define WM_TARGET_UNTOLD UINT64_MAX

/* The code that has been read, since calls lie close together. Zero but for elf is empty. */
struct wm_branch_reader {
	struct wm_elf *elf;
	WM_TABLE(struct wm_code_block) blocks;
	struct wm_arena arena;
};

void wm_branch_reader_free(struct wm_branch_reader *reader);

/* The target, if the length bytes that end at end are a direct branch; else 0. */
uint64_t wm_branch_target(struct wm_branch_reader *reader, uint64_t end, unsigned length);

/* The same for the call or long jump whose last byte is at address. */
uint64_t wm_call_target(struct wm_branch_reader *reader, uint64_t address);
