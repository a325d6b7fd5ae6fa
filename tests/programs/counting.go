// Goroutines that spend their time in the standard library, on behalf of one line.
package main

import (
	"strings"
	"sync"
)

func shout(group *sync.WaitGroup) {
	defer group.Done()
	text := strings.Repeat("word ", 20000)
	for i := 0; i < 1500; i++ {
		strings.IndexFunc(text, func(letter rune) bool { return letter == '!' }) /* search */
	}
}

func main() {
	var group sync.WaitGroup
	for i := 0; i < 2; i++ {
		group.Add(1)
		go shout(&group)
	}
	group.Wait()
}
