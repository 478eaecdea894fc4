#include "base/os/line_reader.h"

#include <errno.h>

#include "base/os/file.h"

enum { STEP = WM_KIB(64) };

int wm_line_reader_open(struct wm_line_reader *reader, const char *path, size_t limit)
{
	int fd = wm_open_regular(path, NULL);

	*reader = (struct wm_line_reader){ WM_MAX(fd, -1), .allowance = limit };
	return WM_MIN(fd, 0);
}

void wm_line_reader_close(struct wm_line_reader *reader)
{
	wm_close_at(&reader->fd);
	wm_vec_free(&reader->buffer);
}

static int read_more(struct wm_line_reader *reader)
{
	wm_vec_erase(&reader->buffer, 0, reader->taken);
	reader->taken = 0;

	/* The step grows with a long line, which is then not searched again and again. */
	size_t held = reader->buffer.count, step = WM_MAX(held, (size_t)STEP);

	if (!wm_vec_reserve(&reader->buffer, held + step))
		return -ENOMEM;

	ssize_t got = TEMP_FAILURE_RETRY(read(reader->fd, reader->buffer.items + held, step));

	if (got < 0 || (size_t)got > reader->allowance)
		return got < 0 ? -errno : -EFBIG;
	reader->allowance -= (size_t)got;
	reader->buffer.count += (size_t)got;
	if (got == 0) {
		wm_close_at(&reader->fd);
		if (held)
			reader->buffer.items[reader->buffer.count++] = '\n';
	}
	return 0;
}

char *wm_line_reader_next(struct wm_line_reader *reader, size_t *size)
{
	while (!reader->error) {
		size_t left = reader->buffer.count - reader->taken;
		char *start = left ? reader->buffer.items + reader->taken : NULL;
		char *end = left ? memchr(start, '\n', left) : NULL;

		if (end) {
			reader->taken += (size_t)(end - start) + 1;
			end -= end > start && end[-1] == '\r';
			*end = '\0';
			*size = (size_t)(end - start);
			return start;
		}
		if (reader->fd < 0)
			break;
		reader->error = read_more(reader);
	}
	return NULL;
}
