/* C's allocation functions. Each passes the call on to the allocator that the program would use. */
#include <dlfcn.h>
#include <errno.h>
#include <malloc.h>

#include "heap/deep_binding.h"
#include "heap/sampling.h"

#define REAL_FUNCTIONS(X) \
	X(free)           \
	X(malloc)         \
	X(calloc) X(realloc) X(posix_memalign) X(aligned_alloc) X(memalign) X(valloc) X(pvalloc)
#define DECLARE(name) __typeof__(name) *(name);
#define LOOK_UP(name) real.name = dlsym(RTLD_NEXT, #name);

static struct {
	REAL_FUNCTIONS(DECLARE)
} real;

static enum { UNKNOWN, SOUGHT, KNOWN } state;

/* Starting a thread allocates, so there is only one now. dlsym copes if it gets no memory. */
static __attribute__((noinline)) bool look_up(void)
{
	if (state == UNKNOWN) {
		state = SOUGHT;
		REAL_FUNCTIONS(LOOK_UP)
		state = KNOWN;
	}
	return state == KNOWN;
}

WM_INLINE bool is_ready(void)
{
	return wm_likely(state == KNOWN) || look_up();
}

#define ALLOCATE(call, size)                                             \
	({                                                               \
		void *block_ = NULL;                                     \
		if (is_ready()) {                                        \
			bool nested_ = wm_allocation_begin();            \
			block_ = wm_allocation_end(nested_, call, size); \
		}                                                        \
		block_;                                                  \
	})

#pragma GCC visibility push(default)

/* C23 */
void free_sized(void *ptr, size_t size);
void free_aligned_sized(void *ptr, size_t alignment, size_t size);

void *malloc(size_t size)
{
	return ALLOCATE(real.malloc(size), size);
}

void *calloc(size_t nmemb, size_t size)
{
	return ALLOCATE(real.calloc(nmemb, size), nmemb * size);
}

void *aligned_alloc(size_t alignment, size_t size)
{
	return ALLOCATE(real.aligned_alloc(alignment, size), size);
}

void *memalign(size_t alignment, size_t size)
{
	return ALLOCATE(real.memalign(alignment, size), size);
}

void *valloc(size_t size)
{
	return ALLOCATE(real.valloc(size), size);
}

void *pvalloc(size_t size)
{
	return ALLOCATE(real.pvalloc(size), size);
}

int posix_memalign(void **memptr, size_t alignment, size_t size)
{
	int error = ENOMEM;

	ALLOCATE((error = real.posix_memalign(memptr, alignment, size)) ? NULL : *memptr, size);
	return error;
}

/* A free and an allocation, even if the block stays where it is. reallocarray comes here too. */
void *realloc(void *ptr, size_t size)
{
	if (!is_ready())
		return NULL;

	uint64_t freed_at = wm_block_unmark(ptr) ? wm_heap_time() : 0;
	bool nested = wm_allocation_begin();
	void *block = real.realloc(ptr, size);

	if (freed_at && !block && size)
		wm_block_mark(ptr);
	else if (freed_at)
		wm_heap_record_free(ptr, freed_at);
	return wm_allocation_end(nested, block, size);
}

void free(void *ptr)
{
	wm_note_free(ptr);
	if (is_ready())
		real.free(ptr);
}

void free_sized(void *ptr, size_t size)
{
	(void)size;
	free(ptr);
}

void free_aligned_sized(void *ptr, size_t alignment, size_t size)
{
	(void)alignment;
	free_sized(ptr, size);
}

#pragma GCC visibility pop

/* Our own functions, even if the executable defines some of the same names. */
#define OWN(name) extern __typeof__(name) own_##name __attribute__((alias(#name), SAME_AS(name)));
#define REDIRECT(name) wm_redirect_symbol(#name, real.name, own_##name);
#if __has_attribute(copy)
#define SAME_AS(name) copy(name)
#else
#define SAME_AS(name)
#endif

REAL_FUNCTIONS(OWN)

__attribute__((constructor)) static void catch_deep_binding(void)
{
	if (is_ready() && wm_heap_is_recorded()) {
		REAL_FUNCTIONS(REDIRECT)
	}
}
