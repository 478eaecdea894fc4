/*
 * An event whose every record stands for all the samples of one stack, as a line of folded stacks
 * does. The record's period is their sum, and the attr's is that of one sample.
 */
#pragma once

#include "abi/attr.h"

/* In config1 of a software BPF_OUTPUT event. */
#define WM_SUMS_MAGIC UINT64_C(0x736d75736d77) /* "wmsums" */

static inline bool wm_attr_holds_sums(const struct wm_attr *attr)
{
	return attr->config1 == WM_SUMS_MAGIC && attr->type == WM_TYPE_SOFTWARE &&
	       attr->config == WM_SW_BPF_OUTPUT && attr->sample_period;
}

/* How many samples a record of this weight stands for. */
static inline uint64_t wm_samples_in(const struct wm_attr *attr, uint64_t weight)
{
	if (wm_likely(!wm_attr_holds_sums(attr)))
		return 1;
	return WM_MAX(weight / attr->sample_period, 1);
}
