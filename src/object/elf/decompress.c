#include "object/elf/decompress.h"

#include <errno.h>
#include <libdeflate.h>
#include <lzma.h>
#include <zstd.h>

int wm_decompress_zlib(struct wm_bytes packed, void *to, size_t size)
{
	struct libdeflate_decompressor *decompressor = libdeflate_alloc_decompressor();

	if (!decompressor)
		return -ENOMEM;
	enum libdeflate_result result =
		libdeflate_zlib_decompress(decompressor, packed.data, packed.size, to, size, NULL);

	libdeflate_free_decompressor(decompressor);
	return result == LIBDEFLATE_SUCCESS ? 0 : -EBADMSG;
}

int wm_decompress_zstd(struct wm_bytes packed, void *to, size_t size)
{
	return ZSTD_decompress(to, size, packed.data, packed.size) == size ? 0 : -EBADMSG;
}

int wm_decompress_xz(struct wm_bytes packed, size_t limit, struct wm_out *out)
{
	WM_CLEANUP(lzma_end) lzma_stream stream = LZMA_STREAM_INIT;
	lzma_ret result = lzma_stream_decoder(&stream, WM_MIB(128), 0);

	stream.next_in = packed.data;
	stream.avail_in = packed.size;
	while (result == LZMA_OK) {
		if (stream.total_out > limit)
			return -EFBIG;
		stream.avail_out = WM_KIB(64);
		stream.next_out = wm_out_claim(out, stream.avail_out);
		if (!stream.next_out)
			return -ENOMEM;
		result = lzma_code(&stream, LZMA_FINISH);
		out->size -= stream.avail_out;
	}
	if (result == LZMA_MEM_ERROR)
		return -ENOMEM;
	return result == LZMA_STREAM_END ? 0 : -EBADMSG;
}
