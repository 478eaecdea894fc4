#include "perfdata/layout/trailer.h"

#include <zstd.h>
#include <zstd_errors.h>

#include "base/cursor.h"

#define MAGIC "WAYMARK\n"

enum { VERSION = 1, LEVEL = 1, MAX_SIZE = 1 << 30, MAX_EXPANSION = 2000 };

struct footer {
	uint64_t packed_size;
	uint64_t size;
	uint64_t version;
	char magic[8];
};

void wm_trailer_add(struct wm_out *trailer, enum wm_trailer_part part, const struct wm_out *content)
{
	wm_out_varint(trailer, part);
	wm_out_varint(trailer, content->size);
	wm_out_bytes(trailer, content->data, content->size);
	if (content->error)
		trailer->error = content->error;
}

int wm_trailer_pack(const struct wm_out *trailer, struct wm_out *out)
{
	struct footer footer = { .size = trailer->size, .version = VERSION };
	size_t room = ZSTD_compressBound(trailer->size);

	if (trailer->error || trailer->size > MAX_SIZE)
		return trailer->error ? trailer->error : -EFBIG;

	WM_AUTO_FREE void *packed = malloc(room);
	ZSTD_CCtx *context = packed ? ZSTD_createCCtx() : NULL;

	if (!context)
		return -ENOMEM;
	ZSTD_CCtx_setParameter(context, ZSTD_c_compressionLevel, LEVEL);
	ZSTD_CCtx_setParameter(context, ZSTD_c_checksumFlag, 1);
	footer.packed_size = ZSTD_compress2(context, packed, room, trailer->data, trailer->size);
	ZSTD_freeCCtx(context);
	if (ZSTD_isError(footer.packed_size))
		return -ENOMEM;
	memcpy(footer.magic, MAGIC, sizeof(footer.magic));
	wm_out_bytes(out, packed, footer.packed_size);
	wm_out_bytes(out, &footer, sizeof(footer));
	return out->error;
}

int wm_trailer_unpack(struct wm_bytes file, struct wm_out *trailer, struct wm_error *err)
{
	struct footer footer;

	if (file.size < sizeof(footer))
		return 0;

	size_t end = file.size - sizeof(footer);

	memcpy(&footer, file.data + end, sizeof(footer));
	if (memcmp(footer.magic, MAGIC, sizeof(footer.magic)) != 0)
		return 0;
	if (footer.version != VERSION)
		return wm_fail(err, ENOTSUP, "its embedded names need a newer waymark");
	if (footer.packed_size > end || footer.size > MAX_SIZE ||
	    footer.size / MAX_EXPANSION > footer.packed_size)
		return wm_fail(err, EBADMSG, "its embedded names are damaged");

	void *to = wm_out_claim(trailer, footer.size);
	const uint8_t *packed = file.data + end - footer.packed_size;

	if (!to)
		return -ENOMEM;

	size_t size = ZSTD_decompress(to, footer.size, packed, footer.packed_size);

	if (size == footer.size)
		return 0;
	wm_out_free(trailer);
	if (ZSTD_getErrorCode(size) == ZSTD_error_memory_allocation)
		return -ENOMEM;
	return wm_fail(err, EBADMSG, "its embedded names are damaged");
}

struct wm_bytes wm_trailer_find(const struct wm_out *trailer, enum wm_trailer_part part)
{
	for (struct wm_cursor cur = wm_cursor_over(trailer->data, trailer->size, false);
	     cur.left;) {
		uint64_t number = wm_cursor_varint(&cur);
		struct wm_cursor content = wm_cursor_part(&cur, wm_cursor_varint(&cur));

		if (number == part)
			return (struct wm_bytes){ content.at, content.left };
	}
	return (struct wm_bytes){};
}
