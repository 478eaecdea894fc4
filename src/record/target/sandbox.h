/*
 * Whether a seccomp filter might kill a process for a system call that a library makes in it. Only
 * a tracer that stops the process can read a filter, so this judges by who installed it.
 */
#pragma once

#include "base/macros.h"

/* False also for a thread that has ended. */
bool wm_thread_is_sandboxed(int32_t tid);
bool wm_process_is_sandboxed(int32_t pid);
/* Strict mode forbids even reading the CPU's counter. */
bool wm_process_is_in_strict_mode(int32_t pid);
/* 0 also for a thread that has ended. */
uint32_t wm_seccomp_filters_of(int32_t tid);
