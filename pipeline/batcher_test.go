package pipeline_test

import (
	"context"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/rediskit/rediskit/bound"
	"github.com/rediskit/rediskit/client"
	"github.com/rediskit/rediskit/client/clienttest"
	"github.com/rediskit/rediskit/pipeline"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func TestBatcherFlushesOnSizeBytesOrDelay(t *testing.T) {
	c, _ := clienttest.New(t)
	for _, o := range []pipeline.BatcherOptions{{MaxOps: 1, MaxDelay: time.Hour}, {MaxBytes: 1, MaxDelay: time.Hour}, {}} {
		f, err := pipeline.Submit(t.Context(), pipeline.NewBatcher(c, o), bound.NewValue[int](c, "n").IncrByOp(1))
		require.NoError(t, err)
		n, err := f.Wait(t.Context())
		require.NoError(t, err)
		assert.Positive(t, n)
	}
}

func TestBatcherKeepsEachSubmittersOrder(t *testing.T) {
	c, _ := clienttest.New(t)
	b, list := pipeline.NewBatcher(c, pipeline.BatcherOptions{MaxOps: 7}), bound.NewList[int](c, "l")
	var wg sync.WaitGroup
	for submitter := range 5 {
		wg.Go(func() {
			for i := range 200 {
				_, err := pipeline.Submit(t.Context(), b, list.PushOp(bound.Back, 1000*submitter+i))
				assert.NoError(t, err)
			}
		})
	}
	wg.Wait()
	require.NoError(t, b.Close(t.Context()))
	pushed, err := list.Range(t.Context(), 0, -1)
	require.NoError(t, err)
	var next [5]int
	for _, n := range pushed {
		require.Equal(t, next[n/1000], n%1000)
		next[n/1000]++
	}
	assert.Equal(t, [5]int{200, 200, 200, 200, 200}, next)
}

func TestBatcherFailuresSurface(t *testing.T) {
	c, _ := clienttest.New(t)
	ctx, h := t.Context(), bound.NewHash[int](c, "text")
	require.NoError(t, bound.NewValue[string](c, "text").Set(ctx, "x"))
	submit := func(b *pipeline.Batcher) {
		for _, op := range []client.Op[int]{h.GetOp("a"), bound.NewValue[int](c, "missing").GetOp(), h.GetOp("b")} {
			f, err := pipeline.Submit(ctx, b, op)
			require.NoError(t, err)
			_, err = f.Result()
			assert.ErrorIs(t, err, client.ErrInvalid, "it has not run yet")
		}
	}

	b := pipeline.NewBatcher(c, pipeline.BatcherOptions{MaxDelay: time.Hour})
	submit(b)
	err := b.Flush(ctx)
	assert.ErrorIs(t, err, client.ErrWrongType)
	assert.ErrorContains(t, err, "2 of")
	assert.NoError(t, b.Close(ctx))
	f, err := pipeline.Submit(ctx, b, h.LenOp())
	assert.ErrorIs(t, err, client.ErrClosed)
	_, err = f.Wait(ctx)
	assert.ErrorIs(t, err, client.ErrClosed)

	var failures []error
	b = pipeline.NewBatcher(c, pipeline.BatcherOptions{MaxDelay: time.Hour, OnError: func(err error) { failures = append(failures, err) }})
	submit(b)
	assert.NoError(t, b.Close(ctx))
	assert.Len(t, failures, 2)
	assert.Equal(t, pipeline.Stats{Operations: 3, Commands: 3, RoundTrips: 1, Failures: 2}, b.Stats())
}

func TestAFinishedFutureKeepsItsResultWhenTheContextHasEnded(t *testing.T) {
	c, _ := clienttest.New(t)
	b := pipeline.NewBatcher(c, pipeline.BatcherOptions{})
	f, err := pipeline.Submit(t.Context(), b, bound.NewValue[int](c, "n").IncrByOp(1))
	require.NoError(t, err)
	require.NoError(t, b.Close(t.Context()))
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	for range 30 {
		_, err := f.Wait(ended)
		require.NoError(t, err)
	}
}

func TestAWriteThatFindsNothingToChangeIsReported(t *testing.T) {
	c, _ := clienttest.New(t)
	b, list := pipeline.NewBatch(c), bound.NewList[int](c, "l")
	pipeline.Queue(b, list.PopOp(bound.Back))
	require.NoError(t, b.Exec(t.Context()))

	renamed := pipeline.Queue(b, list.RenameOp("other"))
	err := b.Exec(t.Context())
	assert.ErrorContains(t, err, "Rename: ERR no such key")
	assert.NotErrorIs(t, err, client.ErrNotFound)
	_, err = renamed.Result()
	assert.ErrorIs(t, err, client.ErrNotFound)
}
