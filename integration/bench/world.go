package main

import (
	"context"
	"crypto/tls"
	"net"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/redis/rueidis"

	"github.com/rediskit/rediskit/client"
	"github.com/rediskit/rediskit/integration/harness"
)

var ctx = context.Background()

// World keeps the servers, which all cases share.
type World struct {
	servers map[Place][]*harness.Server
	stops   []func()
	site    *Site // of the latest case
}

// Close stops the servers.
func (w *World) Close() {
	w.site.close()
	for _, stop := range w.stops {
		stop()
	}
}

func (w *World) start(p Place) []*harness.Server {
	p.Remote = false // the delay comes from a proxy before the same servers
	if w.servers[p] != nil {
		return w.servers[p]
	}
	args := []string{"--enable-debug-command", "local", "--slowlog-log-slower-than", "5000", "--slowlog-max-len", "10000"}
	if p.Module {
		args = append(args, must(harness.BloomModule())...)
	}
	var servers []*harness.Server
	if p.Cluster {
		servers = must(harness.StartCluster(false, append(args, "--cluster-node-timeout", "60000")...)).Servers
	} else {
		servers = []*harness.Server{must(harness.Start(harness.Redis8, args...))}
	}
	for _, s := range servers {
		w.stops = append(w.stops, s.Stop)
	}
	if w.servers == nil {
		w.servers = map[Place][]*harness.Server{}
	}
	w.servers[p] = servers
	return servers
}

// Site is one case's clients, all with default options.
type Site struct {
	Redis   redis.UniversalClient
	Kit     *client.Client
	place   Place
	servers []*harness.Server
	proxy   *harness.Proxy
	sent    counter // by the go-redis clients of NewRedis
	closers []func()
}

func (w *World) siteFor(c Case) *Site {
	if w.site == nil || !c.Shared || w.site.place != c.Place {
		w.site.close()
		w.site = w.open(c.Place)
	}
	return w.site
}

func (w *World) open(p Place) *Site {
	s := &Site{place: p, servers: w.start(p)}
	if p.Remote {
		s.proxy = new(harness.Proxy)
		s.proxy.SetLatency(time.Millisecond)
		s.closers = append(s.closers, s.proxy.Close)
	}
	s.Redis = s.NewRedis()
	s.Kit = client.New(s.Redis)
	s.Flush()
	return s
}

// NewRedis returns a further go-redis client, whose trips and commands are counted.
func (s *Site) NewRedis() redis.UniversalClient {
	rdb := s.BareRedis()
	rdb.AddHook(&s.sent)
	return rdb
}

// BareRedis returns a further go-redis client, with no hook.
func (s *Site) BareRedis() redis.UniversalClient {
	o := new(redis.UniversalOptions)
	for _, server := range s.servers {
		o.Addrs = append(o.Addrs, server.Addr)
	}
	if s.proxy != nil {
		o.Dialer = s.proxy.Dial
	}
	rdb := redis.NewUniversalClient(o)
	s.closers = append(s.closers, func() { _ = rdb.Close() })
	return rdb
}

// RueidisOption returns the options of a rueidis client.
func (s *Site) RueidisOption() rueidis.ClientOption {
	o := rueidis.ClientOption{InitAddress: []string{s.servers[0].Addr}, ForceSingleClient: !s.place.Cluster}
	if s.proxy != nil {
		o.DialCtxFn = func(ctx context.Context, addr string, _ *net.Dialer, _ *tls.Config) (net.Conn, error) {
			return s.proxy.Dial(ctx, "tcp", addr)
		}
	}
	return o
}

// Rueidis returns a rueidis client that waits for delay before it flushes.
func (s *Site) Rueidis(delay time.Duration) rueidis.Client {
	o := s.RueidisOption()
	o.MaxFlushDelay = delay
	c := must(rueidis.NewClient(o))
	s.closers = append(s.closers, c.Close)
	return c
}

func (s *Site) close() {
	if s == nil {
		return
	}
	for _, closer := range slices.Backward(s.closers) {
		closer()
	}
}

// Flush empties the servers, and their slow logs.
func (s *Site) Flush() {
	for _, server := range s.servers {
		check(server.Do("flushall"))
		check(server.Do("slowlog", "reset"))
	}
}

// Digest returns a hash of all data.
func (s *Site) Digest() (all string) {
	for _, server := range s.servers {
		all += must(server.Admin.Do(ctx, "debug", "digest").Text())
	}
	return all
}

var usedCPU = regexp.MustCompile(`used_cpu_(?:sys|user):([\d.]+)`)

func (s *Site) serverCPU() (ns float64) {
	for _, server := range s.servers {
		for _, match := range usedCPU.FindAllStringSubmatch(must(server.Admin.Info(ctx, "cpu").Result()), -1) {
			ns += must(strconv.ParseFloat(match[1], 64)) * 1e9
		}
	}
	return ns
}

// usage returns the client's counters, which grow as a side works.
func (s *Site) usage() Metrics {
	used := Metrics{roundTrips: float64(s.sent.trips.Load()), commands: float64(s.sent.commands.Load())}
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	used[allocations] = float64(memory.Mallocs)
	return used
}

// counter is a go-redis hook that counts round trips and commands.
type counter struct{ trips, commands atomic.Int64 }

func (*counter) DialHook(next redis.DialHook) redis.DialHook { return next }

func (c *counter) ProcessHook(next redis.ProcessHook) redis.ProcessHook {
	return func(ctx context.Context, cmd redis.Cmder) error {
		c.trips.Add(1)
		c.commands.Add(1)
		return next(ctx, cmd)
	}
}

func (c *counter) ProcessPipelineHook(next redis.ProcessPipelineHook) redis.ProcessPipelineHook {
	return func(ctx context.Context, cmds []redis.Cmder) error {
		c.trips.Add(1)
		c.commands.Add(int64(len(cmds)))
		return next(ctx, cmds)
	}
}
