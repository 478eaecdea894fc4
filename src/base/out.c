#include "base/out.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/vec.h"

enum { FD_BUFFER = 128 * 1024, FIRST_MEMORY = 256 };

int wm_write_all(int fd, const void *data, size_t size)
{
	for (size_t done = 0; done < size;) {
		ssize_t step =
			TEMP_FAILURE_RETRY(write(fd, (const char *)data + done, size - done));

		if (step < 0)
			return -errno;
		done += (size_t)step;
	}
	return 0;
}

int wm_out_flush(struct wm_out *out)
{
	if (out->fd >= 0) {
		if (!out->error)
			out->error = wm_write_all(out->fd, out->data, out->size);
		out->size = 0;
	}
	return out->error;
}

bool wm_out_make_room(struct wm_out *out, size_t size)
{
	if (wm_out_flush(out) < 0)
		return false;

	/* The byte to spare is for wm_out_string's NUL. */
	size_t wanted = WM_MAX(out->size + size + 1, out->fd >= 0 ? FD_BUFFER : FIRST_MEMORY);

	if (wanted > out->capacity)
		out->data = wm_vec_grow(out->data, &out->capacity, wanted, 1);
	if (wanted > out->capacity)
		out->error = -ENOMEM;
	return !out->error;
}

void wm_out_free(struct wm_out *out)
{
	free(out->data);
	*out = WM_OUT_FD(out->fd);
}

void wm_out_varint(struct wm_out *out, uint64_t value)
{
	char *to = wm_out_claim(out, WM_VARINT_MAX);

	if (to)
		out->size = (size_t)(wm_put_varint(to, value) - out->data);
}

void wm_out_repeat(struct wm_out *out, char c, size_t count)
{
	void *to = wm_out_claim(out, count);

	if (to)
		memset(to, c, count);
}

/* Writes them in place: a copy of bytes that were just stored one by one would stall. */
WM_INLINE void put_digits(struct wm_out *out, uint64_t value, unsigned base, size_t width,
			  char fill)
{
	size_t count = 1;

	for (uint64_t power = base; power <= value; count++)
		if (__builtin_mul_overflow(power, base, &power)) {
			count++;
			break;
		}

	size_t size = WM_MAX(count, width);
	char *start = wm_out_claim(out, size);

	if (!start)
		return;
	for (size_t i = 1; i <= count; i++, value /= base)
		start[size - i] = "0123456789abcdef"[value % base];
	if (size > count)
		memset(start, fill, size - count);
}

void wm_out_decimal(struct wm_out *out, uint64_t value, size_t width, char fill)
{
	put_digits(out, value, 10, width, fill);
}

void wm_out_hex(struct wm_out *out, uint64_t value, size_t width, char fill)
{
	put_digits(out, value, 16, width, fill);
}

void wm_out_printf(struct wm_out *out, const char *format, ...)
{
	size_t length = 0;

	/* The first pass learns the length, if the text does not fit at once. */
	while (length < out->capacity - out->size || wm_out_make_room(out, length)) {
		size_t room = out->capacity - out->size;
		va_list args;

		va_start(args, format);
		int written = vsnprintf(out->data + out->size, room, format, args);
		va_end(args);
		length = written < 0 ? 0 : (size_t)written;
		if (length < room) {
			out->size += length;
			return;
		}
	}
}

const char *wm_out_string(struct wm_out *out)
{
	if (out->error || !out->data)
		return "";
	out->data[out->size] = '\0';
	return out->data;
}
