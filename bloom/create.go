package bloom

import (
	"context"
	"errors"
	"iter"
	"slices"

	"github.com/rediskit/rediskit/client"
	"github.com/rediskit/rediskit/internal/engine"
	"github.com/rediskit/rediskit/internal/handle"
	"github.com/rediskit/rediskit/internal/reply"
	"github.com/rediskit/rediskit/internal/slot"
)

// Create makes an empty filter unless the key holds one, and reports whether it did.
// A stored filter with another number of shards, or with a rate that is known to be
// looser, is ErrInvalid. One that has lost a shard is ErrNoFilter.
//
// An empty filter calls everything absent. To guard a database, use [Filter.Build].
func (f *Filter[T]) Create(ctx context.Context) (created bool, err error) {
	return handle.Call(ctx, &f.Handle, "bloom.Create", func(ctx context.Context) (bool, error) {
		blank, err := f.blank()
		if err != nil {
			return false, err
		}
		if f.config.Shards > 1 {
			return f.config.createShards(ctx, &f.Handle, blank)
		}
		created, _, err := f.config.create(ctx, &f.Handle, blank)
		return created, err
	})
}

func (f *Filter[T]) blank() (header, error) {
	if err := f.check(); err != nil {
		return header{}, err
	}
	h, err := f.config.blank()
	h.id = newID()
	return h, err
}

// spec returns the five arguments from which make.lua makes a filter at key.
func (c Config) spec(key string, h header) []any {
	capacity, rate, suits := c.reservation()
	backend := c.Backend
	if backend == "" && (!suits || readAsOption(key)) {
		backend = Bitmap
	}
	return []any{string(backend), h.encode(), rate, capacity, c.Fixed}
}

// create makes one key unless it exists, and returns what the key then holds.
func (c Config) create(ctx context.Context, h *client.Handle, blank header) (created bool, stored header, err error) {
	d := handle.Script(h, "bloom.Create", engine.Once, createScript, c.spec(h.Key(), blank)...)
	if c.Backend == Native && readAsOption(h.Key()) {
		d = d.Check(engine.Invalid("RedisBloom takes this key for an option of BF.RESERVE"))
	}
	stored, err = handle.Send(ctx, handle.Op(d, func(r any) (header, error) {
		n, stored, err := numberAndHeader(r)
		switch created = n == 1; {
		case err != nil:
		case stored.heads() != blank.heads() || stored.heads() && stored.shards != blank.shards:
			err = engine.Invalid("Shards is %d, and the stored filter has %d", c.shards(), max(stored.shards, 1))
		case stored.rate > c.ErrorRate:
			err = engine.Invalid("ErrorRate is %v, and the stored filter has %v", c.ErrorRate, stored.rate)
		}
		return stored, err
	}))
	return created && err == nil, stored, err
}

// Build replaces the filter with one that holds the items of source, which may be
// of any length. See [Filter.WithProgress].
//
// It first puts an empty filter in place, marked as loading, and only then ranges
// over source: start the database query there, not before. From then on adds are
// accepted and lookups give ErrLoading, so a row that is written meanwhile is not
// missed. If Build fails, or its process dies, they go on doing so until a Build
// finishes. When a rival Build takes over, this one gives ErrNoFilter.
func (f *Filter[T]) Build(ctx context.Context, source iter.Seq2[T, error]) error {
	return handle.Do(ctx, &f.Handle, building.name, func(ctx context.Context) error { return f.build(ctx, source) })
}

func (f *Filter[T]) build(ctx context.Context, source iter.Seq2[T, error]) error {
	if source == nil {
		return engine.Invalid("the source is nil")
	}
	blank, err := f.blank()
	if err != nil {
		return err
	}
	if err := f.config.start(ctx, &f.Handle, blank); err != nil {
		return err
	}

	var (
		data   []string
		bytes  int
		loaded int64
	)
	flush := func() error {
		if err := f.config.load(ctx, job{action: building, handle: &f.Handle, id: blank.id}, data); err != nil {
			return err
		}
		loaded, data, bytes = loaded+int64(len(data)), data[:0], 0
		if f.progress != nil {
			f.progress(loaded)
		}
		return nil
	}
	for item, err := range source {
		var encoded string
		if err == nil {
			encoded, err = f.coder.Encode(item)
		}
		if err == nil && len(data)%1024 == 0 {
			err = ctx.Err()
		}
		// Passes start small, so that progress and failures show early.
		data, bytes = append(data, encoded), bytes+len(encoded)
		if err == nil && (int64(len(data)) >= min(max(loaded, 1<<14), addPass) || bytes >= passBytes) {
			err = flush()
		}
		if err != nil {
			return err
		}
	}
	if len(data) > 0 {
		if err := flush(); err != nil {
			return err
		}
	}
	finish := func(h *client.Handle) client.Op[struct{}] { return finishOp(h, building.name, blank.id) }
	return handle.RunAll(ctx, &f.Handle, maxShards, handle.Map(slices.Values(f.config.keys(&f.Handle)), finish), nil)
}

// start puts an empty, loading filter in every key.
func (c Config) start(ctx context.Context, h *client.Handle, blank header) error {
	if err := c.dropOtherShards(ctx, h); err != nil {
		return err
	}
	start := func(h *client.Handle, state byte) error {
		blank.state = state
		d := handle.Script(h, building.name, engine.Once, startScript, c.spec(h.Key(), blank)...)
		_, err := handle.Send(ctx, handle.Op(d.WithHelpers(stagingRole), reply.None))
		return err
	}
	if c.Shards > 1 {
		if err := start(h, sharded); err != nil {
			return err
		}
	}
	for _, key := range c.keys(h) {
		if err := start(key, loading); err != nil {
			return err
		}
	}
	return nil
}

// load adds one pass of a Build. Nobody asks which items were new, so it may repeat
// a pass whose outcome is unknown.
func (c Config) load(ctx context.Context, j job, data []string) error {
	unknown := func(err error) bool { return errors.Is(err, client.ErrUnknownOutcome) }
	return handle.Client(j.handle).Conn().Retry(ctx, unknown, func() error { return c.run(ctx, j, data, make([]bool, len(data))) })
}

func finishOp(h *client.Handle, name, id string) client.Op[struct{}] {
	return handle.Op(handle.Script(h, name, engine.Once, finishScript, id).WithHelpers(stagingRole), reply.None)
}

const stagingRole = "building"

func stagingKey(key string) string { return slot.Helper(key, stagingRole) }
