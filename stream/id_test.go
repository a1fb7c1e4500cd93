package stream

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/rediskit/rediskit/client"
)

func TestBoundsAreIDsTimesOrEnds(t *testing.T) {
	for _, bound := range []string{"0", "1700000000000", "1-2", highestID, Start, End} {
		assert.NoError(t, checkBound(bound), bound)
	}
	for _, bound := range []string{"", "$", "*", "1-", "-1", "+1", "1-2-3", "(1-2", " 1", "18446744073709551616"} {
		assert.ErrorIs(t, checkBound(bound), client.ErrInvalid, bound)
	}
	assert.ErrorIs(t, checkID(End), client.ErrInvalid)
}

func TestNextID(t *testing.T) {
	for id, next := range map[string]string{
		"0-0":                    "0-1",
		"5-9":                    "5-10",
		"5-18446744073709551615": "6-0",
		highestID:                highestID,
	} {
		assert.Equal(t, next, nextID(id))
	}
}

func TestBeforeTime(t *testing.T) {
	for position, before := range map[string]string{"0": "0", "7": "6-18446744073709551615", "7-0": "7-0"} {
		assert.Equal(t, before, beforeTime(position))
	}
}
