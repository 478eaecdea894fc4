#include "object/object.h"

#include "base/text/units.h"
#include "object/demangle/demangle.h"
#include "object/dwarf/dwarf.h"
#include "object/elf/cfi.h"
#include "object/elf/elf_file.h"
#include "object/elf/functions.h"
#include "object/elf/go.h"
#include "object/elf/members.h"
#include "object/locate/debug_file.h"

struct wm_object {
	struct wm_elf *elf;
	const struct wm_search *search;

	/* Each of these is loaded on first use. */
	struct wm_elf *debug; /* the separate debug file, if there is one */
	struct wm_cfi *cfi;
	struct wm_functions functions;
	struct wm_go *go;
	bool sought_go;
	struct wm_dwarf *dwarf;
	bool kept_symbols, sought_debug, loaded_functions, loaded_dwarf;
	struct wm_member_search member_search;
	WM_TABLE(struct member {
		uint64_t key;             /* where it starts */
		struct wm_object *object; /* NULL if it is of no use */
	}) members;
};

enum { SMALLEST_PAGE = 4096, LARGE_INFO = WM_MIB(8) };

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

static int explain(int rc, const char *path, struct wm_error *err)
{
	const char *cause = rc == -ENOEXEC  ? "not an ELF file"
			    : rc == -ESTALE ? "it changed while being read"
					    : strerror(-rc);

	return wm_fail(err, -rc, "%s: %s", path, cause);
}

int wm_object_open(int fd, const char *path, const struct wm_search *search,
		   struct wm_object **object, struct wm_error *err)
{
	struct wm_elf *elf;
	int rc = wm_elf_open(fd, path, search->warnings, &elf);

	return rc < 0 ? explain(rc, path, err) : adopt(elf, search, object);
}

int wm_object_open_mapped(int fd, const char *path, uint64_t code_offset,
			  const struct wm_search *search, struct wm_object **object)
{
	struct wm_elf *elf;
	int rc = wm_elf_open_any(fd, path, search->warnings, &elf);

	if (rc < 0 || (rc = adopt(elf, search, object)) < 0 || wm_elf_has_headers(elf))
		return rc;

	const struct wm_object *member = wm_object_member(*object, &code_offset);

	if (member && member != *object)
		return 0;
	wm_object_close(wm_take(*object));
	return member ? -ENOEXEC : -ENOMEM;
}

int wm_object_open_memory(struct wm_bytes image, const char *name, const struct wm_search *search,
			  struct wm_object **object, struct wm_error *err)
{
	struct wm_elf *elf;
	int rc = wm_elf_open_memory(image, name, search->warnings, &elf);

	return rc < 0 ? explain(rc, name, err) : adopt(elf, search, object);
}

int wm_object_find(const struct wm_build_id *id, const char *path, const struct wm_search *search,
		   struct wm_object **object)
{
	WM_AUTO_ELF struct wm_elf *elf = NULL;
	int rc = wm_find_binary(id, path, search, &elf);

	if (rc < 0)
		return rc;

	/* It goes by the name that it had, not by the one in a cache. */
	char *name = strdup(path);

	if (!name)
		return -ENOMEM;
	free(elf->path);
	elf->path = name;
	return adopt(wm_take(elf), search, object);
}

void wm_object_close(struct wm_object *object)
{
	if (!object)
		return;
	wm_vec_each(member, &object->members)
		wm_object_close(member->object);
	wm_table_free(&object->members);
	wm_table_free(&object->member_search.pages);
	wm_dwarf_close(object->dwarf);
	wm_go_close(object->go);
	wm_functions_free(&object->functions);
	wm_cfi_close(object->cfi);
	wm_elf_close(object->debug);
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

uint64_t wm_object_modified(const struct wm_object *object)
{
	return wm_timespec_ns(object->elf->status.st_mtim);
}

const char *wm_object_name(const struct wm_object *object)
{
	return wm_base_name(object->elf->path);
}

struct wm_warnings *wm_object_warnings(const struct wm_object *object)
{
	return object->search->warnings;
}

uint16_t wm_object_machine(const struct wm_object *object)
{
	return object->elf->header.e_machine;
}

int wm_object_read(struct wm_object *object, uint64_t offset, void *to, size_t size)
{
	return wm_elf_read(object->elf, offset, to, size);
}

bool wm_object_has_section(struct wm_object *object, const char *name)
{
	return wm_elf_section(object->elf, name);
}

uint64_t wm_object_exported(struct wm_object *object, const char *name)
{
	return wm_symtab_find_exported(object->elf, name);
}

bool wm_object_address(const struct wm_object *object, uint64_t offset, uint64_t *address)
{
	for (size_t i = 0; i < object->elf->segments.count; i++) {
		const GElf_Phdr *segment = &object->elf->segments.items[i];

		if (segment->p_type == PT_LOAD && offset - segment->p_offset < segment->p_filesz) {
			*address = offset - segment->p_offset + segment->p_vaddr;
			return true;
		}
	}
	return false;
}

static uint64_t base_of(const struct wm_object *object)
{
	wm_vec_each(segment, &object->elf->segments)
		if (segment->p_type == PT_LOAD)
			return segment->p_vaddr - segment->p_vaddr % SMALLEST_PAGE;
	return 0;
}

bool wm_object_code_from_base(const struct wm_object *object, uint64_t offset, uint64_t *distance)
{
	wm_vec_each(segment, &object->elf->segments) {
		if (segment->p_type == PT_LOAD && segment->p_flags & PF_X &&
		    offset < segment->p_offset + segment->p_filesz) {
			*distance = offset - segment->p_offset + segment->p_vaddr - base_of(object);
			return true;
		}
	}
	return false;
}

uint64_t wm_object_offset(const struct wm_object *object, uint64_t address)
{
	return wm_elf_offset(object->elf, address);
}

uint64_t wm_object_offset_from_base(const struct wm_object *object, uint64_t distance)
{
	return wm_object_offset(object, base_of(object) + distance);
}

bool wm_object_code_segment(const struct wm_object *object, uint64_t distance,
			    struct wm_code_segment *code)
{
	uint64_t address = base_of(object) + distance;

	wm_vec_each(segment, &object->elf->segments) {
		uint64_t before = segment->p_vaddr % SMALLEST_PAGE;

		if (segment->p_type == PT_LOAD && segment->p_flags & PF_X &&
		    address - (segment->p_vaddr - before) < before + segment->p_filesz) {
			*code = (struct wm_code_segment){ segment->p_vaddr - base_of(object),
							  segment->p_offset, segment->p_filesz };
			return true;
		}
	}
	return false;
}

static bool has_code_at(const struct wm_object *object, uint64_t offset)
{
	wm_vec_each(segment, &object->elf->segments)
		if (segment->p_type == PT_LOAD && segment->p_flags & PF_X &&
		    offset + SMALLEST_PAGE - segment->p_offset <
			    segment->p_filesz + 2 * SMALLEST_PAGE)
			return true;
	return false;
}

struct wm_object *wm_object_member(struct wm_object *object, uint64_t *offset)
{
	size_t known = object->members.count;
	struct wm_elf *elf;
	uint64_t start;

	if (wm_likely(has_code_at(object, *offset)) || object->elf->image)
		return object;
	if (wm_member_start(&object->member_search, object->elf, *offset, &start) < 0)
		return NULL;
	if (!start)
		return object;

	struct member *member = wm_table_put(&object->members, &start);
	int rc = member ? 0 : -ENOMEM;

	if (object->members.count > known && (rc = wm_member_open(object->elf, start, &elf)) == 0)
		rc = adopt(elf, object->search, &member->object);
	if (rc == -ENOMEM)
		return NULL;
	if (!member->object || !has_code_at(member->object, *offset - start))
		return object;
	*offset -= start;
	return member->object;
}

/* The binary's own DWARF is lost if it is overwritten; a debug file may then still have it. */
static bool wants_debug_file(struct wm_object *object)
{
	return !object->debug &&
	       (!wm_elf_section(object->elf, ".debug_info") || !wm_elf_unchanged(object->elf));
}

static int seek_debug_file(struct wm_object *object, bool may_download)
{
	int rc = 0;

	if (!object->sought_debug && wants_debug_file(object)) {
		object->sought_debug = true;
		rc = wm_find_debug_file(object->elf, object->search, &object->debug);
	}
	if (may_download && rc != -ENOMEM && wants_debug_file(object))
		rc = wm_fetch_debug_file(object->elf, object->search, &object->debug);
	if (object->debug)
		wm_elf_park(object->debug);
	return rc == -ENOENT ? 0 : rc;
}

struct wm_bytes wm_object_section(struct wm_object *object, const char *name, uint64_t *address)
{
	struct wm_elf *elf = object->elf;
	struct wm_elf_section_entry *section = wm_elf_section(elf, name);

	/* No download: the caller may be unwinding while a ring fills. */
	if (!section && wm_starts_with(name, ".debug_") && seek_debug_file(object, false) == 0) {
		elf = object->debug;
		section = wm_elf_section(elf, name);
	}
	if (address)
		*address = section ? section->header.sh_addr : 0;
	return wm_elf_contents(elf, section);
}

struct wm_cfi *wm_object_cfi(struct wm_object *object)
{
	if (!object->cfi)
		object->cfi = wm_cfi_open(object);
	return object->cfi;
}

static int seek_go(struct wm_object *object)
{
	int rc = object->sought_go ? 0 : wm_go_open(object->elf, &object->go);

	object->sought_go = rc >= 0;
	return rc;
}

const struct wm_go *wm_object_go(struct wm_object *object)
{
	seek_go(object);
	return object->go;
}

int wm_object_keep_symbols(struct wm_object *object)
{
	struct wm_elf *elf = object->elf;

	if (object->kept_symbols)
		return 0;
	object->kept_symbols = true;
	wm_functions_keep(elf);
	wm_dwarf_keep(elf);
	wm_elf_named(elf, ".gnu_debuglink");
	if (seek_go(object) < 0)
		return -ENOMEM;
	return elf->out_of_memory ? -ENOMEM : 0;
}

static int load_functions(struct wm_object *object)
{
	if (object->loaded_functions)
		return 0;
	if (seek_debug_file(object, true) < 0 || seek_go(object) < 0)
		return -ENOMEM;

	int rc = wm_functions_load(&object->functions, object, object->elf, object->debug);

	if (rc < 0)
		wm_functions_free(&object->functions);
	object->loaded_functions = rc == 0;
	return rc;
}

int wm_object_functions(struct wm_object *object, struct wm_functions **functions)
{
	*functions = &object->functions;
	return load_functions(object);
}

static struct wm_elf *file_with_dwarf(struct wm_object *object)
{
	return wm_elf_section(object->debug, ".debug_info") ? object->debug : object->elf;
}

bool wm_object_has_dwarf(struct wm_object *object)
{
	return wm_elf_section(file_with_dwarf(object), ".debug_info");
}

int wm_object_dwarf(struct wm_object *object, struct wm_dwarf **dwarf)
{
	int rc = load_functions(object);

	if (rc == 0 && !object->loaded_dwarf) {
		object->loaded_dwarf = true;
		rc = wm_dwarf_open(file_with_dwarf(object), object->elf->path,
				   &object->functions.symtab, object->search, &object->dwarf);
	}
	*dwarf = object->dwarf;
	return rc;
}

static int add_source(struct wm_object *object, uint64_t address, enum wm_wanted wanted,
		      struct wm_place *place)
{
	struct wm_dwarf *dwarf;
	int rc = wm_object_dwarf(object, &dwarf);

	return rc < 0 || !dwarf ? rc
				: wm_dwarf_describe(dwarf, address, wanted == WM_WANT_LINES, place);
}

static bool needs_dwarf(const struct wm_place *place)
{
	return place->depth == 1 && !place->frames[0].file &&
	       !wm_ends_with(place->frames[0].function, "@plt");
}

static int describe_address(struct wm_object *object, uint64_t address, enum wm_wanted wanted,
			    struct wm_place *place)
{
	int rc = load_functions(object);

	if (rc == 0 && object->go)
		rc = wm_go_describe(object->go, address, wanted, place);
	if (rc == 0 && !place->depth)
		rc = wm_functions_describe(&object->functions, address, place);
	if (rc == 0 && wanted > WM_WANT_FUNCTION && needs_dwarf(place))
		rc = add_source(object, address, wanted, place);
	return rc;
}

int wm_object_is_large(struct wm_object *object)
{
	struct wm_stored_section stored;
	struct wm_dwarf *dwarf;
	int rc = load_functions(object);
	struct wm_elf *elf = file_with_dwarf(object);
	const struct wm_elf_section_entry *info = wm_elf_section(elf, ".debug_info");

	if (rc < 0 || object->go || !info || wm_elf_stored(elf, info, &stored) < 0 ||
	    stored.unpacked_size < LARGE_INFO)
		return rc;
	return wm_object_dwarf(object, &dwarf) ?: dwarf != NULL;
}

static int by_value(const void *left, const void *right)
{
	return WM_COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}

int wm_object_prepare(struct wm_object *object, const wm_u64_vec *offsets)
{
	WM_AUTO_VEC wm_u64_vec addresses = {};
	struct wm_place place;
	uint64_t address;

	wm_vec_each(offset, offsets) {
		place.depth = 0;
		if (wm_object_address(object, *offset, &address) &&
		    (describe_address(object, address, WM_WANT_FUNCTION, &place) < 0 ||
		     (needs_dwarf(&place) && !wm_vec_push(&addresses, address))))
			return -ENOMEM;
	}
	wm_vec_sort(&addresses, by_value);

	int rc = wm_dwarf_expect(object->dwarf, &addresses);

	for (size_t i = 0; rc == 0 && i < addresses.count; i++) {
		place.depth = 0;
		rc = describe_address(object, addresses.items[i], WM_WANT_LINES, &place);
	}
	return rc;
}

static bool follows_system_call(struct wm_object *object, uint64_t offset)
{
	bool is_x86 = wm_object_machine(object) == EM_X86_64;
	const char *call = is_x86 ? "\x0f\x05" : "\x01\0\0\xd4"; /* syscall; svc #0 */
	char code[4];
	size_t size = is_x86 ? 2 : sizeof(code);

	return wm_object_read(object, offset - size, code, size) == 0 && !memcmp(code, call, size);
}

/*
 * GCC inlines the head of a function, and has it call the rest as NAME.part.N. That is one call in
 * the source, so the head gives way to the part. A caller is looked up at its call's last byte.
 */
static void drop_head_of_part(struct wm_object *object, uint64_t address, struct wm_place *place)
{
	uint64_t target =
		place->depth > 1 ? wm_call_target(&object->functions.branches, address) : 0;
	const struct wm_symbol *callee =
		target ? wm_symtab_find(&object->functions.symtab, target) : NULL;

	if (callee && callee->start == target && strstr(callee->name, ".part.") &&
	    wm_same_function(callee->name, place->frames[place->depth - 1].function))
		place->depth--;
}

/* Of merged functions, only one has its lines and inlined calls in the debug information. */
static int name_variant(struct wm_object *object, uint64_t address, uint32_t variant,
			struct wm_place *place)
{
	struct wm_icf *merged = &object->functions.merged;
	const char *name = place->frames[0].function, *described = NULL;
	bool keeps_source = !(variant & WM_VARIANT_WITHOUT_SOURCE);
	uint32_t choice = variant >> 1;
	struct wm_icf_group group;
	int rc = wm_icf_at(merged, address - place->function_offset, &group);

	if (rc == 0 && choice && choice <= group.count) {
		name = merged->names.items[group.first + choice - 1].symbol;
		if (object->dwarf)
			rc = wm_dwarf_function_name(object->dwarf, address, &described);
		rc = rc ?: wm_icf_choose(merged, group, described);
		keeps_source &= rc == (int)choice || !group.differ;
	} else if (group.count) {
		name = group.label;
		keeps_source &= !group.differ;
	}
	if (!keeps_source) {
		place->depth = 1;
		place->frames[0] = (struct wm_source_frame){};
	}
	place->frames[0].function = name;
	return WM_MIN(rc, 0);
}

int wm_object_describe(struct wm_object *object, uint64_t offset, enum wm_wanted wanted,
		       struct wm_place *place)
{
	return wm_object_describe_variant(object, offset, 0, wanted, place);
}

int wm_object_describe_variant(struct wm_object *object, uint64_t offset, uint32_t variant,
			       enum wm_wanted wanted, struct wm_place *place)
{
	uint64_t address;

	place->depth = 0;
	place->function_offset = 0;
	object = wm_object_member(object, &offset);
	if (!object)
		return -ENOMEM;
	if (!wm_object_address(object, offset, &address))
		return 0;

	int rc = describe_address(object, address, wanted, place);

	if (rc == 0)
		drop_head_of_part(object, address, place);
	if (rc == 0 && place->depth)
		rc = name_variant(object, address, variant, place);
	/* During a system call that ends a function, such as sigreturn, the PC is past that end. */
	if (rc == 0 && !place->depth && follows_system_call(object, offset)) {
		rc = describe_address(object, address - 1, wanted, place);
		place->function_offset += place->depth > 0;
	}
	if (object->elf->out_of_memory || (object->debug && object->debug->out_of_memory))
		return -ENOMEM;
	return rc;
}

const char *wm_object_variable(struct wm_object *object, uint64_t code_offset, uint64_t distance,
			       uint64_t *into)
{
	uint64_t address, start = 0;
	bool is_inside = false;

	if (!wm_object_code_from_base(object, code_offset, &address))
		return NULL;
	address += base_of(object) + distance;
	wm_vec_each(segment, &object->elf->segments)
		is_inside |=
			segment->p_type == PT_LOAD && address - segment->p_vaddr < segment->p_memsz;
	if (!is_inside || seek_debug_file(object, false) < 0)
		return NULL;

	const char *name = wm_symtab_find_variable(object->elf, SHT_SYMTAB, address, &start)
				   ?: wm_symtab_find_variable(object->debug, SHT_SYMTAB, address, &start)
				   ?: wm_symtab_find_variable(object->elf, SHT_DYNSYM, address, &start);

	*into = address - start;
	return name;
}
