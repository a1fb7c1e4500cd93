package harness

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"

	"github.com/alicebob/miniredis/v2"
	"github.com/redis/go-redis/v9"
)

// start runs the servers of a target, and says how to reach them.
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
		lacks = append(lacks, BitField, GeoExtras, Overflows, RedisSketches)
		o.Addrs, err = f.miniredis()
	case "redis", "hooked":
		o.Addrs, err = f.server(Redis8)
	case "pool2":
		o.PoolSize = 2
		o.Addrs, err = f.server(Redis8)
	case "cached":
		return f.cached()
	case "one-endpoint":
		lacks = append(lacks, OneKeyspace)
		o.Addrs, err = f.oneEndpoint()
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
		lacks = append(lacks, Channels)
		o.Username, o.Password = "app", "secret"
		o.Addrs, err = f.server(Redis8, "--user", "app", "on", ">secret", "~app:*", "resetchannels", "+@all", "-@admin", "-@dangerous")
	case "tls":
		o.Password = "secret"
		o.Addrs, o.TLSConfig, err = f.tls(o.Password)
	case "sentinel":
		var s *Sentinel
		if s, err = StartSentinel(); err == nil {
			f.onClose(s.Stop)
			o.Addrs = []string{s.Watcher.Addr}
			o.MasterName = MasterName
		}
	case "cluster", "cluster-autopipeliner", "cluster-wrapped":
		var c *Cluster
		if c, err = StartCluster(false); err == nil {
			f.onClose(c.Stop)
			o.Addrs = c.Addrs()
			lacks = append(lacks, OneKeyspace)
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
		switch name {
		case "cluster-autopipeliner":
			return autoPipeliner(rdb)
		case "cluster-wrapped":
			return &wrappedCluster{rdb.(*redis.ClusterClient)}
		case "hooked":
			rdb.AddHook(tenantHook{})
		}
		return rdb
	}}
	switch {
	case name == "hooked": // a client without the hook sees other keys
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

// wrappedCluster is an application's own type, which hides that of its client.
type wrappedCluster struct{ *redis.ClusterClient }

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
	f.onClose(s.Stop)
	return []string{s.Addr}, nil
}

// oneEndpoint starts a Cluster of one node. To a plain client it is like a managed service
// that has one address and yet refuses a command whose keys lie in several slots.
func (f *Fleet) oneEndpoint() ([]string, error) {
	s, err := Start(Redis8, "--cluster-enabled", "yes", "--cluster-port", FreePort())
	if err != nil {
		return nil, err
	}
	f.onClose(s.Stop)
	if err := s.Do("cluster", "addslotsrange", 0, 16383); err != nil {
		return nil, err
	}
	return []string{s.Addr}, s.awaitText("cluster_state:ok", "cluster", "info")
}

func (f *Fleet) miniredis() ([]string, error) {
	m, err := miniredis.Run()
	if err != nil {
		return nil, err
	}
	m.ClockTTL(true)
	f.onClose(m.Close)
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
	f.onClose(func() { _ = os.RemoveAll(dir) })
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
