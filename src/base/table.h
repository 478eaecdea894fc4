/*
 * A typed hash table whose entries lie densely in the order of their insertion, so that an entry's
 * index serves as its id and wm_vec_each walks them. Zero-initialised is empty.
 *
 * An entry is a struct whose first member is named key. Keys are compared as bytes: they must have
 * no padding. Insertion moves the entries; removal moves the last entry into the gap.
 *
 *	struct tally { uint64_t key; size_t hits; };
 *	WM_TABLE(struct tally) tallies = {};
 *	struct tally *tally = wm_table_put(&tallies, &address);
 */
#pragma once

#include "base/vec.h"

/* Finds entries by hash, with open addressing. */
struct wm_index {
	struct wm_index_slot {
		uint32_t hash;
		uint32_t entry; /* index + 1; 0 in an empty slot */
	} * slots;
	size_t mask;
};

#define WM_TABLE(type)                 \
	struct {                       \
		type *items;           \
		size_t count;          \
		size_t capacity;       \
		struct wm_index index; \
	}

WM_INLINE uint64_t wm_hash_mix(uint64_t state, uint64_t word)
{
	uint64_t product = (state ^ word) * UINT64_C(0x9e3779b97f4a7c15);

	return product ^ product >> 32;
}

WM_INLINE uint32_t wm_hash(const void *key, size_t size)
{
	const uint8_t *bytes = key;
	uint64_t state = size, word;

	for (; size >= sizeof(word); size -= sizeof(word), bytes += sizeof(word)) {
		memcpy(&word, bytes, sizeof(word));
		state = wm_hash_mix(state, word);
	}
	if (size) {
		word = 0;
		memcpy(&word, bytes, size);
		state = wm_hash_mix(state, word);
	}
	return (uint32_t)wm_hash_mix(state, 0);
}

/* Enters entry, which must have a new key, in an index that has count others. */
bool wm_index_add_one_of(struct wm_index *index, uint32_t hash, size_t entry, size_t count);

/* The same, where all the entries before it are there. */
static inline bool wm_index_add(struct wm_index *index, uint32_t hash, size_t entry)
{
	return wm_index_add_one_of(index, hash, entry, entry);
}

/* Forgets entry, and renumbers last, the highest index, to take its place. */
void wm_index_remove(struct wm_index *index, size_t entry, uint32_t hash, size_t last,
		     uint32_t last_hash);

/* Steps through the entries that have this hash. *probe starts at 0. WM_NONE ends them. */
WM_INLINE uint32_t wm_index_next(const struct wm_index *index, uint32_t hash, size_t *probe)
{
	while (index->slots) {
		struct wm_index_slot slot = index->slots[(hash + (*probe)++) & index->mask];

		if (!slot.entry || slot.hash == hash)
			return slot.entry - 1;
	}
	return WM_NONE;
}

WM_INLINE void *wm_table_search(const struct wm_index *index, void *items, size_t item_size,
				const void *key, size_t key_size)
{
	uint32_t hash = wm_hash(key, key_size), entry;

	for (size_t probe = 0; items && (entry = wm_index_next(index, hash, &probe)) != WM_NONE;) {
		void *item = (char *)items + entry * item_size;

		if (memcmp(item, key, key_size) == 0)
			return item;
	}
	return NULL;
}

/* The entry with the key at this address, which may be a compound literal's; or NULL. */
#define wm_table_get(table, ...)                                                              \
	({                                                                                    \
		const __typeof__((table)->items->key) *sought_ = (__VA_ARGS__);               \
		(__typeof__((table)->items))wm_table_search(&(table)->index, (table)->items,  \
							    sizeof(*(table)->items), sought_, \
							    sizeof(*sought_));                \
	})

/* The same, added with all but its key zeroed if it is new. NULL when memory runs out. */
#define wm_table_put(table, ...)                                                                   \
	({                                                                                         \
		const __typeof__((table)->items->key) *key_ = (__VA_ARGS__);                       \
		__typeof__((table)->items) entry_ = wm_table_get(table, key_);                     \
		if (!entry_ && wm_vec_reserve(table, (table)->count + 1) &&                        \
		    wm_index_add(&(table)->index, wm_hash(key_, sizeof(*key_)), (table)->count)) { \
			entry_ = &(table)->items[(table)->count++];                                \
			memset(entry_, 0, sizeof(*entry_));                                        \
			memcpy(entry_, key_, sizeof(*key_));                                       \
		}                                                                                  \
		entry_;                                                                            \
	})

#define wm_table_id(table, entry) ((uint32_t)((entry) - (table)->items))

#define wm_table_remove(table, entry)                                                   \
	do {                                                                            \
		__typeof__((table)->items) gone_ = (entry), last_ = wm_vec_last(table); \
		wm_index_remove(&(table)->index, wm_table_id(table, gone_),             \
				wm_hash(gone_, sizeof(gone_->key)), --(table)->count,   \
				wm_hash(last_, sizeof(last_->key)));                    \
		memmove(gone_, last_, sizeof(*gone_));                                  \
	} while (0)

#define wm_table_free(table)                          \
	do {                                          \
		wm_vec_free(table);                   \
		free((table)->index.slots);           \
		(table)->index = (struct wm_index){}; \
	} while (0)
