// Package slot computes Redis Cluster hash slots, which go-redis does not
// export, and names helper keys that share a key's slot.
package slot

import (
	"strings"
	"sync"
)

const (
	count   = 1 << 14
	padding = 4 // letters that steer a helper key into its slot
)

// Of returns the hash slot of key.
func Of(key string) int {
	return int(checksum(0, Tag(key)) % count)
}

// Tag returns the part of key that decides where it lives: its hash tag, or
// all of it when it has none.
func Tag(key string) string {
	_, rest, _ := strings.Cut(key, "{")
	if tag, _, closed := strings.Cut(rest, "}"); closed && tag != "" {
		return tag
	}
	return key
}

// Helper names a key that starts with key, so that it fits the same ACL
// pattern, and lies in the same slot. The role must not contain braces. The
// names are a stored format: see docs/formats.md.
func Helper(key, role string) string {
	if len(Tag(key)) < len(key) {
		return key + ":" + role
	}
	// The checksum is linear: the last letters change it by their own checksum,
	// whatever comes before them.
	own := checksum(0, key)
	blank := checksum(checksum(checksum(own, ":"), role), ":\x00\x00\x00\x00")
	return key + ":" + role + ":" + string(letters()[(own^blank)%count][:])
}

// letters holds, for each slot, the alphabetically first four lower-case
// letters that hash to it.
var letters = sync.OnceValue(func() *[count][padding]byte {
	var table [count][padding]byte
	for n, missing := 0, count; missing > 0; n++ {
		var word [padding]byte
		for i, rest := padding-1, n; i >= 0; i, rest = i-1, rest/26 {
			word[i] = 'a' + byte(rest%26)
		}
		if entry := &table[checksum(0, string(word[:]))%count]; entry[0] == 0 {
			*entry = word
			missing--
		}
	}
	return &table
})

// checksum continues a CRC-16/XMODEM over s.
func checksum(crc uint16, s string) uint16 {
	for i := range len(s) {
		x := crc>>8 ^ uint16(s[i])
		x ^= x >> 4
		crc = crc<<8 ^ x<<12 ^ x<<5 ^ x
	}
	return crc
}
