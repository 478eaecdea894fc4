// C code on Go's system stack, which uses the frame pointer's register for data.
package main

/*
static __attribute__((noinline)) void spin(int rounds)
{
#ifdef __x86_64__
	__asm__ volatile("xor %%ebp, %%ebp" ::: "rbp");
#endif
	for (volatile int i = 0; i < rounds; i++)
		;
}

static __attribute__((noinline)) void first_in_c(int rounds) { spin(rounds); __asm__ volatile("nop"); }
static __attribute__((noinline)) void second_in_c(int rounds) { spin(rounds); __asm__ volatile("nop; nop"); }
*/
import "C"

//go:noinline
func first(rounds C.int) { C.first_in_c(rounds) }

//go:noinline
func second(rounds C.int) { C.second_in_c(rounds) }

//go:noinline
func long() { C.spin(1000000000) }

func main() {
	long()
	for i := 0; i < 500; i++ {
		first(50000)
		second(50000)
	}
}
