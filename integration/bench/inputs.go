package main

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// numbered returns prefix followed by each of the numbers 0 to n-1.
func numbered(prefix string, n int) []string {
	items := make([]string, n)
	for i := range items {
		items[i] = prefix + strconv.Itoa(i)
	}
	return items
}

// texts returns n distinct strings of size bytes, which must be at least small.
func texts(n, size int) []string { return textsFrom(0, n, size) }

// textsFrom is texts, after skipping so many.
func textsFrom(skip, n, size int) []string {
	padding := strings.Repeat("v", size-small+1)
	items := make([]string, n)
	for i := range items {
		items[i] = fmt.Sprintf("%s%07x", padding, skip+i)
	}
	return items
}

func everyOther(items []string) (half []string) {
	for pair := range slices.Chunk(items, 2) {
		half = append(half, pair[0])
	}
	return half
}
