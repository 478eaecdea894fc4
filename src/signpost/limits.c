#include "signpost/limits.h"

#include <link.h>
#include <string.h>
#include <sys/resource.h>

#define SPARE_WHEN_LOCKED WM_MIB(2)

enum { PART_OF_LIMIT = 64 };

/* The first object is the executable. */
static int find_names(struct dl_phdr_info *object, size_t size, void *result)
{
	struct wm_bytes *names = result;
	const ElfW(Dyn) *entry = NULL;

	(void)size;
	for (size_t i = 0; i < object->dlpi_phnum; i++)
		if (object->dlpi_phdr[i].p_type == PT_DYNAMIC)
			entry = (const void *)(object->dlpi_addr + object->dlpi_phdr[i].p_vaddr);
	for (; entry && entry->d_tag != DT_NULL; entry++) {
		uintptr_t value = entry->d_un.d_ptr;

		/* glibc has added the load address, and musl has not. */
		if (entry->d_tag == DT_STRTAB)
			names->data =
				(const void *)(value +
					       (value < object->dlpi_addr ? object->dlpi_addr : 0));
		if (entry->d_tag == DT_STRSZ)
			names->size = value;
	}
	return 1;
}

bool wm_program_imports(const char *function)
{
	struct wm_bytes names = {};

	dl_iterate_phdr(find_names, &names);
	return names.data && memmem(names.data, names.size, function, strlen(function) + 1);
}

size_t wm_spare_addresses(size_t wanted)
{
	struct rlimit limit = { .rlim_cur = RLIM_INFINITY };

	getrlimit(RLIMIT_AS, &limit);
	wanted = (size_t)WM_MIN((uint64_t)wanted, (uint64_t)limit.rlim_cur / PART_OF_LIMIT);
	/* mlockall gives memory to every address, and counts them all against its limit. */
	return wm_program_imports("mlockall") ? WM_MIN(wanted, SPARE_WHEN_LOCKED) : wanted;
}
