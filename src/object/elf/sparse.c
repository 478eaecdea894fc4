#include "object/elf/sparse.h"

#include "base/memory.h"

/* A fuzzer's small inputs must be read in parts too. */
#ifdef FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION
enum { BLOCK = 16, STEP = 32, MARK_DISTANCE = 4096, RING = 128, SMALLEST_PLAIN = 128 };
#else
enum {
	BLOCK = WM_KIB(4),
	STEP = WM_KIB(128), /* of unpacking */
	MARK_DISTANCE = WM_MIB(2),
	RING = WM_MIB(2), /* a unit's strings lie together, but are asked for in any order */
	SMALLEST_PLAIN = WM_HUGE_PAGE,
};
#endif

enum { SMALLEST_SKIMMED = 2 * RING };

static size_t mapped_size(uint64_t size)
{
	return WM_ALIGN_UP(size + 1, (uint64_t)WM_HUGE_PAGE);
}

static uint8_t *at(const struct wm_sparse *sparse, uint64_t offset)
{
	return (uint8_t *)sparse->bytes.data + offset;
}

static int reserve(struct wm_sparse *sparse)
{
	uint64_t size = sparse->stored.unpacked_size;
	bool is_packed = sparse->stored.method;
	void *data = mmap(NULL, mapped_size(size), PROT_READ | PROT_WRITE,
			  MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

	if (data == MAP_FAILED)
		return -ENOMEM;
	sparse->has_block = calloc(size / BLOCK + 1, sizeof(*sparse->has_block));
	if (!sparse->has_block) {
		munmap(data, mapped_size(size));
		return -ENOMEM;
	}
	sparse->bytes = (struct wm_bytes){ data, size };
	madvise(data, mapped_size(size),
		is_packed && size >= WM_WORTH_HUGE_PAGES ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
	sparse->unpacker = is_packed ? wm_unpacker_open(&sparse->stored) : NULL;
	return is_packed && !sparse->unpacker ? -ENOMEM : 0;
}

static bool is_worth_parts(struct wm_sparse *sparse)
{
	const struct wm_stored_section *stored = &sparse->stored;

	return sparse->section && !sparse->section->tried &&
	       wm_elf_stored(sparse->elf, sparse->section, &sparse->stored) == 0 &&
	       stored->unpacked_size > (stored->method ? STEP : SMALLEST_PLAIN) &&
	       !wm_elf_shares(sparse->elf, stored);
}

static void note(struct wm_sparse *sparse, int rc)
{
	wm_elf_note_failure(sparse->elf, sparse->section, rc);
	sparse->has_failed |= rc < 0;
}

void wm_sparse_open(struct wm_sparse *sparse, struct wm_elf *elf,
		    struct wm_elf_section_entry *section)
{
	*sparse = (struct wm_sparse){ .elf = elf, .section = section };
	if (is_worth_parts(sparse))
		return note(sparse, reserve(sparse));
	sparse->bytes = wm_elf_contents(elf, section);
	sparse->ready = sparse->bytes.size;
}

void wm_sparse_close(struct wm_sparse *sparse)
{
	if (sparse->has_block)
		munmap(at(sparse, 0), mapped_size(sparse->bytes.size));
	wm_unpacker_close(sparse->unpacker);
	free(sparse->has_block);
	free(sparse->skimmed);
	*sparse = (struct wm_sparse){};
}

/* One call is cheaper than a fault for each page. */
static uint8_t *make_room(struct wm_sparse *sparse, uint64_t start, uint64_t end)
{
	if (end - start > BLOCK)
		madvise(at(sparse, start), end - start, MADV_POPULATE_WRITE);
	return at(sparse, start);
}

static int settle(struct wm_sparse *sparse, uint64_t start, uint64_t end, int rc)
{
	for (uint64_t offset = start; rc == 0 && offset < end; offset += BLOCK)
		sparse->has_block[offset / BLOCK] = true;
	while (sparse->ready < sparse->bytes.size && sparse->has_block[sparse->ready / BLOCK])
		sparse->ready = WM_MIN(sparse->ready + BLOCK, sparse->bytes.size);
	return rc;
}

static int read_plain(struct wm_sparse *sparse, uint64_t start, uint64_t end)
{
	return settle(sparse, start, end,
		      wm_elf_read(sparse->elf, sparse->stored.offset + start,
				  make_room(sparse, start, end), end - start));
}

static int copy_skimmed(struct wm_sparse *sparse, uint64_t start, uint64_t end)
{
	end = WM_MIN(end, start - start % RING + RING);
	memcpy(make_room(sparse, start, end), sparse->skimmed + start % RING, end - start);
	return settle(sparse, start, end, 0);
}

static int skim_step(struct wm_sparse *sparse, uint64_t start, uint64_t end)
{
	if ((start == sparse->skimmed_start || start % MARK_DISTANCE == 0) &&
	    wm_unpacker_mark(sparse->unpacker) < 0)
		return -ENOMEM;
	if (start - sparse->skimmed_start == RING)
		sparse->skimmed_start += STEP;
	return wm_unpacker_next(sparse->unpacker, sparse->skimmed + start % RING, end - start);
}

/* What is unpacked for the second time is kept, since it lies near what is wanted out of order. */
static int unpack_step_towards(struct wm_sparse *sparse, uint64_t offset)
{
	if (wm_unpacker_approach(sparse->unpacker, offset) < 0)
		return -ENOMEM;

	uint64_t start = wm_unpacker_position(sparse->unpacker);
	uint64_t end = WM_MIN(start + STEP, sparse->bytes.size);
	bool is_new = start == sparse->frontier;

	sparse->frontier = WM_MAX(sparse->frontier, end);
	if (is_new && sparse->skimmed)
		return skim_step(sparse, start, end);
	return settle(
		sparse, start, end,
		wm_unpacker_next(sparse->unpacker, make_room(sparse, start, end), end - start));
}

/* Gets nearer to having the blocks from start to end, which are missing. */
static int advance(struct wm_sparse *sparse, uint64_t start, uint64_t end)
{
	if (!sparse->unpacker)
		return read_plain(sparse, start, end);
	if (sparse->skimmed && start >= sparse->skimmed_start && start < sparse->frontier)
		return copy_skimmed(sparse, start, WM_MIN(end, sparse->frontier));
	return unpack_step_towards(sparse, start);
}

bool wm_sparse_fill_blocks(struct wm_sparse *sparse, uint64_t start, uint64_t end)
{
	for (uint64_t from = start - start % BLOCK, to = from; from < end;) {
		if (sparse->has_block[from / BLOCK]) {
			from += BLOCK;
			continue;
		}
		if (sparse->has_failed)
			return false;
		for (to = WM_MAX(to, from); to < end && !sparse->has_block[to / BLOCK];)
			to = WM_MIN(to + BLOCK, sparse->bytes.size);
		note(sparse, advance(sparse, from, to));
	}
	return true;
}

const char *wm_sparse_string(struct wm_sparse *sparse, uint64_t offset)
{
	if (offset >= sparse->bytes.size)
		return NULL;
	for (uint64_t from = offset, to; from < sparse->bytes.size; from = to) {
		to = WM_MAX(WM_MIN(from - from % BLOCK + BLOCK, sparse->bytes.size), sparse->ready);
		if (!wm_sparse_fill(sparse, from, to))
			return NULL;
		if (sparse->ready == sparse->bytes.size || memchr(at(sparse, from), 0, to - from))
			break;
	}
	return (const char *)at(sparse, offset);
}

void wm_sparse_skim(struct wm_sparse *sparse)
{
	/* zstd has no way to go back. */
	if (!sparse->unpacker || sparse->stored.method != WM_STORED_ZLIB ||
	    sparse->bytes.size < SMALLEST_SKIMMED || sparse->skimmed)
		return;
	madvise(at(sparse, 0), mapped_size(sparse->bytes.size), MADV_NOHUGEPAGE);
	sparse->skimmed = malloc(RING);
	sparse->skimmed_start = sparse->frontier;
}
