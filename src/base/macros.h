/* Small conveniences that every layer uses, scope cleanup among them. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <unistd.h>

#define WM_COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define WM_MIN(a, b) ((a) < (b) ? (a) : (b))
#define WM_MAX(a, b) ((a) > (b) ? (a) : (b))
/* -1, 0 or 1, for qsort. */
#define WM_COMPARE(a, b) (((a) > (b)) - ((a) < (b)))
/* unit is a power of two. */
#define WM_ALIGN_UP(value, unit) (((value) + (unit)-1) & ~((uint64_t)(unit)-1))

#define WM_BIT(n) (UINT64_C(1) << (n))
#define WM_KIB(n) ((size_t)(n) << 10)
#define WM_MIB(n) ((size_t)(n) << 20)
#define WM_US UINT64_C(1000)
#define WM_MS UINT64_C(1000000)
#define WM_SECOND UINT64_C(1000000000)

/* No such id. */
#define WM_NONE UINT32_MAX

#define wm_likely(condition) __builtin_expect(!!(condition), 1)
#define wm_unlikely(condition) __builtin_expect(!!(condition), 0)
/* For a word that threads share without a lock, and that orders nothing else. */
#define WM_RELAXED_LOAD(variable) __atomic_load_n(&(variable), __ATOMIC_RELAXED)
#define WM_RELAXED_STORE(variable, value) __atomic_store_n(&(variable), value, __ATOMIC_RELAXED)
/* Tells the static analyser an invariant that it cannot see. No code comes of it. */
#ifdef __clang_analyzer__
#define wm_invariant(condition) ((condition) ? (void)0 : abort())
#else
#define wm_invariant(condition) ((void)0)
#endif
#define WM_INLINE static inline __attribute__((always_inline))
#define WM_PRINTF(format_at, args_at) __attribute__((format(printf, format_at, args_at)))

/* Calls function with the variable's address when it goes out of scope. */
#define WM_CLEANUP(function) __attribute__((cleanup(function), unused))
#define WM_AUTO_FREE WM_CLEANUP(wm_free_at)
#define WM_AUTO_CLOSE WM_CLEANUP(wm_close_at)

/* Hands a pointer over to a new owner, leaving NULL behind. */
#define wm_take(pointer)                              \
	({                                            \
		__typeof__(pointer) taken_ = pointer; \
		(pointer) = NULL;                     \
		taken_;                               \
	})

static inline int wm_take_fd(int *fd)
{
	int taken = *fd;

	*fd = -1;
	return taken;
}

static inline void wm_free_at(void *pointer_address)
{
	void *pointer;

	__builtin_memcpy(&pointer, pointer_address, sizeof(pointer));
	free(pointer);
}

static inline void wm_close_at(int *fd)
{
	if (*fd >= 0)
		close(wm_take_fd(fd));
}

/* A run of bytes that someone else owns. */
struct wm_bytes {
	const uint8_t *data;
	size_t size;
};
