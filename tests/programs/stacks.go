// Computes in a goroutine that keeps growing its stack, allocating and yielding.
package main

import (
	"runtime"
	"time"
)

var sink []byte

//go:noinline
func leaf() (x uint64) {
	for i := uint64(0); i < 20000; i++ {
		x = x*x + i
	}
	return x
}

//go:noinline
func dive(depth int) uint64 {
	if depth == 0 {
		return leaf()
	}
	return dive(depth-1) + 1
}

func worker(done chan uint64) {
	sink = make([]byte, 40000)
	runtime.Gosched()
	done <- dive(100) + uint64(time.Now().Nanosecond())
}

func main() {
	done := make(chan uint64)
	for i := 0; i < 6000; i++ {
		go worker(done)
		<-done
	}
}
