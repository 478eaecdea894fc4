#include "base/os/file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>

int wm_open_regular(const char *path, struct stat *status)
{
	struct stat local;

	if (!status)
		status = &local;
	if (stat(path, status) < 0)
		return -errno;
	if (!S_ISREG(status->st_mode))
		return -ENODEV;

	/* The flags and the second look cover a path that changed in between. */
	WM_AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);

	if (fd < 0 || fstat(fd, status) < 0)
		return -errno;
	return S_ISREG(status->st_mode) ? wm_take_fd(&fd) : -ENODEV;
}

int wm_pwrite_all(int fd, const void *data, size_t size, uint64_t offset)
{
	for (size_t done = 0; done < size;) {
		ssize_t step = TEMP_FAILURE_RETRY(
			pwrite(fd, (const char *)data + done, size - done, (off_t)(offset + done)));

		if (step < 0)
			return -errno;
		done += (size_t)step;
	}
	return 0;
}

int wm_pread_all(int fd, void *data, size_t size, uint64_t offset)
{
	for (size_t done = 0; done < size;) {
		ssize_t step = TEMP_FAILURE_RETRY(
			pread(fd, (char *)data + done, size - done, (off_t)(offset + done)));

		if (step <= 0)
			return step < 0 ? -errno : -ENODATA;
		done += (size_t)step;
	}
	return 0;
}

int wm_read_file(const char *path, size_t limit, struct wm_out *out)
{
	enum { STEP = 64 * 1024 };
	WM_AUTO_CLOSE int fd = wm_open_regular(path, NULL);

	if (fd < 0)
		return fd;
	for (size_t total = 0; total <= limit;) {
		void *to = wm_out_claim(out, STEP);

		if (!to)
			return out->error;

		ssize_t step = TEMP_FAILURE_RETRY(read(fd, to, STEP));

		out->size -= STEP - (size_t)WM_MAX(step, 0);
		if (step <= 0)
			return step < 0 ? -errno : 0;
		total += (size_t)step;
	}
	return -EFBIG;
}

int wm_read_line(const char *path, char *line, size_t size)
{
	WM_AUTO_CLOSE int fd = wm_open_regular(path, NULL);

	line[0] = '\0';
	if (fd < 0)
		return fd;

	ssize_t length = TEMP_FAILURE_RETRY(read(fd, line, size - 1));

	if (length < 0)
		return -errno;
	line[length] = '\0';
	line[strcspn(line, "\n")] = '\0';
	return 0;
}

long wm_read_number(const char *path, long fallback)
{
	char line[32], *end;

	if (wm_read_line(path, line, sizeof(line)) < 0)
		return fallback;

	long value = strtol(line, &end, 10);

	return end == line ? fallback : value;
}

int wm_open_temporary(void)
{
	const char *directory = secure_getenv("TMPDIR");
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/waymark-XXXXXX",
		 directory && *directory ? directory : "/tmp");
	int fd = mkostemp(path, O_CLOEXEC);

	if (fd < 0)
		return -errno;
	unlink(path);
	return fd;
}

int wm_copy_rest(int from, int to)
{
	char buffer[64 * 1024];

	for (;;) {
		ssize_t got = TEMP_FAILURE_RETRY(read(from, buffer, sizeof(buffer)));

		if (got <= 0)
			return got < 0 ? -errno : 0;

		int rc = wm_write_all(to, buffer, (size_t)got);

		if (rc < 0)
			return rc;
	}
}
