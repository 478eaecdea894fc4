#include "perfdata/read/input.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/mman.h>

#include "base/os/file.h"
#include "base/strings.h"
#include "base/text/units.h"
#include "perfdata/layout/format.h"

enum { TAR_MAGIC_AT = 257 };

static bool looks_like_text(struct wm_bytes start)
{
	for (size_t i = 0; i < WM_MIN(start.size, (size_t)256); i++)
		if (start.data[i] < ' ' && !(start.data[i] >= '\t' && start.data[i] <= '\r'))
			return false;
	return true;
}

static const char *describe_other(struct wm_bytes start)
{
	static const struct {
		const char *magic;
		const char *description;
	} kinds[] = {
		{ "\x1f\x8b", "is gzip-compressed; try: zcat FILE | waymark report -" },
		{ "\x28\xb5\x2f\xfd", "is zstd-compressed; try: zstdcat FILE | waymark report -" },
		{ "\xfd\x37zXZ", "is xz-compressed; try: xzcat FILE | waymark report -" },
		{ "BZh", "is bzip2-compressed; try: bzcat FILE | waymark report -" },
		{ "PK\x03\x04", "is a zip archive; unpack the recording in it" },
		{ "\177ELF", "is a program, not a recording; try: waymark record -- PROGRAM" },
		{ "SIMPLEPERF",
		  "is a simpleperf report; give the perf.data that it was made from" },
	};

	for (size_t i = 0; i < WM_COUNT(kinds); i++) {
		size_t length = strlen(kinds[i].magic);

		if (start.size >= length && memcmp(start.data, kinds[i].magic, length) == 0)
			return kinds[i].description;
	}
	if (start.size > TAR_MAGIC_AT + 5 && memcmp(start.data + TAR_MAGIC_AT, "ustar", 5) == 0)
		return "is a tar archive; unpack the recording in it";
	if (looks_like_text(start))
		return "is text that this command cannot read; profiles are read from what perf "
		       "script prints, folded stacks and bpftrace's maps";
	return "is not a perf.data recording";
}

int wm_input_identify(struct wm_bytes start, bool *swapped, struct wm_error *err)
{
	struct wm_cursor cur = wm_cursor_over(start.data, start.size, false);
	uint64_t magic = wm_cursor_u64(&cur);

	*swapped = magic == __builtin_bswap64(WM_FILE_MAGIC);
	if (start.size == 0)
		return wm_fail(err, EBADMSG, "it is empty");
	if (magic != WM_FILE_MAGIC && magic != WM_OLD_FILE_MAGIC && !*swapped)
		return wm_fail(err, EBADMSG, "it %s", describe_other(start));
	if (start.size < WM_PIPE_HEADER_SIZE)
		return wm_fail(err, EBADMSG, "it is cut off within its header");
	return 0;
}

static int map_file(struct wm_input *input, int fd, struct wm_error *err)
{
	struct stat status;

	if (fstat(fd, &status) < 0)
		return wm_fail_errno(err, "cannot read");
	if (!wm_vec_reserve(&input->files, input->files.count + 1))
		return -ENOMEM;

	size_t size = (size_t)status.st_size;
	void *data = size ? mmap(NULL, size, PROT_READ, MAP_SHARED, fd, 0) : NULL;

	if (data == MAP_FAILED)
		return wm_fail_errno(err, "cannot map");
	/* What comes from the disk then comes in large folios, which are cheap to map. */
	madvise(data, size, MADV_HUGEPAGE);
	input->files.items[input->files.count++] = (struct wm_bytes){ data, size };
	input->owner = (struct wm_credentials){ status.st_uid, status.st_gid };
	input->modified = WM_MAX(input->modified, wm_timespec_ns(status.st_mtim));
	return 0;
}

static int map_member(struct wm_input *input, const char *directory, const char *name,
		      struct wm_error *err)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/%s", directory, name);
	WM_AUTO_CLOSE int fd = wm_open_regular(path, NULL);

	if (fd == -ENOENT || fd == -ENODEV)
		return wm_fail(err, EBADMSG,
			       "it is a directory, but no recording: it has no file '%s'", name);
	return fd < 0 ? wm_error_prefix(err, fd, "%s", name) : map_file(input, fd, err);
}

static int is_data_member(const struct dirent *entry)
{
	const char *number = entry->d_name + strlen("data.");

	return wm_starts_with(entry->d_name, "data.") && *number &&
	       !number[strspn(number, "0123456789")];
}

static int map_directory(struct wm_input *input, const char *path, struct wm_error *err)
{
	int rc = map_member(input, path, "data", err);

	if (rc < 0)
		return rc;

	WM_AUTO_FREE struct dirent **entries = NULL;
	int count = scandir(path, &entries, is_data_member, versionsort);

	if (count < 0)
		return wm_fail_errno(err, "cannot list");
	for (int i = 0; i < count; i++) {
		if (rc == 0)
			rc = map_member(input, path, entries[i]->d_name, err);
		free(entries[i]);
	}
	return rc;
}

/* A file-mode recording has its features last, so one that comes down a pipe is stored first. */
static int spool(struct wm_input *input, int from, struct wm_bytes start, struct wm_error *err)
{
	WM_AUTO_CLOSE int fd = wm_open_temporary();
	int rc = fd < 0 ? fd : wm_write_all(fd, start.data, start.size);

	if (rc == 0)
		rc = wm_copy_rest(from, fd);
	if (rc < 0)
		return wm_error_prefix(err, rc, "cannot copy it to a temporary file");
	rc = map_file(input, fd, err);
	input->modified = 0;
	return rc;
}

/* Fills buffer, of which start is the part that has been read, up to size bytes or the end. */
static int read_up_to(int fd, uint8_t *buffer, size_t size, struct wm_bytes *start,
		      struct wm_error *err)
{
	for (ssize_t got = 1; got > 0 && start->size < size; start->size += (size_t)got) {
		got = TEMP_FAILURE_RETRY(read(fd, buffer + start->size, size - start->size));
		if (got < 0)
			return wm_fail_errno(err, "cannot read");
	}
	return 0;
}

static bool is_perf_data(struct wm_bytes start)
{
	return wm_input_identify(start, &(bool){ false }, &(struct wm_error){}) == 0;
}

static int open_pipe(struct wm_input *input, int *fd, bool store, wm_importer_finder *find_importer,
		     struct wm_error *err)
{
	WM_AUTO_FREE uint8_t *buffer = malloc(WM_IMPORT_PREVIEW);
	struct wm_bytes start = { buffer, 0 };

	if (isatty(*fd))
		return wm_fail(err, EINVAL,
			       "it is a terminal; pipe a recording in, or name a file");

	int rc = buffer ? read_up_to(*fd, buffer, WM_PIPE_HEADER_SIZE, &start, err) : -ENOMEM;

	if (rc == 0 && find_importer && !is_perf_data(start)) {
		rc = read_up_to(*fd, buffer, WM_IMPORT_PREVIEW, &start, err);
		if (rc == 0 && find_importer(start))
			return spool(input, *fd, start, err);
	}
	if (rc == 0)
		rc = wm_input_identify(start, &input->pipe_swapped, err);
	if (rc < 0)
		return rc;

	struct wm_cursor cur = wm_cursor_over(buffer, start.size, input->pipe_swapped);

	wm_cursor_u64(&cur);
	if (store || wm_cursor_u64(&cur) != WM_PIPE_HEADER_SIZE)
		return spool(input, *fd, start, err);
	input->pipe_fd = wm_take_fd(fd);
	return 0;
}

int wm_input_open(const char *path, bool store, wm_importer_finder *find_importer,
		  struct wm_input *input, struct wm_error *err)
{
	bool standard = strcmp(path, "-") == 0;
	WM_AUTO_CLOSE int fd = standard ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
					: open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
	struct stat status;

	*input = (struct wm_input){ .pipe_fd = -1 };
	if (fd < 0 || fstat(fd, &status) < 0)
		return -errno;
	if (S_ISDIR(status.st_mode) && !standard)
		return map_directory(input, path, err);
	return S_ISREG(status.st_mode) ? map_file(input, fd, err)
				       : open_pipe(input, &fd, store, find_importer, err);
}

int wm_input_borrow(struct wm_bytes memory, struct wm_input *input)
{
	*input = (struct wm_input){ .pipe_fd = -1, .borrowed = true };
	return wm_vec_push(&input->files, memory) ? 0 : -ENOMEM;
}

int wm_input_import(struct wm_input *input, wm_importer_finder *find_importer, const char *name,
		    struct wm_warnings *warnings, struct wm_error *err)
{
	if (!find_importer || input->files.count != 1 || is_perf_data(input->files.items[0]))
		return 0;

	struct wm_bytes source = input->files.items[0];
	wm_importer *import = find_importer(
		(struct wm_bytes){ source.data, WM_MIN(source.size, (size_t)WM_IMPORT_PREVIEW) });

	if (!import)
		return 0;

	WM_AUTO_CLOSE int fd = memfd_create("waymark-import", MFD_CLOEXEC);

	if (fd < 0)
		return wm_fail_errno(err, "cannot make room for its translation");

	int rc = import(&(struct wm_import){ source, name, warnings, fd }, err);

	if (rc < 0)
		return rc;
	wm_input_close(input);
	*input = (struct wm_input){ .pipe_fd = -1 };
	rc = map_file(input, fd, err);
	input->modified = 0;
	return rc ?: 1;
}

void wm_input_close(struct wm_input *input)
{
	if (input->shared)
		return;
	wm_vec_each(file, &input->files)
		if (!input->borrowed && file->size)
			munmap((void *)file->data, file->size);
	wm_vec_free(&input->files);
	wm_close_at(&input->pipe_fd);
}

void wm_input_forget(const struct wm_input *input, const uint8_t *start, const uint8_t *end)
{
	uintptr_t page_mask = ~((uintptr_t)getpagesize() - 1);
	uintptr_t from = (uintptr_t)start & page_mask, to = (uintptr_t)end & page_mask;

	if (!input->borrowed && from < to)
		madvise((void *)from, to - from, MADV_DONTNEED);
}
