package stream

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/rediskit/rediskit/client"
	"github.com/rediskit/rediskit/client/clienttest"
	"github.com/rediskit/rediskit/internal/handle"
	"github.com/rediskit/rediskit/internal/slot"
)

func TestRetriesWaitLongerEachTimeUpToClaimAfter(t *testing.T) {
	o := GroupOptions{ClaimAfter: 32 * time.Second}
	for tries, seconds := range map[int]time.Duration{1: 1, 2: 2, 5: 16, 6: 32, 7: 32, 1000: 32} {
		assert.Equal(t, seconds*time.Second, o.retryDelay(tries))
	}
}

func TestGroupOptionsAreChecked(t *testing.T) {
	assert.NoError(t, GroupOptions{}.withDefaults().check())
	for _, o := range []GroupOptions{{Concurrency: -1}, {MaxTries: -1}, {Grace: -1}, {ClaimAfter: -1}, {ClaimAfter: 60}} {
		assert.ErrorIs(t, o.withDefaults().check(), client.ErrInvalid, "%+v", o)
	}
}

func TestEntriesAreSetAsideInTheStreamsSlotWithNoCapOrExpiry(t *testing.T) {
	c, _ := clienttest.New(t)
	for _, want := range []struct{ stream, group, key string }{
		{"{orders}", "billing", `^{orders}:aside:billing$`},
		{"orders", "billing", `^orders:aside:billing:[a-z]{4}$`},
		{"orders", "{a} b", `^orders:aside:%7Ba%7D\+b:[a-z]{4}$`},
	} {
		aside := New[map[string]string](c, want.stream).WithMaxLen(5).WithTTL(time.Hour).SetAside(want.group)
		assert.Regexp(t, want.key, aside.Key())
		assert.Equal(t, slot.Of(want.stream), slot.Of(aside.Key()))
		assert.Zero(t, aside.maxLen)
		assert.Zero(t, handle.Of(&aside.Handle).Expiry())
	}
}

func TestAnEntryIsHeldUntilEachOfItsDeliveriesIsSettled(t *testing.T) {
	var held heldSet
	for _, id := range []string{"1-0", "1-0", "2-0"} {
		held.add(id)
	}
	held.remove("1-0", "2-0")
	assert.Equal(t, []string{"1-0"}, held.all())
	assert.Equal(t, []string{"2-0"}, held.others([]string{"1-0", "2-0"}))
}
