#include "analysis/data_source.h"

/*
 * The kernel's union perf_mem_data_src. The lowest bit of each set of bits means "not available".
 */
struct data_source {
	uint64_t operation : 5;
	uint64_t level_unknown : 1, level_outcome : 2, levels : 11;
	uint64_t snoop : 5;
	uint64_t lock : 2;
	uint64_t tlb_unknown : 1, tlb_outcome : 2, tlb_levels : 4;
	uint64_t level_number : 4;
	uint64_t remote : 1;
	uint64_t more_snoop : 2;
	uint64_t blocked : 3;
	uint64_t hops : 3;
};

/* Writes the names of the set bits. names ends with NULL. */
static void write_bits(struct wm_out *out, const char *title, uint64_t bits,
		       const char *const *names)
{
	const char *separator = "";

	wm_out_text(out, title);
	for (; *names; names++, bits >>= 1) {
		if (bits & 1) {
			wm_out_printf(out, "%s%s", separator, *names);
			separator = " or ";
		}
	}
	wm_out_text(out, *separator ? "" : "N/A");
}

#define WRITE_BITS(out, title, bits, ...) \
	write_bits(out, title, bits, (const char *const[]){ __VA_ARGS__, NULL })

static void write_outcome(struct wm_out *out, unsigned outcome)
{
	if (outcome)
		WRITE_BITS(out, " ", outcome, "hit", "miss");
}

/* Newer kernels give a level by number too, which then says more than the bits. */
static void write_level(struct wm_out *out, struct data_source source)
{
	static const char *const numbered[16] = {
		NULL,   "L1",       "L2",  "L3",  "L4",        "L2 MHB",  "Memory-side Cache",
		"L0",   "Uncached", "CXL", "I/O", "Any cache", "LFB/MAB", "RAM",
		"PMEM",
	};
	static const char *const hops[8] = { "",
					     "core, same node ",
					     "node, same socket ",
					     "socket, same board ",
					     "board ",
					     "",
					     "",
					     "" };

	if (numbered[source.level_number])
		wm_out_printf(out, "|LVL %s%s%s", source.remote ? "Remote " : "", hops[source.hops],
			      numbered[source.level_number]);
	else
		WRITE_BITS(out, "|LVL ", source.levels, "L1", "LFB/MAB", "L2", "L3", "Local RAM",
			   "Remote RAM (1 hop)", "Remote RAM (2 hops)", "Remote Cache (1 hop)",
			   "Remote Cache (2 hops)", "I/O", "Uncached");
	write_outcome(out, source.level_outcome);
}

void wm_write_data_source(uint64_t word, struct wm_out *out)
{
	struct data_source source;

	memcpy(&source, &word, sizeof(source));
	WRITE_BITS(out, "|OP ", source.operation >> 1, "LOAD", "STORE", "PFETCH", "EXEC");
	write_level(out, source);
	WRITE_BITS(out, "|SNP ", source.snoop >> 1 | source.more_snoop << 4, "None", "Hit", "Miss",
		   "HitM", "Fwd", "Peer");
	wm_out_text(out, source.lock & 1 ? "|LCK N/A" : source.lock ? "|LCK Yes" : "|LCK No");
	WRITE_BITS(out, "|TLB ", source.tlb_levels, "L1", "L2", "Walker", "Fault");
	write_outcome(out, source.tlb_outcome);
	WRITE_BITS(out, "|BLK ", source.blocked >> 1, "Data", "Addr");
}
