/* The public header, whose symbols alone are visible outside the library. */
#pragma once

#pragma GCC visibility push(default)
#include <waymark/signpost.h>
#pragma GCC visibility pop
