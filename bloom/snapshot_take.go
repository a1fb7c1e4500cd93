package bloom

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/rediskit/rediskit/client"
	"github.com/rediskit/rediskit/internal/engine"
	"github.com/rediskit/rediskit/internal/handle"
	"github.com/rediskit/rediskit/internal/reply"
)

const (
	snapshotName = "bloom.Snapshot"

	stretchBytes    = 256 << 10 // in one command
	stretchesInTrip = 4
)

var (
	errNativeSnapshot = fmt.Errorf("%w: a native filter has no snapshot; make it with Backend: Bitmap", client.ErrUnsupported)
	errSnapshotTorn   = fmt.Errorf("%w: it was replaced, or changed servers, while it was copied; take the snapshot again", ErrNoFilter)
)

// Snapshot copies the filter into memory, in commands of at most 256 KiB. The copy
// holds every item that the filter held when the call began, and may hold later ones.
// Adds go on meanwhile, and the filter may grow.
//
// If the filter is replaced meanwhile, or its server fails over or restarts, the call
// gives ErrNoFilter and can be repeated. It also gives ErrNoFilter and ErrLoading as
// Contains does. A native filter is ErrUnsupported: set [Config.Backend] to [Bitmap].
func (f *Filter[T]) Snapshot(ctx context.Context) (*Snapshot[T], error) {
	return handle.Call(ctx, &f.Handle, snapshotName, func(ctx context.Context) (*Snapshot[T], error) {
		if err := f.check(); err != nil {
			return nil, err
		}
		taken := time.Now()
		shards, err := copyBitmaps(ctx, &f.Handle, f.config.keys(&f.Handle))
		if err != nil {
			return nil, err
		}
		s := &Snapshot[T]{shards: shards, taken: taken, hash: hashByDefault[T]()}
		_, standard := handle.OfIdentities[T]((*client.Client)(handle.Client(&f.Handle)), "")
		if f.coder != standard {
			s = s.WithCodec(f.coder.Codec)
		}
		return s, nil
	})
}

// copyBitmaps reads the headers of all keys before any of their layers. Those layers hold
// all earlier items, and their bits are only ever set, so they can be read at leisure.
func copyBitmaps(ctx context.Context, h *client.Handle, keys []*client.Handle) ([]bitmapCopy, error) {
	var heads []stretch
	headOp := func(key *client.Handle) client.Op[stretch] {
		return handle.Op(draftStretch(key, 0, headerSize), decodeStretch)
	}
	err := handle.RunAll(ctx, h, len(keys), handle.Map(slices.Values(keys), headOp), func(s stretch) { heads = append(heads, s) })
	if err != nil {
		return nil, err
	}

	copies := make([]bitmapCopy, len(keys))
	for i, key := range keys {
		copies[i], err = copyLayers(ctx, key, heads[i])
		if err != nil {
			return nil, err
		}
	}
	return copies, nil
}

func copyLayers(ctx context.Context, key *client.Handle, head stretch) (bitmapCopy, error) {
	size := head.header.start(head.header.layers)
	decode := func(r any) (string, error) {
		s, err := decodeStretch(r)
		if err == nil && !s.continues(head) {
			err = errSnapshotTorn
		}
		return s.data, err
	}
	ops := func(yield func(client.Op[string]) bool) {
		for from := int64(headerSize); from < size; from += stretchBytes {
			if !yield(handle.Op(draftStretch(key, from, min(from+stretchBytes, size)), decode)) {
				return
			}
		}
	}

	var data strings.Builder
	data.Grow(int(size))
	data.WriteString(head.data)
	err := handle.RunAll(ctx, key, stretchesInTrip, ops, func(part string) { data.WriteString(part) })
	return bitmapCopy{data.String(), head.header.plan[:head.header.layers]}, err
}

// stretch is some bytes of a filter that is ready for lookups, and where they came from.
type stretch struct {
	data   string
	header header
	server string
}

// continues reports whether s comes from the filter of an earlier stretch, with nothing
// lost in between. Another server may have an older state of the same filter.
func (s stretch) continues(earlier stretch) bool {
	now, before := s.header, earlier.header
	return s.server == earlier.server && now.id == before.id && now.layers >= before.layers && now.items >= before.items
}

func draftStretch(key *client.Handle, from, to int64) handle.Draft {
	return handle.Script(key, snapshotName, engine.Read, snapshotScript, from, to-1)
}

func decodeStretch(r any) (stretch, error) {
	fields, err := reply.Tuple(r, 5)
	if err != nil {
		return stretch{}, err
	}
	switch fields[0] {
	case "none":
		return stretch{}, ErrNoFilter
	case "MBbloom--", "bloomfltr":
		return stretch{}, errNativeSnapshot
	}
	length, _ := fields[1].(int64)
	start, _ := fields[2].(string)
	data, _ := fields[3].(string)
	server, _ := fields[4].(string)

	h, err := parseHeader(start)
	switch {
	case err != nil:
	case h.heads():
		err = engine.Invalid("Shards must be %d, as in the stored filter", h.shards)
	case h.state != ready:
		err = ErrLoading
	case length != h.start(h.layers):
		err = errDamaged
	}
	return stretch{data, h, server}, err
}
