package lock

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/rediskit/rediskit/internal/engine"
)

// overdue is a context whose deadline has passed, and whose timer has not fired yet.
type overdue struct{ context.Context }

func (overdue) Deadline() (time.Time, bool) { return time.Now().Add(-time.Millisecond), true }

func TestAWaitThatItsContextEndsIsNotAcquired(t *testing.T) {
	alive := t.Context()
	cancelled, cancel := context.WithCancel(alive)
	cancel()
	timeout := engine.UnknownOutcome(os.ErrDeadlineExceeded)
	refused := fmt.Errorf("%w: %w", context.Canceled, &net.OpError{Op: "dial", Err: errors.New("refused")})
	for name, c := range map[string]struct {
		ctx         context.Context
		waited      bool
		err         error
		notAcquired bool
	}{
		"in the queue":                   {cancelled, true, context.Canceled, true},
		"before a turn to send":          {cancelled, false, fmt.Errorf("%w: %w", errNoTurn, context.Canceled), true},
		"in a round trip":                {cancelled, false, timeout, true},
		"the connection noticed first":   {overdue{alive}, false, timeout, true},
		"a timeout that is not its own":  {alive, true, timeout, false},
		"a server that was never there":  {cancelled, false, refused, false},
		"a server that refuses a script": {cancelled, false, errors.New("NOPERM"), false},
	} {
		assert.Equal(t, c.notAcquired, errors.Is(whyWaitFailed(c.ctx, c.waited, c.err), ErrNotAcquired), name)
	}
}
