/*
 * The things that get mapped: files, the kernel and its modules, generated code. perf calls each a
 * DSO. A file is known by its identity, never by its path alone.
 */
#pragma once

#include "base/strings.h"
#include "perfdata/layout/file_note.h"
#include "perfdata/payload/language.h"
#include "perfdata/payload/unsampled.h"

enum wm_dso_kind {
	WM_DSO_OPAQUE, /* has no names to give */
	WM_DSO_FILE,
	WM_DSO_VDSO,
	WM_DSO_JIT, /* one process's anonymous code */
	WM_DSO_KERNEL,
	WM_DSO_MODULE,
	WM_DSO_KSYMBOL,   /* one BPF program or trampoline */
	WM_DSO_UNSAMPLED, /* stands for CPU time that was not sampled */
	WM_DSO_LANGUAGE,  /* its offsets are the numbers of frames; see payload/language.h */
	WM_DSO_KINDS
};

/* The ids that always exist. */
enum {
	WM_UNKNOWN_DSO,
	WM_KERNEL_DSO,
	WM_HYPERVISOR_DSO,
	WM_GUEST_KERNEL_DSO,
	WM_GUEST_DSO,
	WM_UNSAMPLED_DSO, /* the first of one for each wm_unsampled_kind */
	WM_LANGUAGE_DSO = WM_UNSAMPLED_DSO + WM_UNSAMPLED_KINDS, /* the first of WM_LANGUAGE_DSOS */
};

/*
 * In the prot of a mapping that an importer made up without the file at hand: its offset counts
 * from the file's lowest segment in memory, and not from the file's start.
 */
enum { WM_PROT_FROM_BASE = 0x10000 };
/* Likewise: only the embedded names tell of its code, so no file at its path is ever opened. */
enum { WM_PROT_NAMES_ONLY = 0x20000 };

struct wm_dso_key {
	const char *name; /* interned */
	struct wm_inode inode;
	struct wm_build_id build_id;
	uint64_t since; /* tells apart a file's contents, or a pid's processes, over time */
};

struct wm_dso {
	struct wm_dso_key key;
	enum wm_dso_kind kind;
	uint64_t first_mapped; /* the time; 0 for before the recording */

	/* A file whose identity the recorder checked and wrote down, with its mtime then. */
	bool noted;
	uint64_t modified;
	struct wm_credentials user; /* of the process that mapped it; see wm_file_note */
	bool contained;

	/* What simpleperf's stored symbols need to know of a file's mappings. */
	uint64_t code_offset; /* of the last that is executable */
	bool holds_addresses; /* it describes generated code, so its offsets are addresses */

	bool counts_from_base; /* it was mapped with WM_PROT_FROM_BASE */

	/* Generated code */
	int32_t pid;
	uint32_t parent;       /* the forking process's, or WM_NONE */
	const char *dump_path; /* the jitdump file that the process announced */

	/* Kernel code */
	uint64_t load_address; /* of a module; for the kernel, of symbol */
	const char *symbol;
	uint64_t end_address; /* of the kernel's mapping */
};

/* Whether its code has no file behind it, and belongs to one process. */
static inline bool wm_dso_is_generated(const struct wm_dso *dso)
{
	return dso->kind == WM_DSO_JIT;
}

/* The name that the kernel gives a mapping of it. */
static inline const char *wm_dso_mapped_name(const struct wm_dso *dso)
{
	return wm_dso_is_generated(dso) ? "//anon" : dso->key.name;
}

struct wm_dsos {
	WM_TABLE(struct wm_dso) all;
	WM_TABLE(struct wm_path_facts {
		const char *key;
		struct wm_build_id build_id;
		uint64_t inode_number;
		bool several_files; /* the path has held more than one */
	}) paths;
	WM_TABLE(struct wm_inode_notes {
		struct wm_inode key;
		WM_VEC(struct wm_file_note) versions;
	}) notes;
	struct wm_strings names;
};

int wm_dsos_init(struct wm_dsos *dsos);
void wm_dsos_free(struct wm_dsos *dsos);

/* These two give an id, or WM_NONE when memory runs out. key's name need not be interned. */
uint32_t wm_dsos_add(struct wm_dsos *dsos, struct wm_dso_key key, enum wm_dso_kind kind);
uint32_t wm_dsos_add_file(struct wm_dsos *dsos, const struct wm_mmap *map, uint64_t time);

int wm_dsos_note(struct wm_dsos *dsos, const struct wm_file_note *note);

/*
 * The build id that the recording gives a dso; size 0 if none. certain is false if it is known only
 * by a path that several files have had.
 */
struct wm_build_id wm_dsos_build_id(const struct wm_dsos *dsos, const struct wm_dso *dso,
				    bool *certain);

/* What a user-space mapping is, going by its name. */
enum wm_dso_kind wm_mapping_kind(const char *name, bool executable);
