/*
 * Tells one stack from another, by a hash of all its return addresses. It names no frame: the
 * recorder unwinds a copy of each stack once. A stack has no key if any of its frames is not plain,
 * as those of signals, generated code and the dynamic loader are, or if it is a coroutine's.
 */
#pragma once

#include "signpost/protocol.h"

/* Once, where allocating is allowed. Until then no stack has a key. */
void wm_stack_keys_enable(void);

/* Mixes the stack of a live frame of this thread into *key. False if it has none. */
bool wm_stack_key(const uint64_t regs[WM_STACK_REGS], uint64_t *key);

/* Must see every free, since that is how it learns that an object has been unloaded. */
void wm_stack_keys_note_free(const void *block);
/* Counts those objects. An address may mean something else after each. */
extern uint32_t wm_unloads;
