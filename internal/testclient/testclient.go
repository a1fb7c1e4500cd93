// Package testclient gives tests and examples a client on a miniredis of their own.
package testclient

import (
	"github.com/alicebob/miniredis/v2"
	"github.com/redis/go-redis/v9"

	"github.com/rediskit/rediskit/client"
)

// New returns a client, and a function that stops it and its server.
func New() (*client.Client, func()) {
	server := miniredis.NewMiniRedis()
	if err := server.Start(); err != nil {
		panic(err)
	}
	rdb := redis.NewClient(&redis.Options{Addr: server.Addr()})
	return client.New(rdb), func() {
		_ = rdb.Close()
		server.Close()
	}
}
