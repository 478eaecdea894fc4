#include <libdeflate.h>
#include <zstd.h>

#include "base/random.h"
#include "object/elf/sparse.h"
#include "unit.h"

enum { SIZE = WM_MIB(5) + 123, PLAIN = 0, ZLIB = 1, ZSTD = 2 };

struct image {
	Elf64_Ehdr header;
	Elf64_Shdr sections[2];
	Elf64_Chdr compression;
	uint8_t bytes[SIZE];
};

struct rig {
	uint8_t contents[SIZE];
	struct image image;
	struct wm_warnings warnings;
	struct wm_elf *elf;
	struct wm_sparse sparse;
};

/* Strings that repeat earlier ones, so that unpacking needs its window. */
static void make_contents(uint8_t *contents)
{
	uint64_t seed = 1;

	for (size_t i = 0; i < SIZE; i++)
		contents[i] =
			i < 30000 || i % 61 == 0 ? wm_random(&seed) % 200 : contents[i - 30000];
}

static size_t pack(uint32_t method, const uint8_t *contents, uint8_t *to)
{
	if (method == ZSTD)
		return ZSTD_compress(to, SIZE, contents, SIZE, 1);
	if (method == PLAIN) {
		memcpy(to, contents, SIZE);
		return SIZE;
	}

	struct libdeflate_compressor *compressor = libdeflate_alloc_compressor(1);
	size_t size = libdeflate_zlib_compress(compressor, contents, SIZE, to, SIZE);

	libdeflate_free_compressor(compressor);
	return size;
}

/* The section lacks its last bytes, as many as are cut. */
static struct rig *open_rig(uint32_t method, size_t cut)
{
	struct rig *rig = calloc(1, sizeof(*rig));
	struct image *image = &rig->image;
	size_t header_size = method ? sizeof(Elf64_Chdr) : 0;

	make_contents(rig->contents);
	image->header = (Elf64_Ehdr){
		.e_ident = { ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB,
			     EV_CURRENT },
		.e_shoff = offsetof(struct image, sections),
		.e_shentsize = sizeof(Elf64_Shdr),
		.e_shnum = WM_COUNT(image->sections),
	};
	image->sections[1] = (Elf64_Shdr){
		.sh_type = SHT_PROGBITS,
		.sh_flags = method ? SHF_COMPRESSED : 0,
		.sh_offset = offsetof(struct image, bytes) - header_size,
		.sh_size = header_size + pack(method, rig->contents, image->bytes) - cut,
	};
	image->compression = (Elf64_Chdr){ .ch_type = method, .ch_size = SIZE };
	assert_int_equal(wm_elf_open_memory((struct wm_bytes){ (uint8_t *)image, sizeof(*image) },
					    "rig", &rig->warnings, &rig->elf),
			 0);
	wm_sparse_open(&rig->sparse, rig->elf, &rig->elf->sections.items[1]);
	assert_int_equal(rig->sparse.bytes.size, SIZE);
	return rig;
}

static void close_rig(struct rig *rig)
{
	wm_sparse_close(&rig->sparse);
	wm_elf_close(rig->elf);
	wm_warnings_free(&rig->warnings);
	free(rig);
}

static void assert_part(struct rig *rig, uint64_t start, uint64_t end)
{
	assert_true(wm_sparse_fill(&rig->sparse, start, end));
	assert_int_equal(memcmp(rig->sparse.bytes.data + start, rig->contents + start, end - start),
			 0);
}

static bool is_absent(const struct rig *rig, uint64_t offset)
{
	return !memcmp(rig->sparse.bytes.data + offset, (uint8_t[64]){}, 64);
}

TEST(parts_and_strings_are_right_in_any_order)
{
	for (uint32_t round = 0; round < 6; round++) {
		struct rig *rig = open_rig(round < 3 ? round : ZLIB, 0);
		uint64_t seed = round;

		assert_part(rig, 0, round % 2 * 200000);
		if (round >= 2)
			wm_sparse_skim(&rig->sparse);
		for (int i = 0; i < 60; i++) {
			uint64_t start = wm_random(&seed) % SIZE, size = wm_random(&seed) % 50000;
			uint64_t text = wm_random(&seed) % (SIZE - 50000);

			assert_part(rig, start, WM_MIN(start + size, (uint64_t)SIZE));
			assert_string_equal(wm_sparse_string(&rig->sparse, text),
					    (char *)rig->contents + text);
		}
		assert_null(wm_sparse_string(&rig->sparse, SIZE));
		assert_part(rig, 0, SIZE);
		assert_int_equal(rig->warnings.count, 0);
		close_rig(rig);
	}
}

TEST(what_is_not_wanted_is_not_held)
{
	for (uint32_t method = PLAIN; method <= ZSTD; method++) {
		struct rig *rig = open_rig(method, 0);

		wm_sparse_skim(&rig->sparse);
		assert_part(rig, WM_MIB(3), WM_MIB(3) + 100);
		assert_true(is_absent(rig, WM_MIB(4)));
		assert_int_equal(is_absent(rig, WM_MIB(1)), method != ZSTD);
		close_rig(rig);
	}
}

TEST(a_stream_that_is_cut_short_gives_its_start_and_one_warning)
{
	for (uint32_t round = 0; round < 4; round++) {
		struct rig *rig = open_rig(round % 2 ? ZLIB : ZSTD, round / 2 ? 2 : 20000);

		wm_sparse_skim(&rig->sparse);
		assert_part(rig, 1000, 2000);
		assert_false(wm_sparse_fill(&rig->sparse, SIZE - 1, SIZE));
		assert_null(wm_sparse_string(&rig->sparse, SIZE - 1));
		assert_part(rig, 1000, 2000);
		assert_int_equal(rig->warnings.count, 1);
		close_rig(rig);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(parts_and_strings_are_right_in_any_order),
		cmocka_unit_test(what_is_not_wanted_is_not_held),
		cmocka_unit_test(a_stream_that_is_cut_short_gives_its_start_and_one_warning),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
