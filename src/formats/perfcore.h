/* What writing and reading SerenityOS's perfcore share. docs/formats.md describes it. */
#pragma once

#include "base/macros.h"

/* After a file's path, in the name of the region that holds its code. */
#define WM_PERFCORE_TEXT ": .text"

enum { WM_PERFCORE_MAX_FRAMES = 64 };

/* What a sample stands for unless it says otherwise: a tick of SerenityOS's timer. */
#define WM_PERFCORE_TICK WM_MS
