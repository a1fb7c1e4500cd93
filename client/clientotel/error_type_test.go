package clientotel

import (
	"context"
	"errors"
	"net"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/rediskit/rediskit/client"
	"github.com/rediskit/rediskit/lock"
)

func TestErrorsHaveFewTypes(t *testing.T) {
	for _, tc := range []struct {
		cause error
		want  string
	}{
		{lock.ErrNotAcquired, ""},
		{errors.Join(lock.ErrNotAcquired, context.DeadlineExceeded), "timeout"},
		{errors.Join(context.Canceled, client.ErrUnknownOutcome), "unknown_outcome"},
		{lock.ErrLost, "lock_not_held"},
		{&net.OpError{Err: os.ErrDeadlineExceeded}, "timeout"},
		{&net.OpError{Err: errors.New("refused")}, "network"},
		{&client.DecodeError{Err: errors.New("bad")}, "decode"},
		{errors.New("no shop 42"), "other"},
	} {
		assert.Equal(t, tc.want, errorType(&client.Error{Op: "Op", Err: tc.cause}), tc.cause)
	}
}
