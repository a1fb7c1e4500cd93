package client

import "context"

// Call describes one call to an interceptor.
type Call struct {
	// Name is that of the operation, such as "Hash.IncrBy", "lock.Lock" or "Batch.Exec".
	Name string
	// Key is the full key, and empty for a batch.
	Key string
}

// WithInterceptor returns a copy that runs each call inside intercept, which is the place for
// tracing, metrics and logs. intercept must call next, which does the work with the context
// that it is given and returns the call's error; a miss is [ErrNotFound] there too.
//
// It runs on the caller's goroutine, with the caller's context, also through pipeline.Auto. It
// runs once for a call, however many commands that takes, and once for each batch, wait for a
// lock and page of a scan. A Batcher's flush has a goroutine and a context of its own.
//
// It can refuse a call, by returning an error without calling next, and it can replace an
// error. It cannot repeat a call or hide its failure. Several interceptors nest, with the one
// that was added first outermost.
func (c *Client) WithInterceptor(intercept func(ctx context.Context, call Call, next func(context.Context) error) error) *Client {
	if intercept == nil {
		return c
	}
	return (*Client)(c.engine().WithInterceptor(func(ctx context.Context, op, key string, next func(context.Context) error) error {
		return intercept(ctx, Call{Name: op, Key: key}, next)
	}))
}
