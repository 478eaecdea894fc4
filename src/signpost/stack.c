#include "signpost/stack.h"

#include <errno.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#include "signpost/process.h"

enum { SMALLEST_PAGE = 4096, MOST_PAGES = WM_STACK_COPY_MAX / SMALLEST_PAGE + 2 };

/*
 * The top of this thread's stack, if sp is in that stack; else 0. pthread_getattr_np would tell,
 * but it allocates and makes system calls. glibc puts a thread's descriptor at the top of the
 * stack's block, and has the block's address and size side by side in the descriptor.
 */
static uintptr_t own_stack_top(uintptr_t sp)
{
	uintptr_t self = (uintptr_t)pthread_self();

#if defined(__GLIBC__) && __SIZEOF_POINTER__ == 8
	enum { FIRST_WORD = 128, LAST_WORD = 220 };
	const uintptr_t *words = (const uintptr_t *)self;

	for (size_t i = FIRST_WORD; i < LAST_WORD && sp < self; i++) {
		uintptr_t block = words[i], size = words[i + 1];

		if (block && block <= sp && size > self - block &&
		    size - (self - block) < WM_MIB(16))
			return self;
	}
#endif
	(void)self, (void)sp;
	return 0;
}

/* Not the libc function, in which a sanitizer would object to our reading other frames. */
static size_t read_own_memory(void *to, size_t size, const struct iovec *from, size_t count)
{
	int error = errno;
	long done = syscall(SYS_process_vm_readv, getpid(), &(struct iovec){ to, size }, 1, from,
			    count, 0);

	errno = error;
	return done < 0 ? 0 : (size_t)done;
}

/* Nobody knows where a coroutine's or a signal's stack ends, but the kernel stops at a gap. */
static size_t readable_pages(uintptr_t first_page)
{
	struct iovec probes[MOST_PAGES];
	char bytes[MOST_PAGES];

	for (size_t i = 0; i < MOST_PAGES; i++)
		probes[i] = (struct iovec){ (void *)(first_page + i * SMALLEST_PAGE), 1 };
	return read_own_memory(bytes, sizeof(bytes), probes, MOST_PAGES);
}

uintptr_t wm_stack_top_of(uintptr_t sp)
{
	bool on_main_stack = sp >= wm_process.stack_low && sp < wm_process.stack_top;

	return on_main_stack ? wm_process.stack_top : own_stack_top(sp);
}

struct wm_stack_copy wm_stack_measure(uintptr_t sp)
{
	uintptr_t top = wm_stack_top_of(sp);
	uintptr_t page = sp - sp % SMALLEST_PAGE;
	size_t pages = !top && sp && wm_process_may_call() ? readable_pages(page) : 0;

	if (!top && sp)
		top = page + WM_MAX(pages, (size_t)1) * SMALLEST_PAGE;
	return (struct wm_stack_copy){ sp, WM_MIN(top - sp, WM_STACK_COPY_MAX) & ~(size_t)7,
				       pages > 1 };
}

/* Not memcpy either. The empty asm keeps the compiler from making the loop into that. */
static void copy_words(uint64_t *to, const uint64_t *from, size_t size)
{
	enum { BLOCK = 8 };
	size_t words = size / sizeof(*to), done = 0;

	for (; done + BLOCK <= words; done += BLOCK) {
		__builtin_memcpy(to + done, from + done, BLOCK * sizeof(*to));
		__asm__ volatile("" ::: "memory");
	}
	for (; done < words; done++)
		to[done] = ((const volatile uint64_t *)from)[done];
}

void wm_stack_copy(struct wm_stack_copy copy, void *to)
{
	if (!copy.by_kernel) {
		copy_words(to, (const uint64_t *)copy.sp, copy.size);
		return;
	}

	size_t done =
		read_own_memory(to, copy.size, &(struct iovec){ (void *)copy.sp, copy.size }, 1);

	/* What the pool held before must not pass for a stack. */
	memset((char *)to + done, 0, copy.size - done);
}
