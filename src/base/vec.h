/*
 * A typed, growing array. Zero-initialised is empty. Growth moves the items, so keep indices
 * rather than pointers across it. The macros take the vector's address and may evaluate it twice;
 * those that allocate yield false or NULL when memory runs out.
 */
#pragma once

#include <string.h>

#include "base/macros.h"

#define WM_VEC(type)             \
	struct {                 \
		type *items;     \
		size_t count;    \
		size_t capacity; \
	}

/* For a local: WM_AUTO_VEC WM_VEC(int) numbers = {}; */
#define WM_AUTO_VEC WM_AUTO_FREE

typedef WM_VEC(uint8_t) wm_byte_vec;
typedef WM_VEC(uint32_t) wm_u32_vec;
typedef WM_VEC(uint64_t) wm_u64_vec;

/* Returns items, moved to room for wanted of them; or as it was, with *capacity unchanged. */
void *wm_vec_grow(void *items, size_t *capacity, size_t wanted, size_t item_size);

/* Makes room for wanted items in all. */
#define wm_vec_reserve(vec, wanted)                                                         \
	({                                                                                  \
		size_t wanted_ = (wanted);                                                  \
		if (wm_unlikely(wanted_ > (vec)->capacity))                                 \
			(vec)->items = wm_vec_grow((vec)->items, &(vec)->capacity, wanted_, \
						   sizeof(*(vec)->items));                  \
		wm_invariant((vec)->items || (wanted_ > (vec)->capacity && !(vec)->count)); \
		wanted_ <= (vec)->capacity;                                                 \
	})

#define wm_vec_push(vec, ...)                                                         \
	(wm_vec_reserve(vec, (vec)->count + 1)                                        \
		 ? ((vec)->items[(vec)->count] = (__VA_ARGS__), (vec)->count++, true) \
		 : false)

#define wm_vec_append(vec, source, n)                                    \
	({                                                               \
		size_t added_ = (n);                                     \
		bool fits_ = wm_vec_reserve(vec, (vec)->count + added_); \
		if (fits_ && added_) {                                   \
			memcpy((vec)->items + (vec)->count, source,      \
			       added_ * sizeof(*(vec)->items));          \
			(vec)->count += added_;                          \
		}                                                        \
		fits_;                                                   \
	})

/* Lengthens the vector to at least n items, the new ones zeroed. */
#define wm_vec_extend_to(vec, n)                                                  \
	({                                                                        \
		size_t length_ = (n);                                             \
		bool fits_ = wm_vec_reserve(vec, length_);                        \
		if (fits_ && length_ > (vec)->count) {                            \
			memset((vec)->items + (vec)->count, 0,                    \
			       (length_ - (vec)->count) * sizeof(*(vec)->items)); \
			(vec)->count = length_;                                   \
		}                                                                 \
		fits_;                                                            \
	})

/* Removes n items from index on, keeping the order of the rest. */
#define wm_vec_erase(vec, index, n)                                                    \
	do {                                                                           \
		size_t at_ = (index), gone_ = (n);                                     \
		if (gone_)                                                             \
			memmove((vec)->items + at_, (vec)->items + at_ + gone_,        \
				((vec)->count - at_ - gone_) * sizeof(*(vec)->items)); \
		(vec)->count -= gone_;                                                 \
	} while (0)

#define wm_vec_last(vec) (&(vec)->items[(vec)->count - 1])

#define wm_vec_sort(vec, compare)                                                          \
	do {                                                                               \
		if ((vec)->count > 1)                                                      \
			qsort((vec)->items, (vec)->count, sizeof(*(vec)->items), compare); \
	} while (0)

/* The same, with a context as compare's third argument. */
#define wm_vec_sort_with(vec, compare, context)                                             \
	do {                                                                                \
		if ((vec)->count > 1)                                                       \
			qsort_r((vec)->items, (vec)->count, sizeof(*(vec)->items), compare, \
				context);                                                   \
	} while (0)

/* In a vector sorted by member: how many items have member <= value. */
#define wm_vec_count_up_to(vec, member, value)                       \
	({                                                           \
		size_t low_ = 0, high_ = (vec)->count;               \
		while (low_ < high_) {                               \
			size_t middle_ = low_ + (high_ - low_) / 2;  \
			if ((vec)->items[middle_].member <= (value)) \
				low_ = middle_ + 1;                  \
			else                                         \
				high_ = middle_;                     \
		}                                                    \
		low_;                                                \
	})

/* Whether a vector of numbers or pointers holds value. */
#define wm_vec_has(vec, value)                                             \
	({                                                                 \
		size_t at_ = 0;                                            \
		while (at_ < (vec)->count && (vec)->items[at_] != (value)) \
			at_++;                                             \
		at_ < (vec)->count;                                        \
	})

/* Declares item, a pointer to each in turn. Serves tables too. */
#define wm_vec_each(item, vec)                                                    \
	for (__typeof__(*(vec)->items) *item =                                    \
		     (wm_invariant((vec)->items || !(vec)->count), (vec)->items); \
	     item && item < (vec)->items + (vec)->count; item++)

/* Removes the items for which the condition is false, keeping the order of the rest. */
#define wm_vec_keep(item, vec, ...)                            \
	do {                                                   \
		size_t kept_ = 0;                              \
		wm_vec_each(item, vec)                         \
			if (__VA_ARGS__)                       \
				(vec)->items[kept_++] = *item; \
		(vec)->count = kept_;                          \
	} while (0)

#define wm_vec_free(vec)                            \
	do {                                        \
		free((vec)->items);                 \
		(vec)->items = NULL;                \
		(vec)->count = (vec)->capacity = 0; \
	} while (0)
