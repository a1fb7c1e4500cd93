// Command service is a small shop directory over HTTP, as a team would write it with
// rediskit. Run it with REDIS_URL set, and with -trace to print spans:
//
//	GET /shops/{id}             from a cache, whose Bloom filter keeps unknown ids from the store
//	PUT /shops/{id}/name?name=… changes the store, and invalidates the cache
//	GET /nearby?lon=…&lat=…     the nearest shops
//	GET /visitors               today's unique visitors, counted through Auto
package main

import (
	"context"
	"errors"
	"flag"
	"io"
	"log/slog"
	"net/http"
	"os"
	"os/signal"
	"sync"
	"syscall"
	"time"

	"github.com/redis/go-redis/extra/redisotel/v9"
	"go.opentelemetry.io/otel/exporters/stdout/stdouttrace"
	"go.opentelemetry.io/otel/sdk/trace"

	"github.com/rediskit/rediskit/client"
	"github.com/rediskit/rediskit/client/clientotel"
	"github.com/rediskit/rediskit/geo"
)

func main() {
	addr := flag.String("listen", "127.0.0.1:8080", "the `address` to serve on")
	tracing := flag.Bool("trace", false, "print a span for each call to Redis")
	flag.Parse()
	spans := io.Discard
	if *tracing {
		spans = os.Stdout
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, *addr, os.Getenv("REDIS_URL"), spans)
	if stop(); err != nil {
		slog.Error("stopped", "err", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, addr, redisURL string, spans io.Writer) error {
	c, err := client.Open(ctx, redisURL)
	if err != nil {
		return err
	}
	defer c.Close()

	exporter, err := stdouttrace.New(stdouttrace.WithWriter(spans))
	if err != nil {
		return err
	}
	traces := trace.NewTracerProvider(trace.WithBatcher(exporter))
	c = clientotel.Instrument(c.WithObserver(logEvent), clientotel.Options{TracerProvider: traces})
	// The pool's figures are go-redis's to report. All metrics go to the global MeterProvider.
	if err := redisotel.InstrumentMetrics(c.Redis()); err != nil {
		return err
	}

	s := newService(c.WithPrefix("shops:"), &memoryStore{shops: []shop{
		{ID: "tea", Name: "Heming Teahouse", Point: geo.Point{Lon: 104.0555, Lat: 30.6595}},
		{ID: "books", Name: "River Books", Point: geo.Point{Lon: 104.0832, Lat: 30.6532}},
	}})
	server := &http.Server{Addr: addr, Handler: s.routes(), ReadHeaderTimeout: 5 * time.Second}

	ctx, cancel := context.WithCancel(ctx)
	var (
		background sync.WaitGroup
		serveErr   error
	)
	background.Go(func() { s.reindexEvery(ctx, time.Hour) })
	background.Go(func() {
		defer cancel()
		slog.Info("listening", "addr", addr)
		if err := server.ListenAndServe(); !errors.Is(err, http.ErrServerClosed) {
			serveErr = err
		}
	})

	// Requests and the job end first, so that the lock is released while Redis is open.
	<-ctx.Done()
	grace, stop := context.WithTimeout(context.WithoutCancel(ctx), 10*time.Second)
	defer stop()
	err = server.Shutdown(grace)
	background.Wait()
	return errors.Join(serveErr, err, traces.Shutdown(grace))
}

func logEvent(ctx context.Context, e client.Event) {
	slog.WarnContext(ctx, "redis", "event", e.Kind, "key", e.Key, "duration", e.Duration, "err", e.Err)
}
