/*
 * The symbols that Android's simpleperf stores in a recording: for each file, those that its
 * samples hit. Early versions stored the kernel's kallsyms instead.
 */
#pragma once

#include "base/cursor.h"
#include "base/strings.h"

/* What a file's addresses are, in simpleperf's numbering. */
enum wm_stored_kind {
	WM_STORED_KERNEL,
	WM_STORED_MODULE,
	WM_STORED_ELF,
	WM_STORED_DEX,
	WM_STORED_SYMBOL_MAP,
};

#define WM_STORED_NO_OFFSET UINT64_MAX

struct wm_stored_file {
	const char *path;
	uint32_t kind;
	uint64_t code_address; /* the lowest, as linked */
	uint64_t code_offset;  /* of that, in the file or the module; or WM_STORED_NO_OFFSET */
	WM_VEC(struct wm_stored_symbol {
		uint64_t address;
		uint64_t size; /* 0: up to the next */
		const char *name;
	}) symbols; /* by address */
};

/* Zero-initialised is empty. */
struct wm_stored_symbols {
	WM_VEC(struct wm_stored_file) files; /* by path */
	struct wm_arena arena;
};

void wm_stored_symbols_free(struct wm_stored_symbols *stored);

/* The FILE feature, or with is_protobuf FILE2. -EBADMSG leaves the files before the damage. */
int wm_stored_symbols_decode(struct wm_stored_symbols *stored, struct wm_cursor *cur,
			     bool is_protobuf);
int wm_stored_symbols_add_kallsyms(struct wm_stored_symbols *stored, struct wm_bytes text);

/* Both give NULL if there is none. */
const struct wm_stored_file *wm_stored_file_at(const struct wm_stored_symbols *stored,
					       const char *path);
const struct wm_stored_symbol *wm_stored_symbol_at(const struct wm_stored_file *file,
						   uint64_t address);
