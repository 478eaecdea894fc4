/* For libraries that are opened with dlopen, so that they slow only the commands that need them. */
#pragma once

#include <dlfcn.h>

/* A function of the library, with the type that its header declares; or NULL. */
#define WM_LOOK_UP(library, function) ((__typeof__(function) *)dlsym(library, #function))
