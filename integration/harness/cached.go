package harness

import (
	"context"
	"slices"
	"strings"

	"github.com/redis/go-redis/v9"
)

// cached starts the target whose clients have go-redis's client-side cache on.
//
// The server's invalidations arrive some milliseconds after a write, so a read that follows
// one may be stale, with hand-written calls too. Here they take no time: all clients share
// one cache, and each write empties it before it returns. Reads still pass through the cache,
// and repeated ones are answered from it. A test of staleness needs a client of its own.
func (f *Fleet) cached() (*Target, error) {
	s, err := Start(Redis8)
	if err != nil {
		return nil, err
	}
	f.onClose(s.Stop)
	commands, err := s.Admin.Command(context.Background()).Result()
	if err != nil {
		return nil, err
	}
	hook := promptInvalidation{cache: redis.NewLocalCache(redis.CacheConfig{}), commands: commands}
	return &Target{Lacks: []Capability{NativeBloom}, Dial: func(proxy *Proxy) redis.UniversalClient {
		rdb := redis.NewClient(&redis.Options{Addr: s.Addr, Protocol: 3, Dialer: proxy.dialer(nil), ClientSideCache: hook.cache})
		rdb.AddHook(hook)
		return rdb
	}}, nil
}

// promptInvalidation is a go-redis hook that empties a cache after each write or script.
type promptInvalidation struct {
	cache    redis.Cache
	commands map[string]*redis.CommandInfo
}

func (promptInvalidation) DialHook(next redis.DialHook) redis.DialHook { return next }

func (h promptInvalidation) ProcessHook(next redis.ProcessHook) redis.ProcessHook {
	return func(ctx context.Context, cmd redis.Cmder) error {
		defer h.invalidate(cmd)
		return next(ctx, cmd)
	}
}

func (h promptInvalidation) ProcessPipelineHook(next redis.ProcessPipelineHook) redis.ProcessPipelineHook {
	return func(ctx context.Context, cmds []redis.Cmder) error {
		defer h.invalidate(cmds...)
		return next(ctx, cmds)
	}
}

func (h promptInvalidation) invalidate(cmds ...redis.Cmder) {
	if slices.ContainsFunc(cmds, h.mayWrite) {
		h.cache.Flush()
	}
}

func (h promptInvalidation) mayWrite(cmd redis.Cmder) bool {
	info := h.commands[cmd.Name()]
	return strings.HasPrefix(cmd.Name(), "eval") || info != nil && slices.Contains(info.Flags, "write")
}
