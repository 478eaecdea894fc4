#include "object/locate/debug_file.h"

#include <libdeflate.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/strings.h"
#include "object/locate/debuginfod.h"

#define DEBUG_DIRECTORY "/usr/lib/debug"

/* As a root: the target's own, with its rights. Known by its address. */
static const char target_root[] = "";

/* One search. After a file is found or memory runs out, further attempts do nothing. */
struct lookup {
	const struct wm_search *search;
	const char *owner; /* the path of the file that the sought one belongs with */
	struct wm_build_id id;
	char id_text[WM_ELF_ID_TEXT];
	bool has_crc;
	uint32_t crc;
	bool (*is_useful)(struct wm_elf *candidate);

	struct wm_elf *found;
	bool out_of_memory;
};

static bool has_crc(struct wm_elf *elf, uint32_t expected)
{
	uint8_t block[WM_KIB(32)];
	uint64_t size = (uint64_t)elf->status.st_size;
	uint32_t crc = 0;

	for (uint64_t offset = 0; offset < size; offset += sizeof(block)) {
		size_t length = WM_MIN(sizeof(block), size - offset);

		if (size > WM_MAX_SECTION_SIZE || wm_elf_read(elf, offset, block, length) < 0)
			return false;
		crc = libdeflate_crc32(crc, block, length);
	}
	return crc == expected;
}

/* DWARF 5's link to a shared file. That file has the same section, with the same id. */
static struct wm_build_id read_supplement(struct wm_elf *elf, const char **name)
{
	struct wm_cursor cur = wm_elf_cursor(elf, wm_elf_named(elf, ".debug_sup"));

	wm_cursor_take(&cur, 3); /* the version, and which of the two files this is */
	*name = wm_cursor_string(&cur);

	struct wm_cursor id = wm_cursor_part(&cur, wm_cursor_varint(&cur));

	return wm_build_id_from(id.at, id.left);
}

static struct wm_build_id read_shared_link(struct wm_elf *elf, const char **name)
{
	struct wm_cursor cur = wm_elf_cursor(elf, wm_elf_named(elf, ".gnu_debugaltlink"));

	*name = wm_cursor_string(&cur);
	return cur.left ? wm_build_id_from(cur.at, cur.left) : read_supplement(elf, name);
}

/* Why the candidate is not the file sought; NULL if it is. */
static const char *mismatch(const struct lookup *lookup, struct wm_elf *candidate)
{
	const char *name;
	struct wm_build_id id =
		candidate->build_id.size ? candidate->build_id : read_supplement(candidate, &name);

	if (lookup->id.size && id.size)
		return wm_build_id_equal(&lookup->id, &id) ? NULL : "its build id differs";
	if (lookup->has_crc)
		return has_crc(candidate, lookup->crc) ? NULL : "its checksum differs";
	return "it has no build id";
}

static bool is_over(const struct lookup *lookup)
{
	return lookup->found || lookup->out_of_memory;
}

static void try_path(struct lookup *lookup, const struct wm_access *access, const char *path)
{
	struct wm_warnings *warnings = lookup->search->warnings;
	WM_AUTO_ELF struct wm_elf *candidate = NULL;
	int rc = wm_elf_open_path(access, path, warnings, &candidate);

	lookup->out_of_memory = rc == -ENOMEM;
	if (rc == -ENOEXEC)
		wm_warn(warnings, "%s is not used for %s: it is not an ELF file", path,
			lookup->owner);
	if (rc < 0 || !lookup->is_useful(candidate))
		return;

	const char *reason = mismatch(lookup, candidate);

	if (reason)
		wm_warn(warnings, "%s is not used for %s: %s", path, lookup->owner, reason);
	else
		lookup->found = wm_take(candidate);
}

/* Tries a path below root, unless root is NULL. */
WM_PRINTF(3, 4)
static void try_below(struct lookup *lookup, const char *root, const char *format, ...)
{
	char path[PATH_MAX];
	va_list args;

	if (is_over(lookup) || !root || strlen(root) >= sizeof(path))
		return;

	char *rest = stpcpy(path, root);
	size_t room = sizeof(path) - (size_t)(rest - path);

	va_start(args, format);
	size_t length = (size_t)vsnprintf(rest, room, format, args);
	va_end(args);
	if (length < room)
		try_path(lookup, root == target_root ? lookup->search->target : NULL, path);
}

static void try_by_id(struct lookup *lookup, const char *root, const char *directory,
		      const char *suffix)
{
	if (lookup->id.size)
		try_below(lookup, root, "%s/.build-id/%.2s/%s%s", directory, lookup->id_text,
			  lookup->id_text + 2, suffix);
}

static void try_debug_directories(struct lookup *lookup)
{
	const struct wm_access *target = lookup->search->target;

	if (target && target->root >= 0)
		try_by_id(lookup, target_root, DEBUG_DIRECTORY, ".debug");
	try_by_id(lookup, lookup->search->symfs, DEBUG_DIRECTORY, ".debug");
	try_by_id(lookup, lookup->search->symfs, "", ".debug");
	try_by_id(lookup, "", DEBUG_DIRECTORY, ".debug");
	try_by_id(lookup, lookup->search->build_id_cache, "", "/debug");
}

/* The places that may hold a whole copy of the binary. */
static void try_copies(struct lookup *lookup)
{
	const struct wm_search *search = lookup->search;

	if (!lookup->id.size)
		return;
	try_below(lookup, search->symfs, "/%s", lookup->owner + (lookup->owner[0] == '/'));
	try_below(lookup, search->symfs, "/%s", wm_base_name(lookup->owner));
	try_by_id(lookup, search->build_id_cache, "", "/elf");
	try_by_id(lookup, search->build_id_cache, "", "/vdso");
	try_by_id(lookup, search->build_id_cache, "", ""); /* older perf links to the file itself */
}

static void try_debuginfod(struct lookup *lookup, enum wm_debuginfod_kind kind)
{
	WM_AUTO_FREE char *path = NULL;

	if (!is_over(lookup) && lookup->id.size &&
	    wm_debuginfod_fetch(lookup->search, kind, lookup->id_text, &path) == 0)
		try_path(lookup, NULL, path);
}

static int conclude(struct lookup *lookup, struct wm_elf **found)
{
	*found = lookup->found;
	return lookup->found ? 0 : lookup->out_of_memory ? -ENOMEM : -ENOENT;
}

/* The length of a path's directory, with its last slash. */
static int directory_length(const char *path)
{
	return (int)(wm_base_name(path) - path);
}

static void try_debug_link(struct lookup *lookup, struct wm_elf *binary)
{
	struct wm_bytes link = wm_elf_named(binary, ".gnu_debuglink");
	struct wm_cursor cur = wm_elf_cursor(binary, link);
	const char *name = wm_cursor_string(&cur), *path = binary->path;
	const char *roots[] = { lookup->search->symfs, target_root };
	int length = directory_length(path);

	wm_cursor_take(&cur, (cur.left - link.size) % 4);
	lookup->crc = wm_cursor_u32(&cur);
	if (cur.overrun)
		return;
	lookup->has_crc = true;
	for (size_t i = 0; i < WM_COUNT(roots); i++) {
		try_below(lookup, roots[i], "%.*s%s", length, path, name);
		try_below(lookup, roots[i], "%.*s.debug/%s", length, path, name);
		try_below(lookup, roots[i], DEBUG_DIRECTORY "%.*s%s", length, path, name);
	}
	try_below(lookup, lookup->search->symfs, "/%s", name);
	lookup->has_crc = false;
}

static bool has_dwarf(struct wm_elf *elf)
{
	return wm_elf_section(elf, ".debug_info");
}

static bool has_names(struct wm_elf *elf)
{
	return has_dwarf(elf) || wm_elf_section_of_type(elf, SHT_SYMTAB);
}

static struct lookup lookup_for_debug_file(struct wm_elf *binary, const struct wm_search *search)
{
	struct lookup lookup = {
		.search = search,
		.owner = binary->path,
		.id = binary->build_id,
		/* A file that has no more than the binary would hide a better one. */
		.is_useful = has_names(binary) ? has_dwarf : has_names,
	};

	memcpy(lookup.id_text, binary->id_text, sizeof(lookup.id_text));
	return lookup;
}

int wm_find_debug_file(struct wm_elf *binary, const struct wm_search *search, struct wm_elf **found)
{
	struct lookup lookup = lookup_for_debug_file(binary, search);

	try_debug_directories(&lookup);
	try_debug_link(&lookup, binary);
	try_copies(&lookup);
	return conclude(&lookup, found);
}

int wm_fetch_debug_file(struct wm_elf *binary, const struct wm_search *search,
			struct wm_elf **found)
{
	struct lookup lookup = lookup_for_debug_file(binary, search);

	try_debuginfod(&lookup, WM_DEBUGINFOD_DEBUG_FILE);
	return conclude(&lookup, found);
}

static bool has_dwarf_or_strings(struct wm_elf *elf)
{
	return has_dwarf(elf) || wm_elf_section(elf, ".debug_str");
}

int wm_find_shared_debug_file(struct wm_elf *debug, const struct wm_search *search,
			      struct wm_elf **found)
{
	const char *name;
	struct lookup lookup = {
		.search = search,
		.owner = debug->path,
		.id = read_shared_link(debug, &name),
		.is_useful = has_dwarf_or_strings,
	};

	if (!lookup.id.size)
		return conclude(&lookup, found);
	wm_build_id_text(&lookup.id, lookup.id_text);
	if (name[0] == '/') {
		try_below(&lookup, search->symfs, "%s", name);
		try_below(&lookup, target_root, "%s", name);
	} else {
		/* The name is relative to the file itself, not to a link in .build-id. */
		WM_AUTO_FREE char *real = realpath(debug->path, NULL);
		const char *path = real ?: debug->path;

		try_below(&lookup, target_root, "%.*s%s", directory_length(path), path, name);
	}
	try_debug_directories(&lookup);
	try_debuginfod(&lookup, WM_DEBUGINFOD_DEBUG_FILE);
	if (!is_over(&lookup))
		wm_warn(search->warnings, "%s: inlined functions may be missing without %s",
			debug->path, name);
	return conclude(&lookup, found);
}

/*
 * Whether file offsets in a mapping of the binary can be turned into addresses with this file.
 * eu-strip leaves a debug file the binary's program headers, but objcopy rewrites them.
 */
static bool has_load_layout(struct wm_elf *elf)
{
	bool lacks_code = false;

	wm_vec_each(section, &elf->sections)
		if (section->header.sh_type == SHT_NOBITS && !strcmp(section->name, ".text"))
			lacks_code = true;
	wm_vec_each(segment, &elf->segments)
		if (lacks_code && segment->p_type == PT_LOAD && segment->p_flags & PF_X &&
		    segment->p_filesz != segment->p_memsz)
			return false;
	return true;
}

int wm_find_binary(const struct wm_build_id *id, const char *path, const struct wm_search *search,
		   struct wm_elf **found)
{
	struct lookup lookup = {
		.search = search, .owner = path, .id = *id, .is_useful = has_load_layout
	};

	wm_build_id_text(id, lookup.id_text);
	try_copies(&lookup);
	try_by_id(&lookup, search->symfs, "/usr/lib", "");
	try_by_id(&lookup, "", "/usr/lib", "");
	try_debug_directories(&lookup);
	try_debuginfod(&lookup, WM_DEBUGINFOD_EXECUTABLE);
	try_debuginfod(&lookup, WM_DEBUGINFOD_DEBUG_FILE);
	return conclude(&lookup, found);
}
