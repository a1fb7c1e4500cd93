package bloom

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/rediskit/rediskit/client"
	"github.com/rediskit/rediskit/internal/engine"
	"github.com/rediskit/rediskit/internal/handle"
	"github.com/rediskit/rediskit/internal/reply"
)

// Build replaces the filter with one that holds the items of source, which may be
// of any length. See [Filter.WithProgress].
//
// It first puts an empty filter in place, marked as loading, and only then ranges
// over source: start the database query there, not before. From then on adds are
// accepted and lookups give ErrLoading, so a row that is written meanwhile is not
// missed. If Build fails, or its process dies, they go on doing so until a Build
// finishes. When a rival Build takes over, this one gives ErrNoFilter. When the server
// has lost some of its writes, in a restart or a failover, it gives ErrLoading.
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
	jobs, err := f.config.start(ctx, &f.Handle, blank)
	if err != nil {
		return err
	}
	if err := f.loadAll(ctx, jobs, source); err != nil {
		return err
	}
	return eachKey(jobs, func(j job) error { return j.finish(ctx) })
}

// firstPass is small, so that progress and failures show early. Later ones double.
const firstPass = 1 << 14

// loadAll adds source to the keys of jobs, a pass at a time.
func (f *Filter[T]) loadAll(ctx context.Context, jobs []job, source iter.Seq2[T, error]) error {
	var loaded int64
	p := newPass(len(jobs))
	load := func() error {
		err := p.run(func(key int, b *batch) error { return jobs[key].load(ctx, b) })
		loaded += int64(p.items)
		if err == nil && p.items > 0 && f.progress != nil {
			f.progress(loaded)
		}
		return err
	}

	p.reset(firstPass)
	for item, err := range source {
		var data string
		if err == nil {
			data, err = f.coder.Encode(item)
		}
		if err == nil && p.items%1024 == 0 {
			err = ctx.Err()
		}
		if err != nil {
			return err
		}
		p.add(data)
		if !p.full() {
			continue
		}
		if err := load(); err != nil {
			return err
		}
		p.reset(int(min(max(loaded, firstPass), addPass)))
	}
	return load()
}

// trail numbers the steps of a Build on one key. Each step records its number in the
// header, and is refused unless the one before it is recorded there. So a server that has
// gone back to an earlier state shows it, whatever others add meanwhile.
type trail struct {
	id           string
	form         form // of the items that the key takes
	last, issued int  // the step that the next one follows; the highest so far
}

// next returns the ticket of another step, as ticket.lua reads it.
func (t *trail) next() string {
	before := t.last
	t.issued++
	t.last = t.issued
	return fmt.Sprintf("%s%09d%09d", t.id, before, t.issued)
}

// start puts an empty, loading filter in every key, and returns the jobs that load them.
func (c Config) start(ctx context.Context, h *client.Handle, blank header) ([]job, error) {
	if err := c.dropOtherShards(ctx, h); err != nil {
		return nil, err
	}
	var jobs []job
	for _, key := range c.keys(h) {
		jobs = append(jobs, job{action: building, handle: key, trail: &trail{id: blank.id}})
	}
	blank.state = loading
	if c.Shards <= 1 {
		_, err := jobs[0].replace(ctx, c.spec(h.Key(), blank))
		return jobs, err
	}

	head := blank
	head.state = sharded
	_, err := job{action: building, handle: h, trail: new(trail)}.replace(ctx, c.spec(h.Key(), head))
	if err != nil {
		return nil, err
	}
	return jobs, eachKey(jobs, func(j job) error { return j.claimShard(ctx, h, c.spec(j.handle.Key(), blank)) })
}

// claimShard replaces a shard for as long as head belongs to this Build. It replaces only
// what it saw before it last looked at head, so the Build that came to head last gets all shards.
func (j job) claimShard(ctx context.Context, head *client.Handle, spec []any) error {
	for seen := ""; ; {
		instead, err := j.replace(ctx, append(slices.Clip(spec), seen))
		if err != nil || instead == nil {
			return err
		}
		seen = *instead
		owner, _, err := inspect(ctx, head, j.name)
		if err != nil {
			return err
		}
		if owner.id != j.trail.id {
			return errReplaced
		}
	}
}

// replace calls start.lua. If the key has another id than args demand, it returns that.
func (j job) replace(ctx context.Context, args []any) (instead *string, err error) {
	d := handle.Script(j.handle, j.name, engine.Once, startScript, args...).WithHelpers(stagingRole)
	state, err := patiently(ctx, func() (string, error) { return handle.Send(ctx, handle.Op(d, reply.String)) })
	id, refused := strings.CutPrefix(state, "?")
	if refused {
		return &id, nil
	}
	j.trail.form = digestsOnly
	if state == string(staged) {
		j.trail.form = bytesOnly
	}
	hintFor(j.handle).store(isStaged)
	return nil, err
}

// load adds one pass of a Build. Nobody asks which items were new, so it may repeat a pass
// whose outcome is unknown.
func (j job) load(ctx context.Context, b *batch) error {
	before := j.trail.last
	unknown := func(err error) bool { return errors.Is(err, client.ErrUnknownOutcome) }
	_, err := patiently(ctx, func() (struct{}, error) {
		return struct{}{}, handle.Client(j.handle).Conn().Retry(ctx, unknown, func() error {
			j.trail.last = before
			return j.loadOnce(ctx, b)
		})
	})
	return err
}

func (j job) loadOnce(ctx context.Context, b *batch) error {
	if j.trail.form == digestsOnly && len(b.data) > scriptItems {
		h, err := j.layers(ctx, j.trail.id, 0, engine.Expiry{})
		if err != nil {
			return err
		}
		if h.windowsPay(len(b.data)) {
			return j.addByWindows(ctx, h, b)
		}
	}
	return j.byScript(ctx, j.trail.form, b)
}

func (j job) finish(ctx context.Context) error {
	d := handle.Script(j.handle, j.name, engine.Guarded, finishScript, j.trail.next())
	if j.trail.form == bytesOnly {
		d.Effect = engine.Once
		d = d.WithHelpers(stagingRole)
	}
	_, err := patiently(ctx, func() (struct{}, error) { return handle.Send(ctx, handle.Op(d, reply.None)) })
	return err
}

// A native filter has no place for the mark that it is loading, so Build makes it at a
// helper key with this role.
const stagingRole = "building"
