/*
 * libdw over a .debug_frame that we have read, by way of an ELF file of headers alone. Left to
 * itself it would inflate every debug section with zlib, and know nothing of zstd.
 */
#pragma once

#include <elfutils/libdw.h>
#include <gelf.h>

#include "base/macros.h"

/* Zero-initialised is closed. */
struct wm_frame_shell {
	Dwarf *handle;
	Elf *elf;
	struct wm_shell_image *image;
};

/*
 * model gives the byte order and machine. section must outlive the shell, which is to be closed
 * even if this gives NULL.
 */
Dwarf_CFI *wm_frame_shell_open(struct wm_frame_shell *shell, const GElf_Ehdr *model,
			       struct wm_bytes section);
void wm_frame_shell_close(struct wm_frame_shell *shell);
