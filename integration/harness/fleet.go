package harness

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"maps"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/alicebob/miniredis/v2"
	"github.com/redis/go-redis/v9"
)

// Fleet starts targets when they are first asked for, and stops them all.
type Fleet struct {
	mu      sync.Mutex
	started map[string]*Target
	missing map[string]error
	stops   []func()
}

// Names returns the targets of `make test`, or with all those of `make test-all`.
func Names(all bool) []string {
	names := []string{"miniredis", "redis", "kvrocks", "redisbloom"}
	if DockerAnswers() {
		names = append(names, "container")
	}
	if all {
		names = append(names, "miniredis-resp2", "redis-resp2", "kvrocks-resp2", "redisbloom-resp2", "redis6.2", "redis6.2-resp2",
			"valkey", "valkey-resp2", "cluster", "cluster-resp2", "cluster-autopipeliner", "sentinel", "ring", "tls", "acl")
	}
	return names
}

// Get returns the target called name, or why it cannot be had.
func (f *Fleet) Get(name string) (*Target, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.started == nil {
		f.started, f.missing = map[string]*Target{}, map[string]error{}
	}
	if f.started[name] == nil && f.missing[name] == nil {
		if t, err := f.start(name); err != nil {
			f.missing[name] = err
		} else {
			t.Name, f.started[name] = name, t
		}
	}
	return f.started[name], f.missing[name]
}

// Close stops everything, prints what ran, and returns an error if something that
// had to run did not.
func (f *Fleet) Close() (err error) {
	for _, stop := range f.stops {
		stop()
	}
	fmt.Println("servers that ran:", slices.Sorted(maps.Keys(f.started)))
	for _, name := range slices.Sorted(maps.Keys(f.missing)) {
		why := f.missing[name]
		fmt.Printf("could not be had: %s: %v\n", name, why)
		if !errors.Is(why, ErrUnavailable) || InCI() && !strings.HasPrefix(name, "redisbloom") {
			err = errors.Join(err, fmt.Errorf("%s is required", name))
		}
	}
	return err
}

func (f *Fleet) start(name string) (*Target, error) {
	o := redis.UniversalOptions{Protocol: 3}
	name, resp2 := strings.CutSuffix(name, "-resp2")
	if resp2 {
		o.Protocol = 2
	}
	var err error
	lacks := []Capability{NativeBloom}
	switch name {
	case "miniredis":
		lacks = append(lacks, BitField, GeoExtras, SortedDiff, Overflows, RedisSketches)
		o.Addrs, err = f.miniredis()
	case "redis":
		o.Addrs, err = f.server(Redis8)
	case "redis6.2":
		lacks = append(lacks, FieldExpiry)
		o.Addrs, err = f.server(Redis6)
	case "valkey":
		o.Addrs, err = f.server(Valkey)
	case "kvrocks":
		lacks = []Capability{BitField, BitmapStrings, FieldExpiry, GeoAny, GeoBoxes, RedisSketches}
		o.Addrs, err = f.server(Kvrocks)
	case "redisbloom":
		var module []string
		if module, err = BloomModule(); err == nil {
			lacks = nil
			o.Addrs, err = f.server(Redis8, module...)
		}
	case "container":
		o.Addrs, lacks, err = f.container()
	case "acl":
		o.Username, o.Password = "app", "secret"
		o.Addrs, err = f.server(Redis8, "--user", "app", "on", ">secret", "~app:*", "resetchannels", "+@all", "-@admin", "-@dangerous")
	case "tls":
		o.Password = "secret"
		o.Addrs, o.TLSConfig, err = f.tls(o.Password)
	case "sentinel":
		var s *Sentinel
		if s, err = StartSentinel(); err == nil {
			f.stops, o.Addrs, o.MasterName = append(f.stops, s.Stop), []string{s.Watcher.Addr}, MasterName
		}
	case "cluster", "cluster-autopipeliner":
		var c *Cluster
		if c, err = StartCluster(false); err == nil {
			f.stops, o.Addrs, lacks = append(f.stops, c.Stop), c.Addrs(), append(lacks, OneKeyspace)
		}
	case "ring":
		return f.ring()
	default:
		err = errors.New("no such target")
	}
	if err != nil {
		return nil, err
	}

	t := &Target{Lacks: lacks, Dial: func(proxy *Proxy) redis.UniversalClient {
		o := o
		o.Dialer = proxy.dialer(o.TLSConfig)
		rdb := redis.NewUniversalClient(&o)
		if name == "cluster-autopipeliner" {
			return autoPipeliner(rdb)
		}
		return rdb
	}}
	switch {
	case o.MasterName != "":
		t.URL = "redis://" + o.Addrs[0] + "?master_name=" + o.MasterName
	case len(o.Addrs) > 1:
		t.URL = "redis://" + o.Addrs[0] + "?addr=" + o.Addrs[1]
	case o.TLSConfig != nil:
		t.URL = "rediss://:" + o.Password + "@" + o.Addrs[0] + "?skip_verify=true"
	case o.Username != "":
		t.URL = "redis://" + o.Username + ":" + o.Password + "@" + o.Addrs[0]
	default:
		t.URL = "redis://" + o.Addrs[0]
	}
	return t, nil
}

// autoPipeliner hides rdb behind go-redis's asynchronous AutoPipeliner.
func autoPipeliner(rdb redis.UniversalClient) redis.UniversalClient {
	ap, err := rdb.AsyncAutoPipeline()
	if err != nil {
		panic(err)
	}
	return ap
}

func (f *Fleet) server(p Program, args ...string) ([]string, error) {
	s, err := Start(p, args...)
	if err != nil {
		return nil, err
	}
	f.stops = append(f.stops, s.Stop)
	return []string{s.Addr}, nil
}

func (f *Fleet) miniredis() ([]string, error) {
	m, err := miniredis.Run()
	if err != nil {
		return nil, err
	}
	m.ClockTTL(true)
	f.stops = append(f.stops, m.Close)
	return []string{m.Addr()}, nil
}

func (f *Fleet) ring() (*Target, error) {
	addrs := map[string]string{}
	for _, shard := range []string{"a", "b"} {
		addr, err := f.server(Redis8)
		if err != nil {
			return nil, err
		}
		addrs[shard] = addr[0]
	}
	return &Target{Lacks: []Capability{NativeBloom, Locks, OneKeyspace}, Dial: func(proxy *Proxy) redis.UniversalClient {
		return redis.NewRing(&redis.RingOptions{Addrs: addrs, Dialer: proxy.dialer(nil)})
	}}, nil
}

// tls starts a server with the test certificate of net/http/httptest.
func (f *Fleet) tls(password string) ([]string, *tls.Config, error) {
	source := httptest.NewTLSServer(nil)
	source.Close()
	key, err := x509.MarshalPKCS8PrivateKey(source.TLS.Certificates[0].PrivateKey)
	if err != nil {
		return nil, nil, err
	}
	dir, err := os.MkdirTemp("", "rediskit-")
	if err != nil {
		return nil, nil, err
	}
	f.stops = append(f.stops, func() { _ = os.RemoveAll(dir) })
	file, port := filepath.Join(dir, "server.pem"), FreePort()
	both := append(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: source.Certificate().Raw}), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})...)
	if err := os.WriteFile(file, both, 0o600); err != nil {
		return nil, nil, err
	}
	_, err = f.server(Redis8, "--tls-port", port, "--tls-cert-file", file, "--tls-key-file", file, "--tls-auth-clients", "no", "--requirepass", password)
	roots := x509.NewCertPool()
	roots.AddCert(source.Certificate())
	return []string{"127.0.0.1:" + port}, &tls.Config{RootCAs: roots, ServerName: "127.0.0.1", MinVersion: tls.VersionTLS12}, err
}
