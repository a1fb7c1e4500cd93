package pipeline_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rediskit/rediskit/bound"
	"github.com/rediskit/rediskit/client"
	"github.com/rediskit/rediskit/client/clienttest"
	"github.com/rediskit/rediskit/pipeline"
)

func TestAnEarlierFailureDoesNotHideAnUnknownOutcome(t *testing.T) {
	inBatch := func(newBatch func(*client.Client) *pipeline.Batch) func(*client.Client, []client.Op[int64]) error {
		return func(c *client.Client, ops []client.Op[int64]) error {
			b := newBatch(c)
			for _, op := range ops {
				pipeline.Queue(b, op)
			}
			return b.Exec(t.Context())
		}
	}
	inBatcher := func(c *client.Client, ops []client.Op[int64]) error {
		b := pipeline.NewBatcher(c, pipeline.BatcherOptions{MaxDelay: time.Hour})
		for _, op := range ops {
			_, err := pipeline.Submit(t.Context(), b, op)
			require.NoError(t, err)
		}
		return b.Close(t.Context())
	}
	afterAnInvalidOp := func(c *client.Client, ops []client.Op[int64]) error {
		return inBatch(pipeline.NewBatch)(c, append([]client.Op[int64]{{}}, ops...))
	}
	for name, send := range map[string]func(*client.Client, []client.Op[int64]) error{
		"batch":               inBatch(pipeline.NewBatch),
		"atomic batch":        inBatch(pipeline.NewAtomicBatch),
		"batcher":             inBatcher,
		"after an invalid Op": afterAnInvalidOp,
	} {
		c, server := clienttest.New(t)
		h := bound.NewHash[int64](c, "h")
		server.LoseNextReply()
		assert.ErrorIs(t, send(c, []client.Op[int64]{h.GetOp("f"), h.IncrByOp("f", 1)}), client.ErrUnknownOutcome, name)
	}
}
