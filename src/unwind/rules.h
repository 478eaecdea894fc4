/*
 * Finds the rule for an address. A direct-mapped cache by map version and address answers nearly
 * always; behind it is a table by object and offset, which all processes share; only a miss there
 * reads unwind tables or instructions.
 *
 * An address is exact if it is that of an instruction about to run. Otherwise it is a return
 * address, which belongs to the call before it.
 */
#pragma once

#include "base/table.h"
#include "unwind/program.h"

enum { WM_RULE_CACHE_BITS = 14 };

struct wm_cached_rule {
	uint64_t address;
	uint64_t tag; /* the map's version, and whether address is exact */
	struct wm_rule rule;
};

/* Zero-initialised, with isa and map set before each stack. */
struct wm_rules {
	struct wm_cached_rule cache[1 << WM_RULE_CACHE_BITS];
	const struct wm_isa *isa;
	const struct wm_code_map *map;
	uint64_t stacks; /* how many have been unwound */
	bool out_of_memory;

	WM_TABLE(struct wm_known_object) objects;
	WM_TABLE(struct wm_known_rule) known;
	WM_TABLE(struct wm_known_program) programs;
	struct wm_arena arena;
};

void wm_rules_free(struct wm_rules *rules);

WM_INLINE uint64_t wm_rules_tag(const struct wm_rules *rules, bool exact)
{
	return rules->map->version << 1 | exact;
}

WM_INLINE struct wm_cached_rule *wm_rules_slot(struct wm_rules *rules, uint64_t address,
					       uint64_t tag)
{
	uint64_t salt = tag * UINT64_C(0x9e3779b97f4a7c15) >> 40;

	return &rules->cache[(address ^ address >> WM_RULE_CACHE_BITS ^ salt) %
			     WM_COUNT(rules->cache)];
}

struct wm_rule wm_rules_find(struct wm_rules *rules, uint64_t address, bool exact);
/* What the instructions of a file say at an exact address, whatever its tables do. */
struct wm_rule wm_rules_infer(struct wm_rules *rules, uint64_t address);
/* The full row of CFI; NULL if there is none. */
const struct wm_program *wm_rules_program(struct wm_rules *rules, uint64_t address, bool exact);
/* Whether a function could return to address: the test for what a guess has found. */
bool wm_rules_is_return_address(struct wm_rules *rules, uint64_t address);

/* Opens the code around an address, and says where in text that is. False if none is mapped. */
bool wm_rules_text(struct wm_rules *rules, uint64_t address, struct wm_text *text, uint64_t *at);
/* Where the function around an address in a file begins, by its unwind table; or 0. */
uint64_t wm_rules_function_start(struct wm_rules *rules, uint64_t address);
/* The rule for the body of PHP's interpreter, if address is in a file that has it. */
struct wm_rule wm_rules_php_interpreter(struct wm_rules *rules, uint64_t address);
/* Whether object is glibc's shared library. */
bool wm_rules_is_libc(struct wm_rules *rules, struct wm_object *object);
