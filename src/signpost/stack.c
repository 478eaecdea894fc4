#include "signpost/stack.h"

#include <fcntl.h>
#include <sys/syscall.h>

/* A pipe's capacity, and nearly a record's. */
#define PIPE_SIZE WM_KIB(64)
#define COPY_MAX (PIPE_SIZE - 256)

void wm_stack_copy_take(struct wm_stack_copy *copy, uintptr_t sp)
{
	/* A pipe takes a page at a time, and would leave out a last one that came only in part. */
	size_t page = (size_t)getpagesize(), below_sp = sp & (page - 1);

	*copy = (struct wm_stack_copy){ .pipe = { -1, -1 }, .below_sp = below_sp };
	if (!sp || pipe2(copy->pipe, O_CLOEXEC | O_NONBLOCK) != 0)
		return;

	/* Not write(), in which a sanitizer would object to our reading other frames. */
	long taken = syscall(SYS_write, copy->pipe[1], sp - below_sp, below_sp + COPY_MAX);

	if (taken > (long)below_sp)
		copy->size = ((size_t)taken - below_sp) & ~(size_t)7;
}

void wm_stack_copy_put(const struct wm_stack_copy *copy, void *to)
{
	ssize_t got = 1;

	if (!copy->size)
		return;
	for (size_t unwanted = copy->below_sp; unwanted && got > 0; unwanted -= (size_t)got)
		got = read(copy->pipe[0], to, WM_MIN(unwanted, copy->size));
	/* What the ring held before must not pass for a stack. */
	if (got <= 0 || read(copy->pipe[0], to, copy->size) != (ssize_t)copy->size)
		memset(to, 0, copy->size);
}

void wm_stack_copy_free(struct wm_stack_copy *copy)
{
	wm_close_at(&copy->pipe[0]);
	wm_close_at(&copy->pipe[1]);
}
