package engine

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
)

// Call is one execution of a request: its outcome, and what its earlier attempts have shown.
type Call struct {
	*Request
	Reply any
	Err   error
	// Done, if set, must have room for one value, and gets it as soon as the outcome is
	// final. The engine does not touch the call after that.
	Done chan struct{}

	parts *parts       // set if it is a merged command
	state atomic.Int32 // it changes only if Done is set

	merged     bool // the last attempt shared its command
	delegated  bool // go-redis was free to repeat the last attempt
	keepAlone  bool // it must not be merged again
	withSource bool // its script must be sent as source
	unsure     bool // an attempt may have written
}

// The states of a call whose caller waits on another goroutine.
const (
	unsent = iota // no attempt is under way, and none has written
	sent
	abandoned
)

// Abandon tells the engine that the caller has left, so that nothing more is sent for it.
// It returns the caller's error, of which cause is the reason.
func (c *Call) Abandon(effect Effect, cause error) error {
	if c.state.Swap(abandoned) == sent && effect != Read {
		return UnknownOutcome(cause)
	}
	return cause
}

// Abandoned reports whether the caller has left.
func (c *Call) Abandoned() bool { return c.state.Load() == abandoned }

// begin reports whether somebody still waits for the call, before an attempt.
func (c *Call) begin() bool {
	return c.Done == nil || c.state.CompareAndSwap(unsent, sent) || c.state.Load() == sent
}

// rest notes that the call waits for another attempt.
func (c *Call) rest() {
	if c.Done != nil && !c.unsure {
		c.state.CompareAndSwap(sent, unsent)
	}
}

var errSendAlone = errors.New("the merged command did not settle it, and a later operation on its key has run")

// SendAlone is for a Split whose reply says too little about this member.
func (c *Call) SendAlone() { c.Err = errSendAlone }

// SetElement is for a Split whose reply is an array; element i is this member's.
func (c *Call) SetElement(reply any, i int) {
	elements, _ := reply.([]any)
	if i >= len(elements) {
		c.Err = fmt.Errorf("the reply to a merged command has no element %d", i)
		return
	}
	if err, ok := elements[i].(error); ok {
		c.Err = err
		return
	}
	c.Reply = elements[i]
}

func (c *Call) failureKind() failureKind { return kindOf(c.Err, c.Foreign) }

// noteDoubt remembers an attempt that may have written.
func (c *Call) noteDoubt() {
	if c.Err != nil && c.Effect != Read && c.failureKind().mayHaveRun() {
		c.unsure = true
	}
}

// conclude makes the outcome of the last attempt final.
func (c *Call) conclude(ctx context.Context) {
	if c.Err != nil {
		if err := ctx.Err(); err != nil && !errors.Is(c.Err, err) && c.failureKind() != failed {
			c.Err = fmt.Errorf("%w: %w", err, c.Err)
		}
		if c.unsure {
			c.Err = UnknownOutcome(c.Err)
		}
	}
	if c.Done != nil {
		c.Done <- struct{}{}
	}
}
