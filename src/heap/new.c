/*
 * C++'s operators new and delete, by their mangled names. The standard libraries' own go through
 * malloc, but those of jemalloc, tcmalloc and others do not.
 *
 * All of their arguments are words in registers, so one signature can pass on those of every form.
 */
#include <dlfcn.h>

#include "heap/sampling.h"

typedef void *operator_new(size_t size, uintptr_t second, uintptr_t third);
typedef void operator_delete(void *block, uintptr_t second, uintptr_t third);

enum form { PLAIN = 0, ALIGNED = 1, NOTHROW = 2 };

/*
 * What is found for an operator if the program has no C++ library, though a plugin may bring one.
 */
#define ABSENT ((void *)1)

static __attribute__((noinline)) void *look_up(const char *name, void **found)
{
	wm_heap_thread.muted = true;

	void *real = dlsym(RTLD_NEXT, name);

	if (!real)
		dlerror(); /* not the program's to see */
	wm_heap_thread.muted = false;
	__atomic_store_n(found, real ?: ABSENT, __ATOMIC_RELAXED);
	return real ?: ABSENT;
}

WM_INLINE void *real_operator(const char *name, void **found)
{
	return __atomic_load_n(found, __ATOMIC_RELAXED) ?: look_up(name, found);
}

/* Only the caller's own C++ library can run its new handler, or throw. */
static void *fail_like_callers_library(const char *name, enum form form, const void *caller,
				       size_t size, uintptr_t second, uintptr_t third)
{
	static WM_THREAD_LOCAL const void *true_caller;
	Dl_info object, own;

	/*
	 * If its new[] jumps on to new, we seem to be the caller; the true one is still the last.
	 */
	if (dladdr(caller, &object) && dladdr(&wm_heap_interval, &own) &&
	    object.dli_fbase != own.dli_fbase)
		true_caller = caller;

	wm_heap_thread.muted = true;

	bool known = dladdr(true_caller, &object);
	void *handle = known ? dlopen(object.dli_fname, RTLD_LAZY | RTLD_NOLOAD) : NULL;
	operator_new *real = handle ? dlsym(handle, name) : NULL;

	if (handle)
		dlclose(handle);
	wm_heap_thread.muted = false;
	if (!real && !(form & NOTHROW))
		abort();
	return real ? real(size, second, third) : NULL;
}

static void *allocate_plainly(enum form form, size_t size, size_t alignment)
{
	void *block = NULL;

	if (!(form & ALIGNED))
		return malloc(size);
	return posix_memalign(&block, WM_MAX(alignment, sizeof(void *)), size) ? NULL : block;
}

WM_INLINE void *new_block(const char *name, void **found, enum form form, size_t size,
			  uintptr_t second, uintptr_t third)
{
	operator_new *real = real_operator(name, found);
	bool nested = wm_allocation_begin();
	void *block =
		real == ABSENT ? allocate_plainly(form, size, second) : real(size, second, third);

	if (!block && real == ABSENT)
		block = fail_like_callers_library(name, form, __builtin_return_address(0), size,
						  second, third);
	return wm_allocation_end(nested, block, size);
}

WM_INLINE void delete_block(const char *name, void **found, void *block, uintptr_t second,
			    uintptr_t third)
{
	operator_delete *real = real_operator(name, found);

	wm_note_free(block);

	bool nested = wm_heap_thread.freeing;

	wm_heap_thread.freeing = true;
	if (real == ABSENT)
		free(block);
	else
		real(block, second, third);
	wm_heap_thread.freeing = nested;
}

#define NEW(name, form)                                                     \
	__attribute__((visibility("default"))) operator_new name;           \
	void *name(size_t size, uintptr_t second, uintptr_t third)          \
	{                                                                   \
		static void *found;                                         \
		return new_block(#name, &found, form, size, second, third); \
	}

#define DELETE(name)                                                 \
	__attribute__((visibility("default"))) operator_delete name; \
	void name(void *block, uintptr_t second, uintptr_t third)    \
	{                                                            \
		static void *found;                                  \
		delete_block(#name, &found, block, second, third);   \
	}

/* Each for one object and for an array. */
#define NEW_PAIR(arguments, form) NEW(_Znwm##arguments, form) NEW(_Znam##arguments, form)
#define DELETE_PAIR(arguments) DELETE(_ZdlPv##arguments) DELETE(_ZdaPv##arguments)

NEW_PAIR(, PLAIN)
NEW_PAIR(RKSt9nothrow_t, NOTHROW)
NEW_PAIR(St11align_val_t, ALIGNED)
NEW_PAIR(St11align_val_tRKSt9nothrow_t, ALIGNED | NOTHROW)

DELETE_PAIR()
DELETE_PAIR(m)
DELETE_PAIR(RKSt9nothrow_t)
DELETE_PAIR(St11align_val_t)
DELETE_PAIR(mSt11align_val_t)
DELETE_PAIR(St11align_val_tRKSt9nothrow_t)
