package harness

import (
	"cmp"
	"context"
	"os"
	"sync"
	"time"

	"github.com/moby/moby/client"
	"github.com/redis/go-redis/v9"
	"github.com/testcontainers/testcontainers-go"
	rediscontainer "github.com/testcontainers/testcontainers-go/modules/redis"
)

// DockerAnswers reports whether testcontainers-go finds a Docker engine.
var DockerAnswers = sync.OnceValue(func() (answers bool) {
	defer func() { _ = recover() }() // it panics when it finds no socket
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	docker, err := testcontainers.NewDockerClientWithOpts(ctx)
	if err != nil {
		return false
	}
	defer docker.Close()
	_, err = docker.Ping(ctx, client.PingOptions{})
	return err == nil
})

// container runs the image that REDISKIT_IMAGE names. The default, the official one,
// must have RedisBloom; another image is asked whether it does.
func (f *Fleet) container() (addrs []string, lacks []Capability, err error) {
	ctx, image := context.Background(), os.Getenv("REDISKIT_IMAGE")
	c, err := rediscontainer.Run(ctx, cmp.Or(image, "redis:8"))
	f.onClose(func() { _ = testcontainers.TerminateContainer(c) })
	if err != nil {
		return nil, nil, err
	}
	addr, err := c.PortEndpoint(ctx, "6379/tcp", "")
	if err != nil {
		return nil, nil, err
	}
	rdb := redis.NewClient(&redis.Options{Addr: addr})
	defer rdb.Close()
	if image != "" && redis.HasErrorPrefix(rdb.BFExists(ctx, "probe", "x").Err(), "unknown command") {
		lacks = []Capability{NativeBloom}
	}
	return []string{addr}, lacks, nil
}
