/* A frame with an SVE register in it, whose CFI needs the length of that. */
#include <arm_sve.h>

#include "burn.h"

static FRAME void leaf(void)
{
	BURN(30);
}

static FRAME void keeps_a_vector(void)
{
	svint32_t vector = svdup_s32(1);

	__asm__ volatile("" ::"r"(&vector) : "memory");
	leaf();
	__asm__ volatile("" ::"r"(&vector) : "memory");
}

int main(void)
{
	keeps_a_vector();
	return 0;
}
