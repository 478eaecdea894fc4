/* Reads the input as a perf map and as a jitdump file, in two instalments, and asks about it. */
#include <sys/mman.h>

#include "base/cursor.h"
#include "base/os/file.h"
#include "object/jit/jit.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void ask(struct wm_jit *jit, uint64_t address, uint64_t time)
{
	static struct wm_place place;

	wm_jit_describe(jit, address, time, &place);
	if (place.depth && strlen(place.frames[0].function) - 1 >= WM_JIT_MAX_NAME)
		abort();
	if (time < UINT64_MAX && wm_jit_replaced_at(jit, address, time) <= time)
		abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	WM_AUTO_CLOSE int fd = memfd_create("jit", 0);
	size_t half = size / 2;
	struct wm_jit *jit;

	if (fd < 0 || wm_jit_create(&jit) < 0)
		return 0;
	wm_jit_attach(jit, WM_JIT_PERF_MAP, dup(fd));
	wm_jit_attach(jit, WM_JIT_DUMP, dup(fd));
	wm_pwrite_all(fd, data, half, 0);
	wm_jit_refresh(jit, 1);
	wm_pwrite_all(fd, data + half, size - half, half);
	wm_jit_refresh(jit, 2);
	for (struct wm_cursor cur = wm_cursor_over(data, size, false); cur.left;) {
		uint64_t word = wm_cursor_u64(&cur);

		ask(jit, word, word >> 8);
		ask(jit, word & 0xfff, 1);
	}
	wm_jit_free(jit);
	return 0;
}
