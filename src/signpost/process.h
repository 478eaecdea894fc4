/* The library's state for the whole process: its switch, and its way to the recorder. */
#pragma once

#include <signal.h>

#include "signpost/protocol.h"

/* This copy's own pointer to the switch. The public one may belong to another copy. */
extern uint32_t *wm_process_switch;

/* A recorder's token, 0, or before the first signpost a word that is neither. */
WM_INLINE uint32_t wm_process_peek(void)
{
	return __atomic_load_n(__atomic_load_n(&wm_process_switch, __ATOMIC_RELAXED),
			       __ATOMIC_RELAXED);
}

/* A recorder's token, or 0. Makes the switch if there is none. */
uint32_t wm_process_token(void);
/* Does nothing if another recorder has come since. */
void wm_process_switch_off(uint32_t token);

/* A socket connected to the recorder, or -1. Switches off if the recorder has gone for good. */
int wm_process_connect(uint32_t token);
/* A new memfd whose size is sealed, or -1. */
int wm_sealed_memory(const char *name, size_t size);
/* Leaves the parent's switch behind, in the child of a fork. */
void wm_process_forked(void);

/* Holds off signals and cancellation, and keeps errno, until the end of the block. */
#define WM_UNDISTURBED                                          \
	WM_CLEANUP(wm_shelter_leave) struct wm_shelter shelter; \
	wm_shelter_enter(&shelter)

struct wm_shelter {
	sigset_t signals;
	int cancel_state;
	int error;
};

void wm_shelter_enter(struct wm_shelter *shelter);
void wm_shelter_leave(struct wm_shelter *shelter);
