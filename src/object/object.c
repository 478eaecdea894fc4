#include "object/object.h"

#include "object/cfi.h"
#include "object/elf_file.h"
#include "object/elf_reader.h"

struct wm_object {
	struct wm_elf *elf;
	const struct wm_search *search;
	struct wm_cfi *cfi;
};

static int adopt(struct wm_elf *elf, const struct wm_search *search, struct wm_object **object)
{
	*object = calloc(1, sizeof(**object));
	if (!*object) {
		wm_elf_close(elf);
		return -ENOMEM;
	}
	(*object)->elf = elf;
	(*object)->search = search;
	return 0;
}

int wm_object_open(int fd, const char *path, const struct wm_search *search,
		   struct wm_object **object, struct wm_error *err)
{
	struct wm_elf *elf;
	int rc = wm_elf_open(fd, path, search->warnings, &elf);

	return rc < 0 ? wm_fail(err, -rc, "%s: not an ELF file", path) : adopt(elf, search, object);
}

int wm_object_open_memory(struct wm_bytes image, const char *name, const struct wm_search *search,
			  struct wm_object **object, struct wm_error *err)
{
	struct wm_elf *elf;
	int rc = wm_elf_open_memory(image, name, search->warnings, &elf);

	return rc < 0 ? wm_fail(err, -rc, "%s: not an ELF file", name) : adopt(elf, search, object);
}

void wm_object_close(struct wm_object *object)
{
	if (!object)
		return;
	if (object->cfi)
		wm_cfi_close(object->cfi);
	wm_elf_close(object->elf);
	free(object);
}

const struct wm_build_id *wm_object_build_id(const struct wm_object *object)
{
	return &object->elf->build_id;
}

Elf *wm_object_elf(struct wm_object *object)
{
	return object->elf->handle;
}

bool wm_object_unchanged(struct wm_object *object)
{
	return wm_elf_unchanged(object->elf);
}

int wm_object_read(struct wm_object *object, uint64_t offset, void *to, size_t size)
{
	return wm_elf_read(object->elf, offset, to, size);
}

bool wm_object_has_section(struct wm_object *object, const char *name)
{
	return wm_elf_section(object->elf, name);
}

bool wm_object_address(const struct wm_object *object, uint64_t offset, uint64_t *address)
{
	wm_vec_each(segment, &object->elf->segments) {
		if (segment->p_type == PT_LOAD && offset - segment->p_offset < segment->p_filesz) {
			*address = offset - segment->p_offset + segment->p_vaddr;
			return true;
		}
	}
	return false;
}

struct wm_bytes wm_object_section(struct wm_object *object, const char *name, uint64_t *address)
{
	struct wm_section *section = wm_elf_section(object->elf, name);

	if (address)
		*address = section ? section->header.sh_addr : 0;
	return wm_elf_contents(object->elf, section);
}

struct wm_cfi *wm_object_cfi(struct wm_object *object)
{
	if (!object->cfi)
		object->cfi = wm_cfi_open(object);
	return object->cfi;
}
