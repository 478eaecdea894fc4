// Calls whose stacks grow, and whose goroutines change threads.
package main

import (
	"fmt"
	"sync"
	"time"
)

//go:noinline
func deep(depth int) int {
	var room [256]int
	if depth > 0 {
		room[depth] = deep(depth - 1)
	}
	return room[depth] + 1
}

//go:noinline
func handle(path string, id int) int {
	time.Sleep(time.Duration(id) * 5 * time.Millisecond)
	return deep(100) + len(path)
}

func main() {
	var all sync.WaitGroup
	for id := 1; id <= 8; id++ {
		all.Add(1)
		go func(id int) {
			defer all.Done()
			handle("/cart/checkout"[:5], id)
		}(id)
	}
	all.Wait()
	fmt.Println("done")
}
