/*
 * Reads Python's frames promptly, without BPF. Each sample signals a thread that is held to the
 * sample's CPU. The scheduler mostly lets that thread go first, so it finds the frames as they
 * were. Where it does not, the delay and the copy of the stack give that away.
 */
#pragma once

#include "record/events/sampler.h"
#include "record/languages/readings.h"

/* Zero-initialised is off. */
struct wm_prompt {
	WM_VEC(struct wm_prompt_reader *) readers;
	bool is_on;
};

/* The threads start when it is first switched on. The sampler must outlast them. */
int wm_prompt_switch(struct wm_prompt *prompt, const struct wm_sampler *sampler, bool on);
void wm_prompt_stop(struct wm_prompt *prompt);
