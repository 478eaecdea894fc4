#include "heap/stack_key.h"

#include <dlfcn.h>
#include <link.h>

#include "base/table.h"
#include "heap/frame_rule.h"
#include "signpost/stack.h"
#include "signpost/stream_writer.h"

enum { WORD = sizeof(uint64_t), ADDRESS_BITS = 48, RULE_SET_BITS = 15, OBJECT_SET_BITS = 10 };

/* One word, so that threads need no lock. */
union cached_rule {
	struct {
		uint64_t cfa_offset : WM_FRAME_WORDS_BITS;
		uint64_t fp_depth : WM_FRAME_WORDS_BITS;
		uint64_t kind : 2;
		uint64_t saves_fp : 1;
		uint64_t tag : ADDRESS_BITS - RULE_SET_BITS; /* the rest of the return address */
	};
	uint64_t word;
};

static uint64_t rules[1 << RULE_SET_BITS][2];

/* The link maps of the objects that have rules there. The loader frees one as it unloads it. */
static const void *watched[1 << OBJECT_SET_BITS][4];
static bool is_enabled;

uint32_t wm_unloads;

/* The part of this thread's own stack that has been seen. */
static WM_THREAD_LOCAL struct {
	uintptr_t low, top;
} own_stack;

static const void **set_of(const void *link_map)
{
	return watched[wm_hash_mix(0, (uintptr_t)link_map) >> (64 - OBJECT_SET_BITS)];
}

static bool watch(const void *link_map)
{
	const void **set = set_of(link_map);

	for (size_t i = 0; i < WM_COUNT(*watched); i++) {
		const void *found = NULL;

		if (__atomic_compare_exchange_n(&set[i], &found, link_map, false, __ATOMIC_RELAXED,
						__ATOMIC_RELAXED) ||
		    found == link_map)
			return true;
	}
	return false;
}

/* The loader's lock is held, so nothing can be loaded in the object's place meanwhile. */
static __attribute__((noinline)) void forget_object(const void **entry)
{
	WM_RELAXED_STORE(*entry, NULL);
	for (size_t set = 0; is_enabled && set < WM_COUNT(rules); set++)
		if (WM_RELAXED_LOAD(rules[set][0]) | WM_RELAXED_LOAD(rules[set][1])) {
			WM_RELAXED_STORE(rules[set][0], 0);
			WM_RELAXED_STORE(rules[set][1], 0);
		}
	__atomic_fetch_add(&wm_unloads, 1, __ATOMIC_RELAXED);
}

void wm_stack_keys_note_free(const void *block)
{
	const void **set = set_of(block);

	for (size_t i = 0; i < WM_COUNT(*watched); i++)
		if (wm_unlikely(WM_RELAXED_LOAD(set[i]) == block))
			forget_object(&set[i]);
}

/* An executable may have an allocator of its own, and then the loader's frees pass us by. */
void wm_stack_keys_enable(void)
{
	void *(*allocate)(size_t) = dlsym(RTLD_DEFAULT, "malloc");
	void (*release)(void *) = dlsym(RTLD_DEFAULT, "free");
	void *trial = allocate(1);

	if (trial)
		watch(trial);
	release(trial);
	WM_RELAXED_STORE(is_enabled, WM_RELAXED_LOAD(wm_unloads) != 0);
}

/* Only glibc's newer way to find an object takes no lock. */
static struct wm_frame_rule read_rule(uintptr_t return_address)
{
#ifdef DLFO_EH_SEGMENT_TYPE
	struct dl_find_object object;

	if (_dl_find_object((void *)(return_address - 1), &object) == 0 &&
	    object.dlfo_link_map->l_addr != _r_debug.r_ldbase && watch(object.dlfo_link_map))
		return wm_frame_rule_find(
			(struct wm_bytes){ object.dlfo_map_start,
					   (size_t)((char *)object.dlfo_map_end -
						    (char *)object.dlfo_map_start) },
			(uintptr_t)object.dlfo_eh_frame, return_address);
#endif
	(void)return_address;
	return (struct wm_frame_rule){ WM_FRAME_ODD };
}

/* It takes an empty way or one by chance. To move an entry could bring a forgotten one back. */
static __attribute__((noinline)) union cached_rule cache_rule(uintptr_t return_address,
							      uint64_t *set, uint64_t chance)
{
	struct wm_frame_rule rule = read_rule(return_address);
	union cached_rule cached = { { rule.cfa_offset, rule.fp_depth, rule.kind, rule.saves_fp,
				       return_address >> RULE_SET_BITS } };

	WM_RELAXED_STORE(set[WM_RELAXED_LOAD(set[0]) && (!WM_RELAXED_LOAD(set[1]) || chance >> 63)],
			 cached.word);
	return cached;
}

WM_INLINE union cached_rule rule_at(uintptr_t return_address, uint64_t chance)
{
	uint64_t *set = rules[return_address % WM_COUNT(rules)];
	union cached_rule rule = { .word = WM_RELAXED_LOAD(set[0]) };

	if (wm_unlikely(rule.tag != return_address >> RULE_SET_BITS))
		rule.word = WM_RELAXED_LOAD(set[1]);
	return wm_likely(rule.tag == return_address >> RULE_SET_BITS)
		       ? rule
		       : cache_rule(return_address, set, chance);
}

/* 0 on any stack but the thread's own. */
static uintptr_t stack_top(uintptr_t sp)
{
	if (sp >= own_stack.low && sp < own_stack.top)
		return own_stack.top;

	uintptr_t top = wm_stack_top_of(sp);

	if (top) {
		own_stack.low = sp;
		own_stack.top = top;
	}
	return top;
}

bool wm_stack_key(const uint64_t regs[WM_STACK_REGS], uint64_t *key)
{
	const uintptr_t start = regs[WM_STACK_SP],
			top = WM_RELAXED_LOAD(is_enabled) ? stack_top(start) : 0;
	/* The first address is exact, so it is made to look like a return address. */
	uintptr_t fp = regs[0], sp = start, pc = regs[WM_STACK_REGS - 1] + 1;
	uint64_t hash = *key;

	while (top) {
		union cached_rule rule = rule_at(pc, hash);
		uintptr_t cfa =
			(rule.kind == WM_FRAME_FP ? fp : sp) + (size_t)rule.cfa_offset * WORD;
		const uintptr_t *saved_fp = (const uintptr_t *)(cfa - (size_t)rule.fp_depth * WORD);
		const uintptr_t *saved_pc =
			WM_HAS_LINK_REGISTER ? saved_fp + 1 : (const uintptr_t *)(cfa - WORD);

		*key = hash = wm_hash_mix(hash, pc);
		if (rule.kind == WM_FRAME_ODD || rule.kind == WM_FRAME_ROOT)
			return rule.kind == WM_FRAME_ROOT;
		if (cfa <= sp || cfa > top || cfa % WORD ||
		    (uintptr_t)(rule.saves_fp ? saved_fp : saved_pc) < sp)
			return false;
		/* The copy ends here. But after a leap, the recorder may look for another stack. */
		if ((uintptr_t)saved_pc - start >= WM_STACK_COPY_MAX)
			return cfa - sp < WM_BIT(WM_FRAME_WORDS_BITS) * WORD;
		sp = cfa;
		fp = rule.saves_fp ? *saved_fp : fp;
		/* A signed return address has a code in its upper bits. */
		pc = WM_HAS_LINK_REGISTER ? *saved_pc % WM_BIT(ADDRESS_BITS) : *saved_pc;
		if (pc >> ADDRESS_BITS)
			break;
	}
	return false;
}
