#include "object/dwarf/sparse_info.h"

#include <dwarf.h>
#include <sys/mman.h>

enum { SMALLEST_SPARSE = 1 << 20, HEAD_SIZE = 4096 };

struct large_unit {
	uint64_t start;
	uint64_t gap; /* from here to the end, nothing was read at first */
	uint64_t end;
	enum { WANTING, FILLED, LOST } state;
};

struct wm_sparse_info {
	struct wm_elf *elf;
	const struct wm_elf_section_entry *section;
	uint8_t *data;
	uint64_t size;
	WM_VEC(struct large_unit) units;
};

static bool read_range(struct wm_sparse_info *info, uint64_t start, uint64_t end)
{
	return wm_elf_read_part(info->elf, info->section, start, info->data + start, end - start);
}

/* One whose length makes no sense takes the rest of the section. */
static uint64_t end_of_unit(const struct wm_sparse_info *info, uint64_t start)
{
	struct wm_cursor cur =
		wm_cursor_over(info->data + start, info->size - start, info->elf->swap);
	uint64_t length = wm_cursor_u32(&cur);

	if (length == DWARF3_LENGTH_64_BIT)
		length = wm_cursor_u64(&cur);
	return cur.overrun || !length || length > cur.left ? info->size
							   : info->size - cur.left + length;
}

/* Reading twice a head at a time serves many small units at once. */
static bool read_heads(struct wm_sparse_info *info)
{
	for (uint64_t start = 0, read = 0, end; start < info->size; start = end) {
		if (read < WM_MIN(start + HEAD_SIZE, info->size)) {
			uint64_t from = WM_MAX(read, start);

			read = WM_MIN(start + 2 * (uint64_t)HEAD_SIZE, info->size);
			if (!read_range(info, from, read))
				return false;
		}
		end = end_of_unit(info, start);
		if (end > read &&
		    !wm_vec_push(&info->units, (struct large_unit){ start, read, end }))
			return false;
	}
	return true;
}

struct wm_sparse_info *wm_sparse_info_open(struct wm_elf *elf,
					   const struct wm_elf_section_entry *section,
					   struct wm_bytes *contents)
{
	if (!section || section->tried || section->header.sh_size < SMALLEST_SPARSE ||
	    !wm_elf_is_plain(elf, section))
		return NULL;

	uint64_t size = section->header.sh_size;
	struct wm_sparse_info *info = malloc(sizeof(*info));
	void *data = info ? mmap(NULL, size + 1, PROT_READ | PROT_WRITE,
				 MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0)
			  : MAP_FAILED;

	if (data == MAP_FAILED) {
		free(info);
		return NULL;
	}
	madvise(data, size + 1, MADV_NOHUGEPAGE);
	*info = (struct wm_sparse_info){ elf, section, data, size };
	if (!read_heads(info)) {
		wm_sparse_info_close(info);
		return NULL;
	}
	*contents = (struct wm_bytes){ data, size };
	return info;
}

void wm_sparse_info_close(struct wm_sparse_info *info)
{
	if (!info)
		return;
	munmap(info->data, info->size + 1);
	wm_vec_free(&info->units);
	free(info);
}

bool wm_sparse_info_fill(struct wm_sparse_info *info, const uint8_t *byte)
{
	uint64_t offset = info ? (uintptr_t)byte - (uintptr_t)info->data : 0;
	size_t count = info ? wm_vec_count_up_to(&info->units, start, offset) : 0;
	struct large_unit *unit = count ? &info->units.items[count - 1] : NULL;

	if (!unit || offset >= unit->end)
		return true;
	if (unit->state == WANTING)
		unit->state = read_range(info, unit->gap, unit->end) ? FILLED : LOST;
	return unit->state == FILLED;
}
