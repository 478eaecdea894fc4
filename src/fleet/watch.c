#include "fleet/watch.h"

#include <dirent.h>
#include <sys/stat.h>

#include "base/text/units.h"

static bool is_numbered(const char *name, uint64_t *number)
{
	const char *dot = strrchr(name, '.');

	return name[0] != '.' && dot && wm_parse_count(dot + 1, number);
}

static int older_first(const void *left, const void *right)
{
	const struct wm_watched *a = left, *b = right;

	if (a->key.modified != b->key.modified)
		return WM_COMPARE(a->key.modified, b->key.modified);
	return WM_COMPARE(a->key.inode, b->key.inode);
}

/* The same file in the last scan, if it has not changed since. */
static const struct wm_watched *find_unchanged(const struct wm_watch *watch,
					       const struct wm_watched *file)
{
	const struct wm_watched *before =
		watch->files.count ? bsearch(file, watch->files.items, watch->files.count,
					     sizeof(*file), older_first)
				   : NULL;

	return before && before->key.size == file->key.size ? before : NULL;
}

/* The highest number among the files of file's series that come before it; 0 if there is none. */
static uint64_t number_before(const struct wm_watch *watch, const struct wm_watched *file)
{
	size_t stem = (size_t)(strrchr(file->path, '.') - file->path) + 1;
	uint64_t highest = 0;

	wm_vec_each(other, &watch->files)
		if (other->number < file->number && strncmp(other->path, file->path, stem) == 0 &&
		    !strchr(other->path + stem, '.'))
			highest = WM_MAX(highest, other->number);
	return highest;
}

/* A recorder removes its oldest files first. Very large numbers are perf's time stamps. */
static uint64_t count_missed(const struct wm_watch *now, const struct wm_watch *before,
			     const struct wm_watched *file)
{
	uint64_t last_seen = file->number <= UINT32_MAX ? number_before(before, file) : 0;

	return last_seen && !number_before(now, file) ? file->number - last_seen - 1 : 0;
}

static void compare_scans(struct wm_watch *now, const struct wm_watch *before)
{
	wm_vec_each(file, &now->files) {
		const struct wm_watched *earlier = find_unchanged(before, file);

		file->done = earlier && earlier->done;
		file->missed = earlier ? earlier->missed : count_missed(now, before, file);
	}
}

static bool add_file(struct wm_watch *now, const char *name, uint64_t number)
{
	struct wm_watched file = { .path = wm_arena_printf(&now->paths, "%s/%s", now->directory,
							   name),
				   .number = number };
	struct stat status;

	if (!file.path)
		return false;
	if (stat(file.path, &status) < 0 || !S_ISREG(status.st_mode))
		return true;
	file.key = (struct wm_watched_key){ status.st_ino, (uint64_t)status.st_size,
					    wm_timespec_ns(status.st_mtim) };
	return wm_vec_push(&now->files, file);
}

int wm_watch_scan(struct wm_watch *watch, struct wm_error *err)
{
	struct wm_watch now = { watch->directory };
	DIR *directory = opendir(watch->directory);
	uint64_t number;
	bool fits = true;

	if (!directory)
		return wm_fail_errno(err, "cannot watch %s", watch->directory);
	for (const struct dirent *entry; fits && (entry = readdir(directory));)
		if (is_numbered(entry->d_name, &number))
			fits = add_file(&now, entry->d_name, number);
	closedir(directory);
	wm_vec_sort(&now.files, older_first);
	compare_scans(&now, watch);
	wm_watch_free(watch);
	*watch = now;
	return fits ? 0 : -ENOMEM;
}

void wm_watch_free(struct wm_watch *watch)
{
	wm_vec_free(&watch->files);
	wm_arena_free(&watch->paths);
}
