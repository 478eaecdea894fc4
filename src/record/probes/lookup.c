#include "record/probes/lookup.h"

#include <stdio.h>

#include "base/os/file.h"
#include "base/strings.h"
#include "record/probes/code_file.h"

#define LARGEST_CACHE WM_MIB(64)

/* elf may be NULL. */
static const char *dynamic_string(struct wm_elf *elf, uint64_t tag, size_t index)
{
	struct wm_elf_section_entry *section = wm_elf_section_of_type(elf, SHT_DYNAMIC);

	if (!section)
		return NULL;
	for (struct wm_cursor cur = wm_elf_cursor(elf, wm_elf_contents(elf, section)); cur.left;) {
		uint64_t its_tag = wm_elf_word(elf, &cur), value = wm_elf_word(elf, &cur);

		if (its_tag == tag && index-- == 0)
			return wm_elf_string(wm_elf_contents(elf, wm_elf_linked(elf, section)),
					     value);
	}
	return NULL;
}

const char *wm_needed_library(struct wm_elf *elf, size_t index)
{
	enum { MOST = 4096 };

	return index < MOST ? dynamic_string(elf, DT_NEEDED, index) : NULL;
}

static bool is_program(const char *path)
{
	struct stat status;

	return stat(path, &status) == 0 && S_ISREG(status.st_mode) && access(path, X_OK) == 0;
}

/* The loader passes over those for other machines. */
static bool is_library(const char *path)
{
	WM_AUTO_CLOSE int fd = wm_open_regular(path, NULL);
	Elf64_Ehdr header;

	return fd >= 0 && wm_pread_all(fd, &header, sizeof(header), 0) == 0 &&
	       header.e_ident[EI_CLASS] == ELFCLASS64 &&
	       header.e_machine == wm_host_isa()->elf_machine;
}

/* origin is the file whose folder $ORIGIN stands for, or NULL. */
static bool find_in(const char *folders, const struct wm_elf *origin, const char *name,
		    bool (*fits)(const char *), char path[PATH_MAX])
{
	for (size_t length; folders && *folders; folders += length + (folders[length] == ':')) {
		size_t skipped = !origin                                ? 0
				 : wm_starts_with(folders, "$ORIGIN")   ? strlen("$ORIGIN")
				 : wm_starts_with(folders, "${ORIGIN}") ? strlen("${ORIGIN}")
									: 0;
		int home = skipped ? (int)(wm_base_name(origin->path) - origin->path) : 0;

		length = strcspn(folders, ":");
		if (snprintf(path, PATH_MAX, "%.*s%.*s/%s", home, home ? origin->path : "",
			     (int)(length - skipped), folders + skipped, name) < PATH_MAX &&
		    length && fits(path))
			return true;
	}
	return false;
}

bool wm_find_program(const char *name, char path[PATH_MAX])
{
	return strchr(name, '/')
		       ? wm_copy_text(path, PATH_MAX, name)
		       : find_in(getenv("PATH") ?: "/bin:/usr/bin", NULL, name, is_program, path);
}

/* Whatever its version, the cache has each library's whole path as a string. */
static bool find_in_cache(const char *name, char path[PATH_MAX])
{
	WM_AUTO_OUT struct wm_out cache = WM_OUT_MEMORY;

	if (wm_read_file("/etc/ld.so.cache", LARGEST_CACHE, &cache) < 0)
		return false;

	const char *text = wm_out_string(&cache);

	for (const char *at = text; at < text + cache.size; at += strlen(at) + 1)
		if (at[0] == '/' && strcmp(wm_base_name(at), name) == 0 && is_library(at))
			return wm_copy_text(path, PATH_MAX, at);
	return false;
}

bool wm_find_library(const char *name, struct wm_elf *user, struct wm_elf *program,
		     char path[PATH_MAX])
{
	if (strchr(name, '/'))
		return wm_copy_text(path, PATH_MAX, name);
	return find_in(dynamic_string(user, DT_RPATH, 0), user, name, is_library, path) ||
	       find_in(dynamic_string(program, DT_RPATH, 0), program, name, is_library, path) ||
	       find_in(getenv("LD_LIBRARY_PATH"), NULL, name, is_library, path) ||
	       find_in(dynamic_string(user, DT_RUNPATH, 0), user, name, is_library, path) ||
	       find_in_cache(name, path) ||
	       find_in("/lib:/usr/local/lib:/usr/lib", NULL, name, is_library, path);
}
