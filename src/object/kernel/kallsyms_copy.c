#include "object/kernel/kallsyms_copy.h"

#include "base/os/file.h"
#include "base/vec.h"

enum {
	MAX_FILE_SIZE = WM_MIB(512),
	PAGE = 4096,
	LONGEST_LINE = 640,
	SMALLEST_MARGIN = 256,
	LARGEST_MARGIN = WM_KIB(64),
};

struct page {
	bool is_probed;
	uint64_t first;              /* see first_address */
	struct wm_kallsyms *symbols; /* with some of the pages on either side; or NULL */
};

struct wm_kallsyms_copy {
	int fd;
	uint64_t size;
	WM_VEC(struct page) pages;
};

int wm_kallsyms_copy_open(const char *path, struct wm_kallsyms_copy **copy)
{
	struct stat status;
	WM_AUTO_CLOSE int fd = wm_open_regular(path, &status);
	WM_AUTO_FREE struct wm_kallsyms_copy *opened = calloc(1, sizeof(*opened));

	if (fd < 0 || status.st_size > MAX_FILE_SIZE)
		return fd < 0 ? fd : -EFBIG;
	if (!opened || !wm_vec_extend_to(&opened->pages, (size_t)status.st_size / PAGE + 1))
		return -ENOMEM;
	opened->fd = wm_take_fd(&fd);
	opened->size = (uint64_t)status.st_size;
	*copy = wm_take(opened);
	return 0;
}

void wm_kallsyms_copy_close(struct wm_kallsyms_copy *copy)
{
	if (!copy)
		return;
	wm_vec_each(page, &copy->pages)
		wm_kallsyms_free(page->symbols);
	wm_vec_free(&copy->pages);
	close(copy->fd);
	free(copy);
}

/* The whole lines between two offsets, as one string in buffer; "" if they cannot be read. */
static char *read_lines(const struct wm_kallsyms_copy *copy, uint64_t start, uint64_t end,
			char *buffer)
{
	size_t size = WM_MIN(end, copy->size) - start;
	char *last = wm_pread_all(copy->fd, buffer, size, start) == 0 ? memrchr(buffer, '\n', size)
								      : NULL;

	*(last ? last + 1 : buffer) = '\0';

	char *first = start ? strchr(buffer, '\n') : NULL;

	return first ? first + 1 : buffer;
}

/* UINT64_MAX for a line that is a module's, or is missing. */
static uint64_t address_on(const char *line)
{
	return line[0] && line[strcspn(line, "[\n")] != '[' ? strtoull(line, NULL, 16) : UINT64_MAX;
}

/* That on the first line that starts within a page. */
static uint64_t first_address(struct wm_kallsyms_copy *copy, size_t index)
{
	char buffer[2 * LONGEST_LINE + 1];

	if (index == copy->pages.count)
		return UINT64_MAX;

	struct page *page = &copy->pages.items[index];

	if (!page->is_probed)
		page->first = address_on(
			read_lines(copy, index * PAGE, index * PAGE + sizeof(buffer) - 1, buffer));
	page->is_probed = true;
	return page->first;
}

static uint64_t last_address(const char *lines)
{
	const char *before = lines[0] ? memrchr(lines, '\n', strlen(lines) - 1) : NULL;

	return address_on(before ? before + 1 : lines);
}

/* The margins grow until they have all the aliases of the symbols at the page's two ends. */
static int load_page(struct wm_kallsyms_copy *copy, size_t index)
{
	uint64_t low = first_address(copy, index), high = first_address(copy, index + 1);
	WM_AUTO_FREE char *buffer = malloc(PAGE + 2 * LARGEST_MARGIN + 1);

	for (uint64_t margin = SMALLEST_MARGIN, start = index * PAGE; buffer; margin *= 2) {
		char *lines = read_lines(copy, start - WM_MIN(margin, start), start + PAGE + margin,
					 buffer);
		uint64_t last = last_address(lines);

		if (margin == LARGEST_MARGIN || ((margin >= start || address_on(lines) < low) &&
						 (last == UINT64_MAX || last > high)))
			return wm_kallsyms_parse(lines, &copy->pages.items[index].symbols);
	}
	return -ENOMEM;
}

int wm_kallsyms_copy_find(struct wm_kallsyms_copy *copy, uint64_t address,
			  struct wm_kernel_symbol *symbol)
{
	size_t low = 0, high = copy->pages.count;

	while (high - low > 1) {
		size_t middle = low + (high - low) / 2;

		if (first_address(copy, middle) <= address)
			low = middle;
		else
			high = middle;
	}
	if (!copy->pages.items[low].symbols && load_page(copy, low) < 0)
		return -ENOMEM;
	return wm_kallsyms_find(copy->pages.items[low].symbols, address, symbol) && !symbol->module;
}
