// Command tour does thirteen everyday jobs with rediskit, one in each file, and prints
// what it computed. It runs on an embedded miniredis unless it is given a server.
package main

import (
	"context"
	"crypto/rand"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"net/url"
	"os"
	"os/signal"
	"regexp"
	"strings"
	"time"

	"github.com/alicebob/miniredis/v2"

	"github.com/rediskit/rediskit/bloom"
	"github.com/rediskit/rediskit/bound"
	"github.com/rediskit/rediskit/client"
	"github.com/rediskit/rediskit/scan"
)

type job struct {
	name string
	run  func(context.Context, *client.Client) (string, error)
}

func jobs(rankingFields int) []job {
	return []job{
		{"Unique visitors", uniqueVisitors},
		{"Online flags", onlineFlags},
		{"Article likes", articleLikes},
		{"Daily sign-in", dailySignIn},
		{"City distance", cityDistance},
		{"Nearby cities", nearbyCities},
		{"Bulk write", bulkWrite},
		{"Exclusive job", exclusiveJob},
		{"Nightly job", nightlyJob},
		{"Cache guard", cacheGuard},
		{"Repeat votes", repeatVotes},
		{"Seen this week", seenThisWeek},
		{"Traffic ranking", func(ctx context.Context, c *client.Client) (string, error) {
			return trafficRanking(ctx, c, rankingFields)
		}},
	}
}

func main() {
	server := flag.String("redis", "", "the `URL` of a server, such as redis://localhost:6380 (default $REDIS_URL)")
	only := flag.String("only", "", "run the jobs whose name matches this `regexp`")
	flag.Parse()
	if *server == "" {
		*server = os.Getenv("REDIS_URL")
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := tour(ctx, os.Stdout, *server, *only)
	if stop(); err != nil {
		log.Fatal(err)
	}
}

func tour(ctx context.Context, out io.Writer, rawURL, only string) (err error) {
	wanted, err := regexp.Compile(only)
	if err != nil {
		return err
	}
	server, rankingFields := "", 1_000_000
	if rawURL == "" {
		embedded, err := miniredis.Run()
		if err != nil {
			return err
		}
		defer embedded.Close()
		defer runClock(embedded)()
		rawURL, server, rankingFields = "redis://"+embedded.Addr(), "embedded miniredis", 20_000
	}
	c, err := client.Open(ctx, rawURL)
	if err != nil {
		return err
	}
	defer c.Close()
	if u, err := url.Parse(strings.TrimSpace(rawURL)); server == "" && err == nil {
		server = u.Host + u.Path
	}

	c = c.WithPrefix("rediskit-tour:" + rand.Text()[:8] + ":")
	defer func() { err = errors.Join(err, cleanUp(context.WithoutCancel(ctx), c)) }()
	backend, err := bloomBackend(ctx, c)
	if err != nil {
		return err
	}
	fmt.Fprintf(out, "Server: %s\nBloom back end: %s\n\n", server, backend)

	for _, job := range jobs(rankingFields) {
		if !wanted.MatchString(job.name) {
			continue
		}
		result, err := job.run(ctx, c)
		if err != nil {
			return fmt.Errorf("%s: %w", job.name, err)
		}
		fmt.Fprintf(out, "%-16s %s\n", job.name+":", result)
	}
	return nil
}

// runClock makes keys expire. miniredis's own ClockTTL would go over all keys at every
// command.
func runClock(m *miniredis.Miniredis) (stop func()) {
	const step = 50 * time.Millisecond
	ticker, done := time.NewTicker(step), make(chan struct{})
	go func() {
		for {
			select {
			case <-ticker.C:
				m.FastForward(step)
			case <-done:
				return
			}
		}
	}()
	return func() { close(done) }
}

func bloomBackend(ctx context.Context, c *client.Client) (bloom.Backend, error) {
	probe := bloom.New[string](c, "probe", bloom.Config{Capacity: 10, ErrorRate: 0.1})
	if _, err := probe.Create(ctx); err != nil {
		return "", err
	}
	info, err := probe.Info(ctx)
	return info.Backend, err
}

// cleanUp removes the keys under c's prefix, and no others.
func cleanUp(ctx context.Context, c *client.Client) error {
	names, err := scan.Collect(scan.Keys(ctx, c, scan.Options{}))
	if err != nil {
		return err
	}
	return bound.Delete(ctx, c, names...)
}
