/*
 * A hostile target's ring: a tail, how far the head is from where it should be, and records. The
 * same bytes are read as a pool too.
 */
#include "../tests/unit/signpost_sink.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct wm_cursor cur = wm_cursor_over(data, size, false);
	uint64_t tail = wm_cursor_varint(&cur), skew = wm_cursor_varint(&cur), good[16];
	WM_AUTO_OUT struct wm_out ring = WM_OUT_MEMORY;

	/* Without a known site to start from, nearly every signpost would be refused at once. */
	wm_out_bytes(&ring, good, put_good_records(good) * sizeof(*good));
	wm_out_bytes(&ring, cur.at, cur.left);
	REQUIRE(ring.data);
	read_as_ring(wm_out_contents(&ring), tail, tail + ring.size + skew);
	read_as_pool((struct wm_bytes){ data, size });
	return 0;
}
