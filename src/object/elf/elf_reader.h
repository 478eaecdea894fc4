/*
 * Reads one untrusted ELF file of any class, byte order and machine: a binary, or a file of debug
 * information. libelf parses the headers at once. Sections are read and decompressed when first
 * asked for, and only while the file is what it was. Nothing is mapped, since a file that a build
 * truncates would then raise SIGBUS.
 */
#pragma once

#include <gelf.h>
#include <sys/stat.h>

#include "base/build_id.h"
#include "base/cursor.h"
#include "base/error.h"
#include "base/os/access.h"
#include "base/vec.h"
#include "object/elf/decompress.h"

#define WM_MAX_SECTION_SIZE (UINT64_C(8) << 30)

enum { WM_ELF_ID_TEXT = 2 * 64 + 1 };

struct wm_elf_section_entry {
	const char *name;
	GElf_Shdr header;
	struct wm_bytes contents; /* see wm_elf_contents */
	bool tried;
	bool is_cached;
};

struct wm_elf {
	char *path;
	const struct wm_access *access; /* with which the path is opened again */
	GElf_Ehdr header;
	bool is_64;
	bool swap; /* its byte order is not this machine's */
	struct wm_build_id build_id;
	char id_text[WM_ELF_ID_TEXT]; /* in hex and not cut short, as paths and URLs spell it */
	WM_VEC(GElf_Phdr) segments;
	WM_VEC(struct wm_elf_section_entry) sections; /* by index */

	Elf *handle;    /* NULL once parked */
	int fd;         /* -1 if parked or in memory */
	uint8_t *image; /* the whole file, if it is in memory */
	struct stat status;
	uint64_t loaded;     /* bytes of sections read so far */
	uint64_t in_members; /* likewise of the files inside it */
	struct wm_warnings *warnings;
	const struct wm_section_cache *section_cache; /* or NULL */
	bool out_of_memory;                           /* a read failed for that reason */
};

/* Takes over fd, even on failure. -ENOEXEC if it is no ELF file. warnings may be NULL. */
int wm_elf_open(int fd, const char *path, struct wm_warnings *warnings, struct wm_elf **elf);
/* The same for a file of any kind, which gets no headers unless it is ELF. */
int wm_elf_open_any(int fd, const char *path, struct wm_warnings *warnings, struct wm_elf **elf);
/* access may be NULL, and must outlive the result. */
int wm_elf_open_path(const struct wm_access *access, const char *path, struct wm_warnings *warnings,
		     struct wm_elf **elf);
/* Takes over image, which is from malloc, even on failure. */
int wm_elf_adopt_memory(uint8_t *image, size_t size, const char *name, struct wm_warnings *warnings,
			struct wm_elf **elf);
/* Copies image. */
int wm_elf_open_memory(struct wm_bytes image, const char *name, struct wm_warnings *warnings,
		       struct wm_elf **elf);
/* Gives up the descriptor. Each later read opens the path again. */
void wm_elf_park(struct wm_elf *elf);
void wm_elf_close(struct wm_elf *elf);

static inline void wm_elf_close_at(struct wm_elf **elf)
{
	wm_elf_close(*elf);
}

#define WM_AUTO_ELF WM_CLEANUP(wm_elf_close_at)

static inline bool wm_elf_has_headers(const struct wm_elf *elf)
{
	return elf->header.e_ident[EI_MAG0] == ELFMAG0;
}

/* Whether the open file still has the size and time of modification that it had. */
bool wm_elf_unchanged(const struct wm_elf *elf);
/* Bytes at a file offset. -ESTALE if the file has changed. */
int wm_elf_read(struct wm_elf *elf, uint64_t offset, void *to, size_t size);

/* These find only sections that have contents in this file. elf may be NULL. */
struct wm_elf_section_entry *wm_elf_section(struct wm_elf *elf, const char *name);
struct wm_elf_section_entry *wm_elf_last_section(struct wm_elf *elf, const char *name);
struct wm_elf_section_entry *wm_elf_section_of_type(struct wm_elf *elf, uint32_t type);
struct wm_elf_section_entry *wm_elf_section_at(struct wm_elf *elf, uint64_t address);
/* The section that another names in sh_link, or NULL. */
struct wm_elf_section_entry *wm_elf_linked(struct wm_elf *elf,
					   const struct wm_elf_section_entry *section);

/*
 * A section's bytes, decompressed and followed by a NUL. They last as long as elf. Size 0 if
 * section is NULL or cannot be read.
 */
struct wm_bytes wm_elf_contents(struct wm_elf *elf, struct wm_elf_section_entry *section);

/* For those that read a section in parts: where it is, and a warning if rc is a failure. */
int wm_elf_stored(struct wm_elf *elf, const struct wm_elf_section_entry *section,
		  struct wm_stored_section *stored);
void wm_elf_note_failure(struct wm_elf *elf, const struct wm_elf_section_entry *section, int rc);
/* Whether wm_elf_contents would unpack it only once for several processes. */
bool wm_elf_shares(const struct wm_elf *elf, const struct wm_stored_section *stored);

/* The file offset of a link-time address; UINT64_MAX for what no segment holds. */
uint64_t wm_elf_offset(const struct wm_elf *elf, uint64_t address);
/* The contents from a link-time address to the end of its section. */
struct wm_bytes wm_elf_bytes_at(struct wm_elf *elf, uint64_t address);

static inline struct wm_bytes wm_elf_named(struct wm_elf *elf, const char *name)
{
	return wm_elf_contents(elf, wm_elf_section(elf, name));
}

static inline struct wm_cursor wm_elf_cursor(const struct wm_elf *elf, struct wm_bytes bytes)
{
	return wm_cursor_over(bytes.data, bytes.size, elf->swap);
}

/* A number as wide as the file's addresses. */
WM_INLINE uint64_t wm_elf_word(const struct wm_elf *elf, struct wm_cursor *cur)
{
	return elf->is_64 ? wm_cursor_u64(cur) : wm_cursor_u32(cur);
}

/* The build id in a run of notes; size 0 if there is none. */
struct wm_bytes wm_elf_noted_build_id(struct wm_cursor notes, uint64_t alignment);

/* The string at offset in a section's contents; "" if offset lies outside. */
static inline const char *wm_elf_string(struct wm_bytes strings, uint64_t offset)
{
	return offset < strings.size ? (const char *)strings.data + offset : "";
}
