#include "object/elf/decompress.h"

#include <errno.h>
#include <isa-l/igzip_lib.h>
#include <lzma.h>
#include <zstd.h>

#include "base/vec.h"

enum { INPUT_SIZE = WM_KIB(64), LARGEST_STEP = WM_MIB(256) };

/* ISA-L's state has the window in it, and points only to the input and the output. */
struct mark {
	uint64_t position;
	uint64_t consumed;
	struct inflate_state *zlib;
};

struct wm_unpacker {
	struct wm_stored_section stored;
	uint64_t position;
	uint64_t fetched;    /* packed bytes read so far */
	ZSTD_inBuffer input; /* the last of them, for either method */
	bool is_complete;    /* the stream may end here */
	WM_VEC(struct mark) marks;
	ZSTD_DStream *zstd;
	struct inflate_state zlib;
	uint8_t buffer[INPUT_SIZE];
};

struct wm_unpacker *wm_unpacker_open(const struct wm_stored_section *stored)
{
	WM_AUTO_FREE struct wm_unpacker *unpacker = malloc(sizeof(*unpacker));

	if (!unpacker)
		return NULL;
	memset(unpacker, 0, offsetof(struct wm_unpacker, zlib));
	unpacker->stored = *stored;
	unpacker->input.src = unpacker->buffer;
	isal_inflate_init(&unpacker->zlib);
	unpacker->zlib.crc_flag = ISAL_ZLIB;
	if (stored->method == WM_STORED_ZSTD && !(unpacker->zstd = ZSTD_createDStream()))
		return NULL;
	return wm_take(unpacker);
}

void wm_unpacker_close(struct wm_unpacker *unpacker)
{
	if (!unpacker)
		return;
	wm_vec_each(mark, &unpacker->marks)
		free(mark->zlib);
	wm_vec_free(&unpacker->marks);
	ZSTD_freeDStream(unpacker->zstd);
	free(unpacker);
}

static int fetch(struct wm_unpacker *unpacker)
{
	const struct wm_stored_section *stored = &unpacker->stored;
	size_t size = WM_MIN(stored->size - unpacker->fetched, (uint64_t)INPUT_SIZE);
	uint64_t offset = stored->offset + unpacker->fetched;

	if (unpacker->input.pos < unpacker->input.size || !size)
		return 0;
	unpacker->input = (ZSTD_inBuffer){ unpacker->buffer, size };
	unpacker->fetched += size;
	return stored->read(stored->file, offset, unpacker->buffer, size);
}

/* These two return 1 at a place where the stream may end. */
static int step_zlib(struct wm_unpacker *unpacker, ZSTD_outBuffer *output)
{
	struct inflate_state *zlib = &unpacker->zlib;

	zlib->next_in = unpacker->buffer + unpacker->input.pos;
	zlib->avail_in = (uint32_t)(unpacker->input.size - unpacker->input.pos);
	zlib->next_out = (uint8_t *)output->dst + output->pos;
	zlib->avail_out = (uint32_t)WM_MIN(output->size - output->pos, (size_t)LARGEST_STEP);
	if (isal_inflate(zlib) != ISAL_DECOMP_OK)
		return -EBADMSG;
	unpacker->input.pos = unpacker->input.size - zlib->avail_in;
	output->pos = (size_t)(zlib->next_out - (uint8_t *)output->dst);
	return zlib->block_state == ISAL_BLOCK_FINISH;
}

static int step_zstd(struct wm_unpacker *unpacker, ZSTD_outBuffer *output)
{
	size_t wanted = ZSTD_decompressStream(unpacker->zstd, output, &unpacker->input);

	return ZSTD_isError(wanted) ? -EBADMSG : !wanted;
}

/* Until the output is full, or the stream gives no more. */
static int run(struct wm_unpacker *unpacker, ZSTD_outBuffer *output)
{
	while (output->pos < output->size) {
		int rc = fetch(unpacker);
		size_t before = unpacker->input.pos + output->pos;

		rc = rc ?: (unpacker->zstd ? step_zstd : step_zlib)(unpacker, output);
		if (rc < 0 || unpacker->input.pos + output->pos == before) {
			unpacker->is_complete |= rc > 0;
			return WM_MIN(rc, 0);
		}
		unpacker->is_complete = rc;
	}
	return 0;
}

int wm_unpacker_next(struct wm_unpacker *unpacker, uint8_t *to, size_t size)
{
	uint8_t spare;
	ZSTD_outBuffer output = { to, size }, beyond = { &spare, 1 };
	int rc = run(unpacker, &output);

	unpacker->position += size;
	if (rc < 0 || output.pos < size)
		return rc ?: -EBADMSG;
	if (unpacker->position < unpacker->stored.unpacked_size)
		return 0;
	return run(unpacker, &beyond) ?: beyond.pos || !unpacker->is_complete ? -EBADMSG : 0;
}

uint64_t wm_unpacker_position(const struct wm_unpacker *unpacker)
{
	return unpacker->position;
}

int wm_unpacker_mark(struct wm_unpacker *unpacker)
{
	size_t before = wm_vec_count_up_to(&unpacker->marks, position, unpacker->position);

	if (before && unpacker->marks.items[before - 1].position == unpacker->position)
		return 0;

	struct mark mark = { unpacker->position,
			     unpacker->fetched - (unpacker->input.size - unpacker->input.pos),
			     malloc(sizeof(*mark.zlib)) };

	if (!mark.zlib || !wm_vec_push(&unpacker->marks, mark)) {
		free(mark.zlib);
		return -ENOMEM;
	}
	*mark.zlib = unpacker->zlib;

	struct mark *place = &unpacker->marks.items[before];

	memmove(place + 1, place, (unpacker->marks.count - 1 - before) * sizeof(mark));
	*place = mark;
	return 0;
}

int wm_unpacker_approach(struct wm_unpacker *unpacker, uint64_t offset)
{
	size_t before = wm_vec_count_up_to(&unpacker->marks, position, offset);

	if (!before)
		return 0;

	struct mark mark = unpacker->marks.items[before - 1];

	if (mark.position <= unpacker->position && unpacker->position <= offset)
		return 0;
	if (wm_unpacker_mark(unpacker) < 0)
		return -ENOMEM;
	unpacker->position = mark.position;
	unpacker->fetched = mark.consumed;
	unpacker->input.pos = unpacker->input.size;
	unpacker->is_complete = false;
	unpacker->zlib = *mark.zlib;
	return 0;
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
