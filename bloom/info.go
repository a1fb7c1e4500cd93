package bloom

import (
	"context"

	"github.com/rediskit/rediskit/client"
	"github.com/rediskit/rediskit/internal/engine"
	"github.com/rediskit/rediskit/internal/handle"
	"github.com/rediskit/rediskit/internal/reply"
)

// Info describes a stored filter, over all its shards.
type Info struct {
	Backend  Backend
	Loading  bool  // a Build has not finished; a native filter then shows no figures
	Capacity int64 // the items that its present layers take
	Items    int64 // how many adds were told that their item was new
	Bytes    int64
	Layers   int // the most in any shard
	// FalsePositiveRate estimates how often it now calls an absent item present.
	// For a native filter that cannot be known, and it is 0.
	FalsePositiveRate float64
}

// Info describes the filter, or gives ErrNoFilter.
func (f *Filter[T]) Info(ctx context.Context) (Info, error) {
	return handle.Call(ctx, &f.Handle, infoName, f.info)
}

const infoName = "bloom.Info"

func (f *Filter[T]) info(ctx context.Context) (Info, error) {
	if err := f.check(); err != nil {
		return Info{}, err
	}
	var sum Info
	for _, key := range f.config.keys(&f.Handle) {
		h, info, err := inspect(ctx, key, infoName)
		if h.heads() {
			err = errSharded
		}
		if err != nil {
			return Info{}, err
		}
		if !h.native() {
			info = h.info()
		}
		sum.Backend, sum.Loading, sum.Layers = info.Backend, sum.Loading || info.Loading, max(sum.Layers, info.Layers)
		sum.Capacity, sum.Items, sum.Bytes = sum.Capacity+info.Capacity, sum.Items+info.Items, sum.Bytes+info.Bytes
		sum.FalsePositiveRate += info.FalsePositiveRate / float64(f.config.shards())
	}
	return sum, nil
}

func (h header) info() Info {
	if h.state == staged {
		return Info{Backend: Native, Loading: true}
	}
	info := Info{Backend: Bitmap, Loading: h.state == loading, Items: h.items, Bytes: h.start(h.layers), Layers: h.layers}
	for n, l := range h.plan[:h.layers] {
		items := int64(l.capacity)
		if info.Capacity += items; n == h.layers-1 {
			items -= h.room
		}
		info.FalsePositiveRate += l.falsePositives(float64(items))
	}
	return info
}

// inspect returns the header at a key, or the figures of the native filter there.
func inspect(ctx context.Context, key *client.Handle, name string) (h header, native Info, err error) {
	h, err = handle.Send(ctx, handle.Op(handle.Script(key, name, engine.Read, inspectScript), func(r any) (header, error) {
		if data, ok := r.(string); ok {
			return parseHeader(data)
		}
		native.Backend = Native
		return header{}, reply.Pairs(r, func(field string, value any) {
			switch n, _ := value.(int64); field {
			case "Capacity":
				native.Capacity = n
			case "Size":
				native.Bytes = n
			case "Number of filters":
				native.Layers = int(n)
			case "Number of items inserted":
				native.Items = n
			}
		})
	}))
	return h, native, err
}
