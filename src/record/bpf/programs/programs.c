/* The programs that run in the kernel, as one BPF object. cmake/Bpf.cmake compiles it. */
#include "record/bpf/programs/heap.h"
#include "record/bpf/programs/interrupts.h"
#include "record/bpf/programs/samples.h"
#include "record/bpf/programs/scheduler.h"
#include "record/bpf/programs/spans.h"

/* The kernel lends the helpers that read memory only to programs that say this. */
char wm_license[] SEC("license") = "Dual MIT/GPL";
