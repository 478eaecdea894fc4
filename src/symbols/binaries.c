#include "symbols/binaries.h"

#include <elf.h>
#include <limits.h>
#include <stdio.h>
#include <sys/auxv.h>

#include "base/os/file.h"
#include "base/text/units.h"
#include "symbols/identity.h"

/* What is known of the file that is being looked for. */
struct wanted {
	const struct wm_dso *dso;
	struct wm_build_id build_id;
	bool id_certain;
};

void wm_binaries_free(struct wm_binaries *binaries)
{
	wm_vec_each(object, &binaries->objects)
		wm_object_close(*object);
	wm_vec_free(&binaries->objects);
	wm_table_free(&binaries->open_files);
	wm_vec_free(&binaries->by_dso);
	wm_arena_free(&binaries->arena);
}

/* Keeps an object that was just opened, with result rc. Only lack of memory is a failure. */
static int keep(struct wm_binaries *binaries, int rc, struct wm_object **object)
{
	if (rc == 0 && !wm_vec_push(&binaries->objects, *object)) {
		wm_object_close(*object);
		rc = -ENOMEM;
	}
	if (rc < 0)
		*object = NULL;
	return rc == -ENOMEM ? rc : 0;
}

/* A copy of our search with this access, which lasts as long as the objects. NULL without memory.
 */
static const struct wm_search *search_as(struct wm_binaries *binaries, struct wm_access access)
{
	struct wm_search *search =
		wm_arena_copy(&binaries->arena, binaries->search, sizeof(*search));

	if (search)
		search->target = wm_arena_copy(&binaries->arena, &access, sizeof(access));
	return search && search->target ? search : NULL;
}

int wm_binaries_open(struct wm_binaries *binaries, int fd, const char *path, uint64_t code_offset,
		     const struct wm_access *target, struct wm_object **object)
{
	WM_AUTO_CLOSE int owned = fd;
	struct stat status = {};

	fstat(fd, &status);
	struct wm_file_version key = { status.st_dev, status.st_ino, (uint64_t)status.st_size,
				       wm_timespec_ns(status.st_mtim) };
	size_t known = binaries->open_files.count;
	struct wm_open_file *file = wm_table_put(&binaries->open_files, &key);
	int rc = file ? 0 : -ENOMEM;

	if (binaries->open_files.count > known) {
		const struct wm_search *search =
			!target ? binaries->search
				: search_as(binaries,
					    (struct wm_access){
						    wm_lesser_rights(target->credentials,
								     status.st_uid, status.st_gid),
						    target->root });

		rc = keep(binaries,
			  search ? wm_object_open_mapped(wm_take_fd(&owned), path, code_offset,
							 search, &file->object)
				 : -ENOMEM,
			  &file->object);
	}
	*object = rc == 0 ? file->object : NULL;
	return rc;
}

int wm_binaries_own_vdso(struct wm_binaries *binaries, struct wm_object **object)
{
	const Elf64_Ehdr *image = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);
	struct wm_error ignored = {};

	*object = NULL;
	if (!image)
		return 0;

	/* Its section headers come last. */
	struct wm_bytes bytes = { (const uint8_t *)image,
				  image->e_shoff + image->e_shnum * sizeof(Elf64_Shdr) };

	return keep(binaries,
		    wm_object_open_memory(bytes, "[vdso]", binaries->search, object, &ignored),
		    object);
}

int wm_binaries_take_vdso(struct wm_binaries *binaries, uint32_t dso, struct wm_bytes image,
			  struct wm_binary *binary)
{
	const char *name = wm_machine_dso(binaries->machine, dso)->key.name;
	struct wm_error ignored = {};
	int rc = keep(
		binaries,
		wm_object_open_memory(image, name, binaries->search, &binary->object, &ignored),
		&binary->object);

	if (binary->object)
		binary->problem = NULL;
	return rc;
}

/* Why a file cannot be trusted where no build id decides it, or NULL. */
static const char *doubt_without_id(const struct wm_binaries *binaries, const struct wm_dso *dso,
				    int fd, const struct stat *status)
{
	if (dso->noted && !dso->modified)
		return "it had changed before the recorder could read it";
	if (!wm_origin_is_this_host(binaries->origin))
		return "the recording is from another host and has no build id for it";
	if (dso->key.inode.number && !wm_is_same_inode(fd, status, &dso->key.inode))
		return "another file has taken its path since it was recorded";
	if (dso->noted ? wm_timespec_ns(status->st_mtim) != dso->modified
		       : wm_written_after(status, wm_origin_wall_time_bound(binaries->origin,
									    dso->first_mapped)))
		return "it has been modified since it was recorded";
	return NULL;
}

static const char *other_build(struct wm_binaries *binaries, const struct wanted *wanted,
			       const struct wm_object *object)
{
	const struct wm_build_id *found = wm_object_build_id(object);
	char found_text[WM_BUILD_ID_TEXT], wanted_text[WM_BUILD_ID_TEXT];

	if (!wanted->build_id.size || wm_build_id_equal(found, &wanted->build_id))
		return NULL;

	const char *text =
		wm_arena_printf(&binaries->arena, "it has build id %s, but %s was recorded",
				found->size ? wm_build_id_text(found, found_text) : "(none)",
				wm_build_id_text(&wanted->build_id, wanted_text));

	return text ? text : "it is another build";
}

/* A file under --symfs is there by the user's word, so only a build id can rule it out. */
static int try_path(struct wm_binaries *binaries, const struct wanted *wanted, const char *root,
		    struct wm_binary *binary)
{
	char path[PATH_MAX];
	struct stat status;
	struct wm_object *object;

	snprintf(path, sizeof(path), "%s%s", root, wanted->dso->key.name);
	WM_AUTO_CLOSE int fd = wm_open_regular(path, &status);

	if (fd < 0) {
		if (!binary->problem || fd != -ENOENT)
			binary->problem =
				fd == -ENODEV ? "it is not a regular file" : strerror(-fd);
		return 0;
	}

	bool id_decides = wanted->build_id.size && wanted->id_certain;

	binary->problem =
		id_decides || root[0] ? NULL : doubt_without_id(binaries, wanted->dso, fd, &status);
	if (binary->problem)
		return 0;

	struct wm_access target = wm_origin_access(binaries->origin, wanted->dso);
	int rc = wm_binaries_open(binaries, wm_take_fd(&fd), root[0] ? path : wanted->dso->key.name,
				  wanted->dso->code_offset, root[0] ? NULL : &target, &object);

	if (rc < 0)
		return rc;
	binary->not_elf = !object && !wanted->build_id.size;
	binary->problem = object ? other_build(binaries, wanted, object) : "it is not an ELF file";
	binary->object = binary->problem ? NULL : object;
	return 0;
}

static int try_vdso(struct wm_binaries *binaries, const struct wanted *wanted,
		    struct wm_binary *binary)
{
	struct wm_object *own = NULL;

	if (strcmp(wanted->dso->key.name, "[vdso]") == 0 &&
	    wm_binaries_own_vdso(binaries, &own) < 0)
		return -ENOMEM;
	if (own && (wanted->build_id.size ? !other_build(binaries, wanted, own)
					  : wm_origin_is_this_kernel_release(binaries->origin) &&
						    wm_origin_is_this_host(binaries->origin)))
		binary->object = own;
	else
		binary->problem = "it is not the running kernel's";
	return 0;
}

static int seek(struct wm_binaries *binaries, const struct wm_dso *dso, struct wm_binary *binary)
{
	struct wanted wanted = { .dso = dso };
	const char *symfs = binaries->search->symfs;
	int rc = 0;

	wanted.build_id = wm_dsos_build_id(&binaries->machine->dsos, dso, &wanted.id_certain);
	if (dso->kind == WM_DSO_VDSO)
		rc = try_vdso(binaries, &wanted, binary);
	if (dso->kind == WM_DSO_FILE && symfs)
		rc = try_path(binaries, &wanted, symfs, binary);
	if (rc == 0 && dso->kind == WM_DSO_FILE && !binary->object)
		rc = try_path(binaries, &wanted, "", binary);
	if (rc == 0 && !binary->object && wanted.build_id.size && wanted.id_certain)
		rc = keep(binaries,
			  wm_object_find(&wanted.build_id, dso->key.name, binaries->search,
					 &binary->object),
			  &binary->object);
	if (binary->object)
		binary->problem = NULL;
	/* Runtimes that keep writable and executable memory apart generate code into these. */
	else if (!wanted.build_id.size && wm_starts_with(dso->key.name, "/memfd:"))
		binary->not_elf = true;
	return rc;
}

struct wm_binary *wm_binaries_get(struct wm_binaries *binaries, uint32_t id)
{
	const struct wm_dso *dso = wm_machine_dso(binaries->machine, id);

	if (!wm_vec_extend_to(&binaries->by_dso, (size_t)id + 1))
		return NULL;

	struct wm_binary *binary = &binaries->by_dso.items[id];
	bool has_file = dso->kind == WM_DSO_FILE || dso->kind == WM_DSO_VDSO;

	if (!binary->sought && has_file && seek(binaries, dso, binary) < 0)
		return NULL;
	binary->sought = true;
	return binary;
}

int wm_binaries_assign(struct wm_binaries *binaries, uint32_t dso, struct wm_binary binary)
{
	if (!wm_vec_extend_to(&binaries->by_dso, (size_t)dso + 1))
		return -ENOMEM;
	binary.sought = true;
	binaries->by_dso.items[dso] = binary;
	return 0;
}

size_t wm_binaries_release(struct wm_binaries *binaries, const bool *needed)
{
	WM_TABLE(struct kept { struct wm_object *key; }) kept = {};
	size_t before = binaries->objects.count;
	bool complete = true;

	wm_vec_each(binary, &binaries->by_dso) {
		if (!needed[wm_table_id(&binaries->by_dso, binary)])
			*binary = (struct wm_binary){};
		else if (binary->object)
			complete &= wm_table_put(&kept, &binary->object) != NULL;
	}
	for (size_t i = binaries->open_files.count; complete && i-- > 0;)
		if (!wm_table_get(&kept, &binaries->open_files.items[i].object))
			wm_table_remove(&binaries->open_files, &binaries->open_files.items[i]);
	for (size_t i = before; complete && i-- > 0;) {
		if (wm_table_get(&kept, &binaries->objects.items[i]))
			continue;
		wm_object_close(binaries->objects.items[i]);
		binaries->objects.items[i] = binaries->objects.items[--binaries->objects.count];
	}
	wm_table_free(&kept);
	return before - binaries->objects.count;
}
