/* What the readers of perf maps and of jitdump files share: the list of code that they fill. */
#pragma once

#include "base/cursor.h"
#include "base/strings.h"
#include "object/jit/jit.h"

/*
 * V8 and LLVM add this to each line's address, to make up for the ELF header that `perf inject`
 * puts before the code. The format has no word for that, and other runtimes do not.
 */
enum { WM_JIT_LINE_BIAS = 64 };

struct wm_jit_line {
	uint32_t offset; /* from the start of the code; holds up to the next line's */
	uint32_t line;
	const char *file;
};

/* A function at one place, from one time on. */
struct wm_jit_code {
	uint64_t start, end;
	uint64_t since;
	const char *name;
	uint32_t first_line, line_count;
	bool timed; /* since is exact; otherwise the code came at some time after it */
};

struct wm_jit_list {
	WM_VEC(struct wm_jit_code) code; /* in the order of arrival */
	WM_VEC(struct wm_jit_line) lines;
	bool has_early_line; /* one lies before WM_JIT_LINE_BIAS, so the runtime adds none */
	struct wm_strings strings;
};

/* Ignores code that is empty, nameless or over a limit. code's end and name are filled in here. */
int wm_jit_list_add(struct wm_jit_list *list, struct wm_jit_code code, uint64_t size,
		    const char *name, size_t name_length);

struct wm_jit_loaded {
	uint64_t key; /* the runtime's number for the code */
	uint32_t code;
};

/* Lines come at some time before the code that they describe. */
struct wm_jit_pending {
	uint64_t key; /* the code's address */
	uint32_t first_line, line_count;
};

/* Where the reading of a jitdump file stands. Zero-initialised is its start. */
struct wm_jit_dump {
	bool started, swap, timed;
	WM_TABLE(struct wm_jit_pending) pending;
	WM_TABLE(struct wm_jit_loaded) loaded;
};

/*
 * Each reads the whole lines or records at the front of bytes, and returns how many bytes they
 * took. -EINVAL means that the rest of the file is of no use.
 */
ssize_t wm_perf_map_read(struct wm_jit_list *list, struct wm_bytes bytes, uint64_t since);
ssize_t wm_jit_dump_read(struct wm_jit_dump *dump, struct wm_jit_list *list, struct wm_bytes bytes,
			 uint64_t since);
