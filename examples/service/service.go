package main

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"strconv"
	"time"

	"github.com/rediskit/rediskit/bloom"
	"github.com/rediskit/rediskit/bound"
	"github.com/rediskit/rediskit/cache"
	"github.com/rediskit/rediskit/client"
	"github.com/rediskit/rediskit/geo"
	"github.com/rediskit/rediskit/lock"
	"github.com/rediskit/rediskit/pipeline"
)

type service struct {
	store  store
	redis  *client.Client // concurrent requests share its round trips
	ids    *bloom.Filter[string]
	shops  *cache.Cache[string, shop]
	places *geo.Ops[string]
	locks  *lock.Locker
}

func newService(c *client.Client, shops store) *service {
	c = pipeline.Auto(c)
	ids := bloom.New[string](c, "ids", bloom.Config{Capacity: 100_000, ErrorRate: 0.001})
	cached := cache.New(bound.NewValues[string, shop](c, "shop:"), shops.getMany, cache.Options{TTL: 30 * time.Minute})
	return &service{
		store:  shops,
		redis:  c,
		ids:    ids,
		shops:  cached.WithFilter(ids),
		places: geo.New[string](c, "{places}"),
		locks:  lock.New(c, lock.Options{MinHold: time.Minute}),
	}
}

func (s *service) routes() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("GET /shops/{id}", s.counted(s.shop))
	mux.Handle("PUT /shops/{id}/name", s.counted(s.rename))
	mux.Handle("GET /nearby", s.counted(s.nearby))
	mux.Handle("GET /visitors", s.counted(func(r *http.Request) (any, error) { return s.visitors().Count(r.Context()) }))
	return mux
}

func (s *service) visitors() *bound.HLL[string] {
	return bound.NewHLL[string](s.redis, "visitors:"+time.Now().UTC().Format(time.DateOnly)).WithTTLIfNone(48 * time.Hour)
}

// counted counts the visitor, and turns a result or an error into a response.
func (s *service) counted(handle func(*http.Request) (any, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		visitor, _, _ := net.SplitHostPort(r.RemoteAddr)
		if err := s.visitors().Add(r.Context(), visitor); err != nil {
			slog.WarnContext(r.Context(), "visitor not counted", "err", err)
		}
		switch result, err := handle(r); {
		case err == nil:
			w.Header().Set("Content-Type", "application/json")
			_ = json.NewEncoder(w).Encode(result) // it fails only if the visitor has left
		case errors.Is(err, client.ErrNotFound):
			http.NotFound(w, r)
		case errors.Is(err, client.ErrInvalid):
			http.Error(w, "a parameter is missing or out of range", http.StatusBadRequest)
		default:
			slog.ErrorContext(r.Context(), "request failed", "path", r.URL.Path, "err", err)
			http.Error(w, "try again later", http.StatusServiceUnavailable)
		}
	}
}

func (s *service) shop(r *http.Request) (any, error) {
	return s.shops.Get(r.Context(), r.PathValue("id"))
}

func (s *service) rename(r *http.Request) (any, error) {
	if r.FormValue("name") == "" {
		return nil, client.ErrInvalid
	}
	found, err := s.store.rename(r.Context(), r.PathValue("id"), r.FormValue("name"))
	if err != nil {
		return nil, err
	}
	if !found {
		return nil, client.ErrNotFound
	}
	// The change is made, so the cache must hear of it even if the visitor has left.
	if err := s.shops.Invalidate(context.WithoutCancel(r.Context()), r.PathValue("id")); err != nil {
		return nil, err
	}
	return s.shop(r)
}

func (s *service) nearby(r *http.Request) (any, error) {
	lon, errLon := strconv.ParseFloat(r.FormValue("lon"), 64)
	lat, errLat := strconv.ParseFloat(r.FormValue("lat"), 64)
	if errLon != nil || errLat != nil {
		return nil, client.ErrInvalid
	}
	return s.places.Nearest(r.Context(), geo.Point{Lon: lon, Lat: lat}, 10)
}

// reindex loads the filter and the geo index from the store. Every replica calls it,
// and one of them does it.
func (s *service) reindex(ctx context.Context) error {
	err := s.locks.TryDo(ctx, "reindex", func(ctx context.Context) error {
		var places []geo.Place[string]
		err := s.ids.Build(ctx, func(yield func(string, error) bool) {
			for shop, err := range s.store.all(ctx) {
				if places = append(places, geo.Place[string]{Member: shop.ID, Point: shop.Point}); !yield(shop.ID, err) {
					return
				}
			}
		})
		if err != nil {
			return err
		}
		// The old index serves until the new one, without the shops that have closed, is whole.
		next := geo.New[string](s.redis, "{places}:next")
		if _, err := next.Delete(ctx); err != nil {
			return err
		}
		if len(places) == 0 {
			_, err := s.places.Delete(ctx)
			return err
		}
		if err := next.AddMany(ctx, places); err != nil {
			return err
		}
		return next.Rename(ctx, "{places}")
	})
	if errors.Is(err, lock.ErrNotAcquired) {
		return nil
	}
	return err
}

func (s *service) reindexEvery(ctx context.Context, interval time.Duration) {
	for ticks := time.Tick(interval); ; {
		if err := s.reindex(ctx); err != nil {
			slog.ErrorContext(ctx, "reindex failed", "err", err)
		}
		// A reindex that died, here or on another replica, is not left until the next tick.
		var retry <-chan time.Time
		if info, err := s.ids.Info(ctx); err != nil || info.Loading {
			retry = time.After(time.Minute)
		}
		select {
		case <-retry:
		case <-ticks:
		case <-ctx.Done():
			return
		}
	}
}
