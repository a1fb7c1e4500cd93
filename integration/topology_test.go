package integration

import (
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/rediskit/rediskit/integration/harness"
)

func ownSentinel(t *testing.T, args ...string) (*env, *harness.Sentinel) {
	s, err := harness.StartSentinel(args...)
	available(t, err)
	t.Cleanup(s.Stop)
	return onServer(t, redis.UniversalOptions{Addrs: []string{s.Watcher.Addr}, MasterName: harness.MasterName}), s
}

func ownCluster(t *testing.T, replicas bool, args ...string) (*env, *harness.Cluster) {
	c, err := harness.StartCluster(replicas, args...)
	available(t, err)
	t.Cleanup(c.Stop)
	return onServer(t, at(c.Addrs()...)), c
}
