// Two levels of inlining, in a function whose name looks like a C compiler's clone of main.
package main

var sink int

func leaf(n int) {
	sink += n * n // in leaf
}

func middle(n int) {
	leaf(n) // in middle
}

//go:noinline
func cold(n int) {
	middle(n) // in cold
}

func main() {
	cold(sink)
}
