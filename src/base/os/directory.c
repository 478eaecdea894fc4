#include "base/os/directory.h"

#include <errno.h>

static int is_visible(const struct dirent *entry)
{
	return entry->d_name[0] != '.';
}

int wm_directory_read(int at, const char *path, struct wm_directory *directory)
{
	int count = scandirat(at, path, &directory->items, is_visible, versionsort);

	if (count < 0)
		return -errno;
	directory->count = (size_t)count;
	return 0;
}

void wm_directory_free(struct wm_directory *directory)
{
	for (size_t i = 0; i < directory->count; i++)
		free(directory->items[i]);
	free(directory->items);
	*directory = (struct wm_directory){};
}
