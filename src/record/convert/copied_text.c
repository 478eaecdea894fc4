#include "record/convert/copied_text.h"

#include <sys/mman.h>
#include <sys/uio.h>

#include "base/memory.h"
#include "object/elf/elf_file.h"

enum { PAGE = 4096 };

const struct wm_mapping *wm_file_before_copy(const struct wm_machine *machine,
					     const struct wm_mmap *copy)
{
	const struct wm_process *process = wm_machine_process(machine, copy->pid);
	const struct wm_mapping *file =
		process ? wm_space_at_or_below(process->space, copy->start) : NULL;

	return file && wm_machine_dso(machine, file->dso)->kind == WM_DSO_FILE &&
			       copy->start < file->end + WM_HUGE_PAGE
		       ? file
		       : NULL;
}

/* A copy is of all the code, or of its huge pages. */
static bool has_shape_of_copy(const struct wm_mmap *copy, uint64_t start, uint64_t end)
{
	uint64_t copy_end = copy->start + copy->length;

	return (copy->start == start - start % PAGE || copy->start % WM_HUGE_PAGE == 0) &&
	       (copy_end == WM_ALIGN_UP(end, PAGE) || copy_end % WM_HUGE_PAGE == 0);
}

enum likeness { DIFFERENT, SAME, UNTOLD };

/* Breakpoints and probes change a few bytes. A large copy may still be under way. */
static enum likeness compare(struct wm_object *object, uint64_t offset, const struct wm_mmap *copy,
			     uint64_t address, size_t size)
{
	uint8_t in_file[PAGE], in_memory[PAGE];
	struct iovec local = { in_memory, size }, remote = { (void *)address, size };
	size_t equal = 0, zeros = 0;

	if (wm_object_read(object, offset, in_file, size) < 0)
		return DIFFERENT;
	if (process_vm_readv(copy->pid, &local, 1, &remote, 1, 0) != (ssize_t)size)
		return UNTOLD;
	for (size_t i = 0; i < size; i++) {
		equal += in_file[i] == in_memory[i];
		zeros += !in_memory[i];
	}
	if (zeros == size)
		return copy->length >= WM_HUGE_PAGE ? UNTOLD : DIFFERENT;
	return equal >= size - size / 16 ? SAME : DIFFERENT;
}

bool wm_is_copied_text(struct wm_object *object, const struct wm_mapping *file,
		       const struct wm_mmap *copy, uint64_t *offset)
{
	uint64_t distance = file->offset;
	struct wm_code_segment segment;

	if (file->prot & PROT_EXEC && !wm_object_code_from_base(object, file->offset, &distance))
		return false;

	uint64_t base = file->start - distance;

	if (!wm_object_code_segment(object, copy->start - base, &segment))
		return false;

	uint64_t start = base + segment.distance, end = start + segment.size;
	uint64_t first = WM_MAX(start, copy->start), last = WM_MIN(end, copy->start + copy->length);
	enum likeness likeness = compare(object, segment.offset + (first - start), copy, first,
					 WM_MIN(last - first, (uint64_t)PAGE));

	*offset = segment.offset + (copy->start - start);
	return likeness == SAME || (likeness == UNTOLD && has_shape_of_copy(copy, start, end));
}
