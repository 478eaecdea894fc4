// C code on Go's system stack. With an argument it uses the frame pointer's register for data.
package main

/*
#cgo CFLAGS: -fno-omit-frame-pointer
static __attribute__((noinline)) void spin(void)
{
	for (volatile int i = 0; i < 200000000; i++)
		__asm__ volatile("" ::"r"(__builtin_frame_address(0)));
}

static __attribute__((noinline, optimize("omit-frame-pointer"))) void clobber(void)
{
	__asm__ volatile("xor %%ebp, %%ebp" ::: "rbp");
	spin();
	__asm__ volatile("");
}

static void work(int clobbers)
{
	clobbers ? clobber() : spin();
	__asm__ volatile("");
}
*/
import "C"
import "os"

func main() {
	C.work(C.int(len(os.Args) - 1))
}
