#include "object/elf/members.h"

#include <inttypes.h>

#include "base/out.h"

enum { PAGE = 4096, MAX_MEMBER_SIZE = 512 << 20, HEADERS_SIZE = 4096 };

int wm_member_start(struct wm_member_search *search, struct wm_elf *archive, uint64_t offset,
		    uint64_t *start)
{
	uint64_t first = offset - offset % PAGE, at = first;
	const struct wm_searched_page *known = NULL;
	char magic[SELFMAG];

	*start = 0;
	for (; at && first - at < MAX_MEMBER_SIZE; at -= PAGE) {
		known = wm_table_get(&search->pages, &at);
		if (!known && wm_elf_read(archive, at, magic, sizeof(magic)) < 0)
			return 0;
		if (known || !memcmp(magic, ELFMAG, sizeof(magic))) {
			*start = known ? known->start : at;
			break;
		}
	}
	/* No page is read twice, in whatever order they are asked for. */
	for (at += known ? PAGE : 0; at <= first; at += PAGE) {
		struct wm_searched_page *page = wm_table_put(&search->pages, &at);

		if (!page)
			return -ENOMEM;
		page->start = *start;
	}
	return 0;
}

/* Nothing states it, but the section headers come last, if there are any. */
static int measure(struct wm_elf *archive, uint64_t start, uint64_t *size)
{
	uint8_t headers[HEADERS_SIZE];
	size_t length = WM_MIN(sizeof(headers), (uint64_t)archive->status.st_size - start);
	WM_AUTO_ELF struct wm_elf *head = NULL;
	int rc = wm_elf_read(archive, start, headers, length)
			 ?: wm_elf_open_memory((struct wm_bytes){ headers, length }, "", NULL,
					       &head);

	if (rc != 0)
		return rc;
	*size = head->header.e_shoff + (uint64_t)head->header.e_shnum * head->header.e_shentsize;
	wm_vec_each(segment, &head->segments)
		*size = WM_MAX(*size, segment->p_offset + segment->p_filesz);
	return 0;
}

int wm_member_open(struct wm_elf *archive, uint64_t start, struct wm_elf **member)
{
	WM_AUTO_OUT struct wm_out name = WM_OUT_MEMORY;
	uint64_t size = 0;
	int rc = measure(archive, start, &size);

	/* Members do not overlap, so together they are no larger than the archive. */
	if (rc < 0 || !size || size > MAX_MEMBER_SIZE ||
	    archive->in_members + size > (uint64_t)archive->status.st_size)
		return rc == -ENOMEM ? rc : -ENOEXEC;
	archive->in_members += size;

	WM_AUTO_FREE uint8_t *image = malloc(size);

	wm_out_printf(&name, "%s@0x%" PRIx64, archive->path, start);
	if (!image || name.error)
		return -ENOMEM;
	rc = wm_elf_read(archive, start, image, size)
		     ?: wm_elf_adopt_memory(wm_take(image), size, wm_out_string(&name),
					    archive->warnings, member);
	return rc < 0 && rc != -ENOMEM ? -ENOEXEC : rc;
}
