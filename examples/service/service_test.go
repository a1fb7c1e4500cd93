package main

import (
	"bytes"
	"context"
	"iter"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rediskit/rediskit/client/clienttest"
	"github.com/rediskit/rediskit/geo"
)

type countingStore struct {
	memoryStore
	gets, scans int
}

func (c *countingStore) getMany(ctx context.Context, ids []string) (map[string]shop, error) {
	c.gets++
	return c.memoryStore.getMany(ctx, ids)
}

func (c *countingStore) all(ctx context.Context) iter.Seq2[shop, error] {
	c.scans++
	return c.memoryStore.all(ctx)
}

// A test needs no mock: every handle works on miniredis.
func TestService(t *testing.T) {
	c, redis := clienttest.New(t)
	shops := &countingStore{shops: []shop{{ID: "tea", Point: geo.Point{Lon: 104, Lat: 30}}}}
	s := newService(c, shops)
	get := func(path string) *httptest.ResponseRecorder {
		w := httptest.NewRecorder()
		s.routes().ServeHTTP(w, httptest.NewRequest(http.MethodGet, path, nil))
		return w
	}

	require.NoError(t, s.reindex(t.Context()))
	require.NoError(t, newService(c, shops).reindex(t.Context()))
	assert.Equal(t, 1, shops.scans, "the second replica skips the job")
	redis.FastForward(2 * time.Minute)
	require.NoError(t, s.reindex(t.Context()))
	assert.Equal(t, 2, shops.scans)

	assert.Equal(t, http.StatusNotFound, get("/shops/nonsense").Code)
	assert.Zero(t, shops.gets, "the filter has answered")
	redis.Del("ids")
	assert.Equal(t, http.StatusOK, get("/shops/tea").Code, "an evicted filter hides no shop")
	assert.Equal(t, http.StatusOK, get("/shops/tea").Code)
	assert.Equal(t, 1, shops.gets, "the cache has answered")
	s.routes().ServeHTTP(httptest.NewRecorder(), httptest.NewRequest(http.MethodPut, "/shops/tea/name?name=Jasmine", nil))
	assert.Contains(t, get("/shops/tea").Body.String(), `"Name":"Jasmine"`)

	assert.Contains(t, get("/nearby?lon=104.1&lat=30").Body.String(), `"Member":"tea"`)
	assert.Equal(t, http.StatusBadRequest, get("/nearby?lon=30&lat=104").Code)
	assert.Equal(t, "1\n", get("/visitors").Body.String())
}

func TestShutdownFlushesTheTraces(t *testing.T) {
	_, redis := clienttest.New(t)
	ctx, cancel := context.WithCancel(t.Context())
	var spans bytes.Buffer
	stopped := make(chan error)
	go func() { stopped <- run(ctx, "127.0.0.1:0", "redis://"+redis.Addr(), &spans) }()
	require.Eventually(t, func() bool { return redis.Exists("shops:{places}") }, 10*time.Second, time.Millisecond)
	cancel()
	require.NoError(t, <-stopped)
	assert.Contains(t, spans.String(), `"Name":"lock.TryLock"`)
	assert.NotContains(t, spans.String(), "shops:")
}
