#include "perfdata/write/store.h"

#include <errno.h>

#include "base/os/file.h"

int wm_store_compress(struct wm_store *store, int level)
{
	if (!level)
		return 0;
	store->packed = WM_OUT_MEMORY;
	store->compressor = ZSTD_createCCtx();
	if (!store->compressor)
		return -ENOMEM;
	ZSTD_CCtx_setParameter(store->compressor, ZSTD_c_compressionLevel, level);
	return 0;
}

void wm_store_free(struct wm_store *store)
{
	ZSTD_freeCCtx(wm_take(store->compressor));
	wm_out_free(&store->packed);
}

int wm_store_put_layout(const struct wm_store *store)
{
	return store->pipe ? 0 : wm_pwrite_all(store->fd, &store->layout, sizeof(store->layout), 0);
}

static int put(struct wm_store *store, const void *data, size_t size)
{
	struct wm_section *section = &store->layout.data;
	int rc = store->pipe
			 ? wm_write_all(store->fd, data, size)
			 : wm_pwrite_all(store->fd, data, size, section->offset + section->size);

	if (rc == 0)
		section->size += size;
	return rc;
}

/* One stream runs through all the records, flushed at the end of each. */
static int pack_piece(struct wm_store *store, ZSTD_inBuffer piece)
{
	struct wm_record_header header = { .type = WM_RECORD_COMPRESSED };
	char *record = wm_out_claim(&store->packed, WM_RECORD_MAX_SIZE);
	ZSTD_outBuffer to = { record, WM_RECORD_MAX_SIZE, sizeof(header) };

	if (!record || ZSTD_compressStream2(store->compressor, &to, &piece, ZSTD_e_flush) != 0)
		return -ENOMEM;
	header.size = (uint16_t)to.pos;
	memcpy(record, &header, sizeof(header));
	store->packed.size -= WM_RECORD_MAX_SIZE - to.pos;
	return 0;
}

static int put_compressed(struct wm_store *store, struct wm_bytes records)
{
	int rc = 0;

	store->packed.size = 0;
	for (size_t at = 0; at < records.size && rc == 0; at += WM_COMPRESSED_PIECE)
		rc = pack_piece(store, (ZSTD_inBuffer){ records.data + at,
							WM_MIN(records.size - at,
							       (size_t)WM_COMPRESSED_PIECE) });
	return rc < 0 ? rc : put(store, store->packed.data, store->packed.size);
}

int wm_store_append(struct wm_store *store, struct wm_bytes records, bool ends_round)
{
	struct wm_record_header round = { .type = WM_RECORD_FINISHED_ROUND, .size = sizeof(round) };
	int rc = store->compressor ? put_compressed(store, records)
				   : put(store, records.data, records.size);

	if (rc == 0 && ends_round)
		rc = put(store, &round, sizeof(round));
	return rc < 0 ? rc : wm_store_put_layout(store);
}
