/* The architectures whose stacks waymark can unwind. */
#pragma once

enum wm_arch { WM_ARCH_OTHER, WM_ARCH_X86_64, WM_ARCH_ARM64 };

#if defined(__x86_64__)
#define WM_ARCH_HOST WM_ARCH_X86_64
#elif defined(__aarch64__)
#define WM_ARCH_HOST WM_ARCH_ARM64
#else
#define WM_ARCH_HOST WM_ARCH_OTHER
#endif
