#include "fleet/watch.h"

#include <dirent.h>
#include <sys/stat.h>

#include "base/units.h"

static bool is_numbered(const char *name)
{
	const char *dot = strrchr(name, '.');
	uint64_t number;

	return name[0] != '.' && dot && wm_parse_count(dot + 1, &number);
}

static int older_first(const void *left, const void *right)
{
	const struct wm_watched *a = left, *b = right;

	if (a->key.modified != b->key.modified)
		return WM_COMPARE(a->key.modified, b->key.modified);
	return WM_COMPARE(a->key.inode, b->key.inode);
}

static bool was_done(const struct wm_watch *watch, const struct wm_watched *file)
{
	const struct wm_watched *before =
		watch->files.count ? bsearch(file, watch->files.items, watch->files.count,
					     sizeof(*file), older_first)
				   : NULL;

	return before && before->done && before->key.size == file->key.size;
}

static bool add_file(struct wm_watch *now, const struct wm_watch *before, const char *name)
{
	struct wm_watched file = { .path = wm_arena_printf(&now->paths, "%s/%s", now->directory,
							   name) };
	struct stat status;

	if (!file.path)
		return false;
	if (stat(file.path, &status) < 0 || !S_ISREG(status.st_mode))
		return true;
	file.key = (struct wm_watched_key){ status.st_ino, (uint64_t)status.st_size,
					    wm_timespec_ns(status.st_mtim) };
	file.done = was_done(before, &file);
	return wm_vec_push(&now->files, file);
}

int wm_watch_scan(struct wm_watch *watch, struct wm_error *err)
{
	struct wm_watch now = { watch->directory };
	DIR *directory = opendir(watch->directory);
	bool fits = true;

	if (!directory)
		return wm_fail_errno(err, "cannot watch %s", watch->directory);
	for (const struct dirent *entry; fits && (entry = readdir(directory));)
		if (is_numbered(entry->d_name))
			fits = add_file(&now, watch, entry->d_name);
	closedir(directory);
	wm_vec_sort(&now.files, older_first);
	wm_watch_free(watch);
	*watch = now;
	return fits ? 0 : -ENOMEM;
}

void wm_watch_free(struct wm_watch *watch)
{
	wm_vec_free(&watch->files);
	wm_arena_free(&watch->paths);
}
