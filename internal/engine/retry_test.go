package engine

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"testing"
	"testing/synctest"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
)

// serverError is an error reply.
type serverError string

func (e serverError) Error() string { return string(e) }
func (serverError) RedisError()     {}

var (
	errTimeout = &net.OpError{Op: "read", Err: os.ErrDeadlineExceeded}
	errDial    = &net.OpError{Op: "dial", Err: os.ErrDeadlineExceeded}
	errLoading = serverError("LOADING Redis is loading the dataset in memory")
)

func TestKindOf(t *testing.T) {
	for _, c := range []struct {
		err          error
		own, foreign failureKind
	}{
		{serverError("WRONGTYPE Operation against a key"), failed, failed},
		{errLoading, notRun, notRun},
		{serverError("LOADING my own"), notRun, failed},
		{serverError("MOVED 1 127.0.0.1:1"), notRun, failed},
		{serverError("ERR Error running script: -READONLY You can't write against a replica"), notRun, notRun},
		{serverError("ERR written without its expiry: -READONLY You can't write"), failed, failed},
		{fmt.Errorf("a hook says: %w", errLoading), notRun, notRun},
		{errDial, notRun, notRun},
		{redis.ErrPoolTimeout, notRun, notRun},
		{redis.ErrClosed, failed, failed},
		{io.EOF, cut, cut},
		{&net.OpError{Op: "read", Err: errors.New("connection reset")}, cut, cut},
		{errTimeout, timedOut, timedOut},
		{context.DeadlineExceeded, interrupted, interrupted},
		{errors.New("a hook's own"), interrupted, interrupted},
	} {
		assert.Equal(t, c.own, kindOf(c.err, false), c.err)
		assert.Equal(t, c.foreign, kindOf(c.err, true), c.err)
	}
}

func TestWhatIsSentAgain(t *testing.T) {
	script := NewScript("return 1")
	for name, c := range map[string]struct {
		call *Call
		want retry
	}{
		"a success":                          {&Call{Request: &Request{}}, never},
		"an increment that did not run":      {&Call{Request: &Request{Effect: Once}, Err: errLoading}, later},
		"a cut increment":                    {&Call{Request: &Request{Effect: Once}, Err: io.EOF}, never},
		"a cut delete, with its answer":      {&Call{Request: &Request{Effect: SameData}, Err: io.EOF}, never},
		"a cut set":                          {&Call{Request: &Request{Effect: Idempotent}, Err: io.EOF}, later},
		"a set that may still arrive":        {&Call{Request: &Request{Effect: Idempotent}, Err: errTimeout}, never},
		"a guarded write that may arrive":    {&Call{Request: &Request{Effect: Guarded}, Err: errTimeout}, later},
		"a read that timed out":              {&Call{Request: &Request{Effect: Read}, Err: errTimeout}, later},
		"a read that go-redis has retried":   {&Call{Request: &Request{Effect: Read}, Err: io.EOF, delegated: true}, never},
		"a refused read in its pipeline":     {&Call{Request: &Request{Effect: Read}, Err: errLoading, delegated: true}, later},
		"a read whose caller has left":       {&Call{Request: &Request{Effect: Read}, Err: context.Canceled}, never},
		"an unknown script":                  {&Call{Request: &Request{Script: script}, Err: serverError("NOSCRIPT No matching script")}, withSource},
		"the same, with its source":          {&Call{Request: &Request{Script: script}, Err: serverError("NOSCRIPT No matching script"), withSource: true}, never},
		"a sum that overflows":               {&Call{Request: &Request{}, Err: serverError("ERR increment would overflow"), merged: true}, alone},
		"an increment that overflows":        {&Call{Request: &Request{}, Err: serverError("ERR increment would overflow")}, never},
		"a merge across slots":               {&Call{Request: &Request{}, Err: serverError("CROSSSLOT Keys"), merged: true}, alone},
		"a merge that wrote, but not expiry": {&Call{Request: &Request{}, Err: serverError("ERR written without its expiry: unknown command"), merged: true}, never},
	} {
		got, _ := c.call.nextRetry()
		assert.Equal(t, c.want, got, name)
	}
}

func TestRetriesKeepTheOrderOfABatch(t *testing.T) {
	call := func(name, key string, effect Effect, err error) *Call {
		return &Call{Request: &Request{Name: name, Key: key, Effect: effect}, Err: err}
	}
	raw := call("raw", "", Once, nil)
	raw.Opaque = true
	rename := call("rename", "b", Once, nil)
	rename.Others = []string{"a"}
	for name, c := range map[string]struct {
		calls []*Call
		again []int
	}{
		"before a write on another key":   {[]*Call{call("incr", "a", Once, errLoading), call("incr", "b", Once, nil)}, []int{0}},
		"before a write on its key":       {[]*Call{call("incr", "a", Once, errLoading), call("incr", "a", Once, nil)}, nil},
		"before a write that names it":    {[]*Call{call("incr", "a", Once, errLoading), rename}, nil},
		"before unknown keys":             {[]*Call{call("incr", "a", Once, errLoading), raw}, nil},
		"a write before a read":           {[]*Call{call("incr", "a", Once, errLoading), call("get", "a", Read, nil)}, nil},
		"a read before a read":            {[]*Call{call("get", "a", Read, errLoading), call("get", "a", Read, nil)}, []int{0}},
		"none has run":                    {[]*Call{call("incr", "a", Once, errLoading), call("push", "a", Once, errLoading)}, []int{0, 1}},
		"cut sets of one kind":            {[]*Call{call("set", "a", Idempotent, io.EOF), call("set", "a", Idempotent, io.EOF)}, []int{0, 1}},
		"a cut read before a cut set":     {[]*Call{call("get", "a", Read, io.EOF), call("set", "a", Idempotent, io.EOF)}, []int{1}},
		"a cut set before a cut increase": {[]*Call{call("set", "a", Idempotent, io.EOF), call("incr", "a", Once, io.EOF)}, nil},
	} {
		var want []*Call
		for _, i := range c.again {
			want = append(want, c.calls[i])
		}
		again, _ := new(Runner).triage(t.Context(), c.calls)
		assert.Equal(t, want, again, name)
	}
}

func TestPausesGrowAndEnd(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		policy := retryPolicy{retries: 4, minBackoff: 10 * time.Millisecond, maxBackoff: 50 * time.Millisecond}
		for attempt, least := range []time.Duration{20, 40, 50, 50} {
			began := time.Now()
			assert.True(t, policy.pause(t.Context(), attempt))
			assert.GreaterOrEqual(t, time.Since(began), least*time.Millisecond)
			assert.Less(t, time.Since(began), least*time.Millisecond*3/2)
		}

		began := time.Now()
		assert.False(t, policy.pause(t.Context(), 4))
		short, cancel := context.WithTimeout(t.Context(), time.Millisecond)
		defer cancel()
		assert.False(t, policy.pause(short, 0))
		assert.Equal(t, time.Millisecond, time.Since(began))
	})
}

func TestACallerThatLeavesLearnsWhetherItsWriteWasSent(t *testing.T) {
	newCall := func() *Call { return &Call{Request: &Request{}, Done: make(chan struct{}, 1)} }
	waiting := newCall()
	assert.Equal(t, context.Canceled, waiting.Abandon(Once, context.Canceled))
	assert.False(t, waiting.begin())

	flying := newCall()
	assert.True(t, flying.begin())
	assert.ErrorIs(t, flying.Abandon(Once, context.Canceled), ErrUnknownOutcome)
	flying.rest()
	assert.False(t, flying.begin())

	refused := newCall()
	assert.True(t, refused.begin())
	refused.rest()
	assert.Equal(t, context.Canceled, refused.Abandon(Once, context.Canceled))
}
