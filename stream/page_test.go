package stream

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func pageOf(entries, bytes int) page {
	return slices.Repeat(page{{Values: map[string]any{"": strings.Repeat("x", bytes)}}}, entries)
}

func TestPagesGrowAsFarAsTheirEntriesAllow(t *testing.T) {
	for _, c := range []struct{ entries, bytes, next int }{
		{1, 0, 4},
		{32, 10, 128},
		{512, 10, 512},
		{32, 100_000, 10},
		{2, 5 << 20, 1},
	} {
		assert.Equal(t, c.next, pageOf(c.entries, c.bytes).nextLen(), "%+v", c)
	}
}

func TestAConsumerReadsAheadOnlyWhatItCanStartSoon(t *testing.T) {
	for took, want := range map[time.Duration]int{
		0:                      400,
		time.Millisecond:       400,
		100 * time.Millisecond: 50,
		time.Minute:            0,
	} {
		assert.Equal(t, want, readAheadAfter(pageOf(100, 10), took), took)
	}
}
