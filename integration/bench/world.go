package main

import (
	"context"
	"regexp"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/redis/rueidis"

	"github.com/rediskit/rediskit/client"
	"github.com/rediskit/rediskit/integration/harness"
)

var ctx = context.Background()

// Place says where a case runs.
type Place struct {
	Module  bool // with RedisBloom loaded
	Cluster bool
	Remote  bool // with 1 ms added to each round trip
}

func (p Place) String() string {
	return map[bool]string{false: "single", true: "cluster"}[p.Cluster] + map[bool]string{false: "", true: "+1ms"}[p.Remote]
}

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
	if p.Remote = false; w.servers[p] != nil {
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
	trips   atomic.Int64 // of all go-redis clients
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

// NewRedis returns a further go-redis client.
func (s *Site) NewRedis() redis.UniversalClient {
	o := new(redis.UniversalOptions)
	for _, server := range s.servers {
		o.Addrs = append(o.Addrs, server.Addr)
	}
	if s.proxy != nil {
		o.Dialer = s.proxy.Dial
	}
	rdb := redis.NewUniversalClient(o)
	rdb.AddHook(counter{&s.trips})
	s.closers = append(s.closers, func() { _ = rdb.Close() })
	return rdb
}

// RueidisOption returns the options of a rueidis client. It cannot reach a Cluster
// through the proxy.
func (s *Site) RueidisOption() rueidis.ClientOption {
	addr := s.servers[0].Addr
	if s.proxy != nil {
		addr = must(s.proxy.Addr(addr))
	}
	return rueidis.ClientOption{InitAddress: []string{addr}, ForceSingleClient: !s.place.Cluster}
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
	for _, closer := range s.closers {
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

// counter is a go-redis hook that counts round trips.
type counter struct{ trips *atomic.Int64 }

func (counter) DialHook(next redis.DialHook) redis.DialHook { return next }

func (c counter) ProcessHook(next redis.ProcessHook) redis.ProcessHook {
	return func(ctx context.Context, cmd redis.Cmder) error {
		c.trips.Add(1)
		return next(ctx, cmd)
	}
}

func (c counter) ProcessPipelineHook(next redis.ProcessPipelineHook) redis.ProcessPipelineHook {
	return func(ctx context.Context, cmds []redis.Cmder) error {
		c.trips.Add(1)
		return next(ctx, cmds)
	}
}
