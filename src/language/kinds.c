#include "language/kinds.h"

#include "language/hotspot/hotspot.h"
#include "language/python/python.h"
#include "language/v8/v8.h"
#include "object/elf/elf_file.h"

static const struct wm_vm_ops *const kinds[] = {
	&wm_python_ops,
	&wm_hotspot_ops,
	&wm_v8_ops,
};

int wm_vm_kind_of(struct wm_object *object, const struct wm_vm_ops **ops,
		  struct wm_exports *exports)
{
	uint16_t own_machine = WM_ARCH_HOST == WM_ARCH_ARM64 ? EM_AARCH64 : EM_X86_64;

	*ops = NULL;
	for (size_t i = 0; i < WM_COUNT(kinds) && wm_object_machine(object) == own_machine; i++) {
		if (!wm_object_mentions(object, kinds[i]->marker))
			continue;
		if (wm_exports_read(exports, object, kinds[i]->prefixes) < 0)
			return -ENOMEM;
		if (wm_exports_find(exports, kinds[i]->marker)) {
			*ops = kinds[i];
			return kinds[i]->examine ? kinds[i]->examine(exports, object) : 0;
		}
		wm_exports_free(exports);
	}
	return 0;
}

bool wm_vm_bias(const struct wm_object *object, const struct wm_mmap *map, uint64_t *bias)
{
	uint64_t base, distance;

	if (!wm_object_address(object, 0, &base) ||
	    !wm_object_code_from_base(object, map->offset, &distance))
		return false;
	*bias = map->start - distance - base;
	return true;
}
