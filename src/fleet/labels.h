/* A recording's labels, each "NAME=VALUE". */
#pragma once

#include "profile/filter.h"

/* Every recording has this one, in a column of its own. */
#define WM_HOST_LABEL "host="

/* The index of the first of labels that has label's name, or their count. */
static inline size_t wm_label_named(const wm_word_vec *labels, const char *label)
{
	size_t i = 0;

	while (i < labels->count && strncmp(labels->items[i], label, strcspn(label, "=") + 1) != 0)
		i++;
	return i;
}
