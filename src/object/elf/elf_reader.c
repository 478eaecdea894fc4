#include "object/elf/elf_reader.h"

#include <dwarf.h>
#include <stdio.h>
#include <sys/mman.h>

#include "base/memory.h"
#include "base/os/file.h"
#include "base/strings.h"
#include "base/text/units.h"
#include "object/elf/section_cache.h"

#ifndef ELFCOMPRESS_ZSTD
#define ELFCOMPRESS_ZSTD 2
#endif

enum {
	MAX_SEGMENTS = 4096,
	MAX_SECTIONS = 1 << 20,
	MAX_NOTES_SIZE = 4096, /* how far into each run of notes a build id is sought */
	MAX_EXPANSION = 1032,  /* the most that zlib can achieve */
	SMALLEST_CACHED = 128 << 10,
};

static bool same_version(const struct wm_elf *elf, int fd)
{
	struct stat now;

	return fstat(fd, &now) == 0 && now.st_ino == elf->status.st_ino &&
	       now.st_size == elf->status.st_size &&
	       now.st_mtim.tv_sec == elf->status.st_mtim.tv_sec &&
	       now.st_mtim.tv_nsec == elf->status.st_mtim.tv_nsec;
}

bool wm_elf_unchanged(const struct wm_elf *elf)
{
	return elf->image || same_version(elf, elf->fd);
}

static bool within_file(const struct wm_elf *elf, uint64_t offset, uint64_t size)
{
	uint64_t file_size = (uint64_t)elf->status.st_size;

	return offset <= file_size && size <= file_size - offset;
}

int wm_elf_read(struct wm_elf *elf, uint64_t offset, void *to, size_t size)
{
	if (!within_file(elf, offset, size))
		return -ENODATA;
	if (elf->image) {
		memcpy(to, elf->image + offset, size);
		return 0;
	}
	WM_AUTO_CLOSE int reopened = elf->fd < 0 ? wm_open_as(elf->access, elf->path, NULL) : -1;
	int fd = WM_MAX(elf->fd, reopened);
	int rc = wm_pread_all(fd, to, size, offset);

	/* Checked afterwards, to catch a change during the read. */
	return same_version(elf, fd) ? rc : -ESTALE;
}

static int allocate_contents(uint64_t size, uint8_t **data)
{
	if (size >= SIZE_MAX / 2)
		return -EFBIG;
	*data = size < WM_WORTH_HUGE_PAGES ? malloc(size + 1)
					   : wm_alloc_huge(WM_ALIGN_UP(size + 1, WM_HUGE_PAGE));
	if (!*data)
		return -ENOMEM;
	(*data)[size] = '\0';
	return 0;
}

/* The GNU format that came before SHF_COMPRESSED. */
static bool is_zdebug(const struct wm_elf_section_entry *section)
{
	return wm_starts_with(section->name, ".zdebug_");
}

static bool is_compressed(const struct wm_elf_section_entry *section)
{
	return section->header.sh_flags & SHF_COMPRESSED || is_zdebug(section);
}

static int read_compression_header(struct wm_elf *elf, const struct wm_elf_section_entry *section,
				   struct wm_stored_section *stored)
{
	uint8_t header[sizeof(Elf64_Chdr)];
	size_t size = WM_MIN(stored->size, sizeof(header));
	struct wm_cursor cur = wm_cursor_over(header, size, elf->swap);
	uint32_t method = ELFCOMPRESS_ZLIB;
	int rc = wm_elf_read(elf, stored->offset, header, size);

	if (rc < 0)
		return rc;
	if (is_zdebug(section)) {
		wm_cursor_take(&cur, strlen("ZLIB"));
		cur.swap = __BYTE_ORDER__ != __ORDER_BIG_ENDIAN__;
		stored->unpacked_size = wm_cursor_u64(&cur);
	} else {
		method = wm_cursor_u32(&cur);
		wm_cursor_take(&cur, elf->is_64 ? 4 : 0);
		stored->unpacked_size = wm_elf_word(elf, &cur);
		wm_elf_word(elf, &cur); /* alignment */
	}
	stored->offset += size - cur.left;
	stored->size -= size - cur.left;
	stored->method = method == ELFCOMPRESS_ZLIB ? WM_STORED_ZLIB : WM_STORED_ZSTD;
	if (cur.overrun || stored->unpacked_size / MAX_EXPANSION > stored->size)
		return -EBADMSG;
	return method == ELFCOMPRESS_ZLIB || method == ELFCOMPRESS_ZSTD ? 0 : -ENOTSUP;
}

static int read_stored(void *elf, uint64_t offset, void *to, size_t size)
{
	return wm_elf_read(elf, offset, to, size);
}

int wm_elf_stored(struct wm_elf *elf, const struct wm_elf_section_entry *section,
		  struct wm_stored_section *stored)
{
	const GElf_Shdr *header = &section->header;

	*stored = (struct wm_stored_section){ read_stored, elf, header->sh_offset, header->sh_size,
					      header->sh_size };
	if (!within_file(elf, header->sh_offset, header->sh_size))
		return -ENODATA;

	int rc = is_compressed(section) ? read_compression_header(elf, section, stored) : 0;

	return rc ?: stored->unpacked_size > WM_MAX_SECTION_SIZE ? -EFBIG : 0;
}

static int unpack(const void *context, uint8_t *to)
{
	const struct wm_stored_section *stored = context;
	struct wm_unpacker *unpacker = wm_unpacker_open(stored);
	int rc = unpacker ? wm_unpacker_next(unpacker, to, stored->unpacked_size) : -ENOMEM;

	wm_unpacker_close(unpacker);
	return rc;
}

bool wm_elf_shares(const struct wm_elf *elf, const struct wm_stored_section *stored)
{
	return elf->section_cache && elf->section_cache->is_open && !elf->image && stored->method &&
	       stored->unpacked_size >= SMALLEST_CACHED;
}

static bool take_from_cache(const struct wm_elf *elf, const struct wm_stored_section *stored,
			    struct wm_elf_section_entry *section)
{
	struct wm_section_key key = { elf->status.st_dev, elf->status.st_ino,
				      wm_timespec_ns(elf->status.st_ctim), stored->offset,
				      stored->unpacked_size };

	if (!wm_elf_shares(elf, stored))
		return false;
	section->contents = wm_section_cache_map(elf->section_cache, &key, unpack, stored);
	section->is_cached = section->contents.data;
	return section->is_cached;
}

static int load_section(struct wm_elf *elf, struct wm_elf_section_entry *section)
{
	struct wm_stored_section stored;
	WM_AUTO_FREE uint8_t *data = NULL;

	/* Sections do not overlap, so together they are no larger than the file. */
	if (!within_file(elf, elf->loaded, section->header.sh_size))
		return -ENODATA;

	int rc = wm_elf_stored(elf, section, &stored);

	if (rc < 0)
		return rc;
	elf->loaded += section->header.sh_size;
	if (take_from_cache(elf, &stored, section) ||
	    (rc = allocate_contents(stored.unpacked_size, &data)) < 0)
		return rc;
	rc = stored.method ? unpack(&stored, data)
			   : wm_elf_read(elf, stored.offset, data, stored.size);
	if (rc == 0)
		section->contents = (struct wm_bytes){ wm_take(data), stored.unpacked_size };
	return rc;
}

static bool has_contents(const struct wm_elf_section_entry *section)
{
	return section->header.sh_type != SHT_NOBITS && section->header.sh_type != SHT_NULL &&
	       section->header.sh_size;
}

void wm_elf_note_failure(struct wm_elf *elf, const struct wm_elf_section_entry *section, int rc)
{
	if (rc == -ENOMEM)
		elf->out_of_memory = true;
	else if (rc == -ESTALE)
		wm_warn(elf->warnings,
			"%s changed while in use, so its earlier code may lack lines or names",
			elf->path);
	else if (rc < 0)
		wm_warn(elf->warnings, "%s: section %s is damaged or too large, and is ignored",
			elf->path, section->name);
}

struct wm_bytes wm_elf_contents(struct wm_elf *elf, struct wm_elf_section_entry *section)
{
	if (!section || !has_contents(section))
		return (struct wm_bytes){};
	if (!section->tried)
		wm_elf_note_failure(elf, section, load_section(elf, section));
	section->tried = true;
	return section->contents;
}

static bool is_named(const struct wm_elf_section_entry *section, const char *name)
{
	return has_contents(section) && (is_zdebug(section) ? !strcmp(section->name + 2, name + 1)
							    : !strcmp(section->name, name));
}

struct wm_elf_section_entry *wm_elf_section(struct wm_elf *elf, const char *name)
{
	if (!elf)
		return NULL;
	wm_vec_each(section, &elf->sections)
		if (is_named(section, name))
			return section;
	return NULL;
}

struct wm_elf_section_entry *wm_elf_last_section(struct wm_elf *elf, const char *name)
{
	for (size_t i = elf ? elf->sections.count : 0; i-- > 0;)
		if (is_named(&elf->sections.items[i], name))
			return &elf->sections.items[i];
	return NULL;
}

struct wm_elf_section_entry *wm_elf_section_of_type(struct wm_elf *elf, uint32_t type)
{
	if (!elf)
		return NULL;
	wm_vec_each(section, &elf->sections)
		if (section->header.sh_type == type && has_contents(section))
			return section;
	return NULL;
}

struct wm_elf_section_entry *wm_elf_linked(struct wm_elf *elf,
					   const struct wm_elf_section_entry *section)
{
	if (!section || section->header.sh_link >= elf->sections.count)
		return NULL;
	return &elf->sections.items[section->header.sh_link];
}

struct wm_elf_section_entry *wm_elf_section_at(struct wm_elf *elf, uint64_t address)
{
	wm_vec_each(section, &elf->sections)
		if (address - section->header.sh_addr < section->header.sh_size &&
		    section->header.sh_flags & SHF_ALLOC && has_contents(section))
			return section;
	return NULL;
}

uint64_t wm_elf_offset(const struct wm_elf *elf, uint64_t address)
{
	wm_vec_each(segment, &elf->segments)
		if (segment->p_type == PT_LOAD && address - segment->p_vaddr < segment->p_filesz)
			return address - segment->p_vaddr + segment->p_offset;
	return UINT64_MAX;
}

struct wm_bytes wm_elf_bytes_at(struct wm_elf *elf, uint64_t address)
{
	struct wm_elf_section_entry *section = wm_elf_section_at(elf, address);
	struct wm_cursor cur = wm_elf_cursor(elf, wm_elf_contents(elf, section));

	wm_cursor_take(&cur, section ? address - section->header.sh_addr : 0);
	return (struct wm_bytes){ cur.at, cur.left };
}

static void set_build_id(struct wm_elf *elf, const uint8_t *bytes, size_t size)
{
	elf->build_id = wm_build_id_from(bytes, size);
	for (size_t i = 0; i < WM_MIN(size, sizeof(elf->id_text) / 2); i++)
		snprintf(elf->id_text + 2 * i, 3, "%02x", bytes[i]);
}

struct wm_bytes wm_elf_noted_build_id(struct wm_cursor notes, uint64_t alignment)
{
	const size_t size = notes.left;

	while (notes.left) {
		uint32_t name_size = wm_cursor_u32(&notes), data_size = wm_cursor_u32(&notes);
		uint32_t type = wm_cursor_u32(&notes);
		const void *name = wm_cursor_take(&notes, name_size);

		wm_cursor_take(&notes, (notes.left - size) % alignment);
		const void *data = wm_cursor_take(&notes, data_size);

		if (data && !notes.overrun && type == NT_GNU_BUILD_ID &&
		    name_size == sizeof("GNU") && !memcmp(name, "GNU", sizeof("GNU")))
			return (struct wm_bytes){ data, data_size };
		wm_cursor_take(&notes, (notes.left - size) % alignment);
	}
	return (struct wm_bytes){};
}

static void seek_build_id(struct wm_elf *elf, uint64_t offset, uint64_t size, uint64_t alignment)
{
	uint8_t notes[MAX_NOTES_SIZE];

	size = WM_MIN(size, sizeof(notes));
	if (elf->build_id.size || wm_elf_read(elf, offset, notes, size) < 0)
		return;

	struct wm_bytes id =
		wm_elf_noted_build_id(wm_cursor_over(notes, size, elf->swap), alignment);

	set_build_id(elf, id.data, id.size);
}

/* Sections come first: in a debug file, the offsets of segments may mean nothing. */
static void read_build_id(struct wm_elf *elf)
{
	wm_vec_each(section, &elf->sections)
		if (section->header.sh_type == SHT_NOTE)
			seek_build_id(elf, section->header.sh_offset, section->header.sh_size,
				      section->header.sh_addralign == 8 ? 8 : 4);
	wm_vec_each(segment, &elf->segments)
		if (segment->p_type == PT_NOTE)
			seek_build_id(elf, segment->p_offset, segment->p_filesz,
				      segment->p_align == 8 ? 8 : 4);
}

static int read_segments(struct wm_elf *elf)
{
	size_t count;
	GElf_Phdr header;

	if (elf_getphdrnum(elf->handle, &count) < 0 || count > MAX_SEGMENTS)
		return 0;
	for (size_t i = 0; i < count && gelf_getphdr(elf->handle, (int)i, &header); i++)
		if (!wm_vec_push(&elf->segments, header))
			return -ENOMEM;
	return 0;
}

/* A file runs without its section headers, so their loss is no error. */
static int read_sections(struct wm_elf *elf)
{
	size_t count, names_index;
	struct wm_elf_section_entry section = { .name = "" };

	if (elf_getshdrnum(elf->handle, &count) < 0 || count > MAX_SECTIONS)
		return 0;
	for (size_t i = 0; i < count && gelf_getshdr(elf_getscn(elf->handle, i), &section.header);
	     i++)
		if (!wm_vec_push(&elf->sections, section))
			return -ENOMEM;
	if (elf_getshdrstrndx(elf->handle, &names_index) < 0 || names_index >= elf->sections.count)
		return 0;

	struct wm_bytes names = wm_elf_contents(elf, &elf->sections.items[names_index]);

	wm_vec_each(each, &elf->sections)
		each->name = wm_elf_string(names, each->header.sh_name);
	return elf->out_of_memory ? -ENOMEM : 0;
}

static bool add_section(struct wm_elf *elf, const char *name, uint64_t address, uint64_t size)
{
	wm_vec_each(segment, &elf->segments) {
		uint64_t into = address - segment->p_vaddr;
		GElf_Shdr header = { .sh_type = SHT_PROGBITS,
				     .sh_flags = SHF_ALLOC,
				     .sh_addr = address,
				     .sh_offset = segment->p_offset + into,
				     .sh_size = WM_MIN(size, segment->p_filesz - into) };

		if (segment->p_type == PT_LOAD && into < segment->p_filesz)
			return wm_vec_push(&elf->sections,
					   (struct wm_elf_section_entry){ name, header });
	}
	return true;
}

/* Without section headers (sstrip), a segment still leads to the unwind tables. */
static int find_unwind_tables(struct wm_elf *elf)
{
	wm_vec_each(segment, &elf->segments) {
		uint8_t start[8] = {};

		if (segment->p_type != PT_GNU_EH_FRAME ||
		    wm_elf_read(elf, segment->p_offset, start, sizeof(start)) < 0 ||
		    start[1] != (DW_EH_PE_pcrel | DW_EH_PE_sdata4))
			continue;

		struct wm_cursor cur = wm_cursor_over(start + 4, 4, elf->swap);
		uint64_t tables = segment->p_vaddr + 4 + (uint64_t)(int32_t)wm_cursor_u32(&cur);
		bool fits =
			add_section(elf, ".eh_frame_hdr", segment->p_vaddr, segment->p_filesz) &&
			add_section(elf, ".eh_frame", tables, UINT64_MAX);

		return fits ? 0 : -ENOMEM;
	}
	return 0;
}

static int read_headers(struct wm_elf *elf)
{
	elf_version(EV_CURRENT);
	elf->handle = elf->image ? elf_memory((char *)elf->image, (size_t)elf->status.st_size)
				 : elf_begin(elf->fd, ELF_C_READ, NULL);
	if (elf_kind(elf->handle) != ELF_K_ELF || !gelf_getehdr(elf->handle, &elf->header))
		return -ENOEXEC;
	elf->is_64 = elf->header.e_ident[EI_CLASS] == ELFCLASS64;
	elf->swap = (elf->header.e_ident[EI_DATA] == ELFDATA2MSB) !=
		    (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__);
	if (read_segments(elf) < 0 || read_sections(elf) < 0 ||
	    (!elf->sections.count && find_unwind_tables(elf) < 0))
		return -ENOMEM;
	read_build_id(elf);
	return wm_elf_unchanged(elf) ? 0 : -ESTALE;
}

static struct wm_elf *create(const char *path, struct wm_warnings *warnings)
{
	WM_AUTO_FREE struct wm_elf *elf = malloc(sizeof(*elf));

	if (!elf)
		return NULL;
	*elf = (struct wm_elf){ .path = strdup(path), .fd = -1, .warnings = warnings };
	return elf->path ? wm_take(elf) : NULL;
}

int wm_elf_open_any(int fd, const char *path, struct wm_warnings *warnings, struct wm_elf **elf)
{
	WM_AUTO_ELF struct wm_elf *opened = create(path, warnings);

	if (!opened) {
		close(fd);
		return -ENOMEM;
	}
	opened->fd = fd;
	if (fstat(fd, &opened->status) < 0)
		return wm_negative(-errno);

	int rc = read_headers(opened);

	if (rc < 0 && rc != -ENOEXEC)
		return rc;
	*elf = wm_take(opened);
	return 0;
}

int wm_elf_open(int fd, const char *path, struct wm_warnings *warnings, struct wm_elf **elf)
{
	WM_AUTO_ELF struct wm_elf *opened = NULL;
	int rc = wm_elf_open_any(fd, path, warnings, &opened);

	if (rc == 0 && !wm_elf_has_headers(opened))
		return -ENOEXEC;
	if (rc == 0)
		*elf = wm_take(opened);
	return rc;
}

int wm_elf_open_path(const struct wm_access *access, const char *path, struct wm_warnings *warnings,
		     struct wm_elf **elf)
{
	int fd = wm_open_as(access, path, NULL);
	int rc = fd < 0 ? fd : wm_elf_open(fd, path, warnings, elf);

	if (rc == 0)
		(*elf)->access = access;
	return rc;
}

int wm_elf_adopt_memory(uint8_t *image, size_t size, const char *name, struct wm_warnings *warnings,
			struct wm_elf **elf)
{
	WM_AUTO_ELF struct wm_elf *opened = create(name, warnings);

	if (!opened) {
		free(image);
		return -ENOMEM;
	}
	opened->image = image;
	opened->status.st_size = (off_t)size;

	int rc = size < EI_NIDENT ? -ENOEXEC : read_headers(opened);

	if (rc == 0)
		*elf = wm_take(opened);
	return rc;
}

int wm_elf_open_memory(struct wm_bytes image, const char *name, struct wm_warnings *warnings,
		       struct wm_elf **elf)
{
	if (!image.size)
		return -ENOEXEC;

	uint8_t *copy = malloc(image.size);

	if (!copy)
		return -ENOMEM;
	memcpy(copy, image.data, image.size);
	return wm_elf_adopt_memory(copy, image.size, name, warnings, elf);
}

void wm_elf_park(struct wm_elf *elf)
{
	elf_end(wm_take(elf->handle));
	wm_close_at(&elf->fd);
}

void wm_elf_close(struct wm_elf *elf)
{
	if (!elf)
		return;
	wm_elf_park(elf);
	wm_vec_each(section, &elf->sections) {
		if (section->is_cached)
			wm_section_cache_unmap(section->contents);
		else
			free((void *)section->contents.data);
	}
	wm_vec_free(&elf->sections);
	wm_vec_free(&elf->segments);
	free(elf->image);
	free(elf->path);
	free(elf);
}
