/* What writing and reading SerenityOS's perfcore share. docs/formats.md describes it. */
#pragma once

#include "base/macros.h"

/* After a file's path, in the name of the region that holds its code. */
#define WM_PERFCORE_TEXT ": .text"

/*
 * The Profiler drops an event with too few frames, so zeros fill a stack up. One that is longer
 * than that and ends with 0 is cut.
 */
enum { WM_PERFCORE_FEWEST_FRAMES = 2, WM_PERFCORE_MAX_FRAMES = 64 };

/* What a sample stands for unless it says otherwise: a tick of SerenityOS's timer. */
#define WM_PERFCORE_TICK WM_MS
