/* Labels an instruction, so that a test can look up its address and ask what is there. */
#pragma once

#define PROBE(name) __asm__ volatile("probe_" #name "_%=: nop" ::: "memory")
#define INLINED inline __attribute__((always_inline))
#define NOT_INLINED __attribute__((noinline))
