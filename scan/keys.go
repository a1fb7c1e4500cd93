package scan

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/redis/go-redis/v9"

	"github.com/rediskit/rediskit/client"
	"github.com/rediskit/rediskit/internal/engine"
	"github.com/rediskit/rediskit/internal/reply"
)

// Keys iterates over the key names under c's prefix, with the prefix taken off,
// on all masters or Ring shards (SCAN). A node that is down is an error. If
// Cluster slots move meanwhile, it goes over the masters again; to see that, it
// needs the right to call CLUSTER NODES.
func Keys(ctx context.Context, c *client.Client, o Options) iter.Seq2[string, error] {
	prefix := c.Key("")
	o.Match = Escape(prefix) + cmp.Or(o.Match, "*")
	s := &scanner{client: (*engine.Client)(c), op: "scan.Keys", key: o.Match, command: "scan", width: 1, options: o, walk: walkKeys}
	return elements(ctx, s, func(e []string) (string, error) { return strings.TrimPrefix(e[0], prefix), nil })
}

func walkKeys(ctx context.Context, w *walk) error {
	conn := w.client.Conn()
	if conn.Topology == engine.Cluster || conn.Topology == engine.Ring {
		if err := w.checkHooks(ctx); err != nil {
			return err
		}
	}
	switch inner := conn.Inner.(type) {
	case *redis.Client:
		return w.visit(ctx, node{client: w.client})
	case *redis.ClusterClient: // after a failover, there are other masters
		return conn.Retry(ctx, engine.Transient, func() error { return w.cluster(ctx, inner) })
	case *redis.Ring:
		return w.ring(ctx)
	}
	return fmt.Errorf("%w: a %T hides its nodes; use the client that it wraps", engine.ErrUnsupported, conn.Redis)
}

// checkHooks refuses a client whose hooks edit keys. They do not see what is sent to one node,
// so the scan would yield keys that the application does not know by those names.
func (w *walk) checkHooks(ctx context.Context) error {
	probe := &engine.Request{Name: w.op, Command: "exists", Key: w.key, Effect: engine.Read}
	_, _ = w.client.Conn().Do(ctx, probe) // only its words matter
	if w.client.Conn().EditsKeys() {
		return fmt.Errorf("%w: a hook edits keys, and cannot see the SCAN of each node; use Client.WithPrefix in its place", engine.ErrUnsupported)
	}
	return nil
}

func (w *walk) ring(ctx context.Context) error {
	shards, err := w.client.Conn().Shards()
	if err != nil {
		return err
	}
	for _, shard := range shards {
		if err := w.visit(ctx, node{w.client.OnNode(shard), shard.String()}); err != nil {
			return err
		}
	}
	return nil
}

// cluster repeats its pass until no key can have slipped from a master that was
// still to come to one that was done. A migrating key moves once, so two passes
// under the same layout find it.
func (w *walk) cluster(ctx context.Context, cluster *redis.ClusterClient) error {
	const passes = 4
	masters, before, err := w.layout(ctx, cluster)
	for pass, steady := 0, 0; err == nil && pass < passes; pass++ {
		for _, master := range masters {
			if err := w.visit(ctx, node{w.client.OnNode(master), master.String() + before}); err != nil {
				return err
			}
		}
		var after string
		masters, after, err = w.layout(ctx, cluster)
		steady++
		if after != before {
			steady = 0
		} else if steady == 2 || !strings.Contains(after, "[") {
			return err
		}
		before = after
		clear(w.at)
	}
	return cmp.Or(err, errors.New("slots kept moving during the scan, so it may have missed keys"))
}

// layout returns the masters, and what each says about its own slots. Those on
// the move stand in square brackets.
func (w *walk) layout(ctx context.Context, cluster *redis.ClusterClient) (masters []*redis.Client, layout string, err error) {
	var (
		mu    sync.Mutex
		lines []string
	)
	err = cluster.ForEachMaster(ctx, func(ctx context.Context, master *redis.Client) error {
		nodes, err := w.clusterNodes(ctx, master)
		mu.Lock()
		defer mu.Unlock()
		masters = append(masters, master)
		for line := range strings.Lines(nodes) {
			if f := strings.Fields(line); len(f) >= 8 && strings.Contains(f[2], "myself") {
				lines = append(lines, f[0]+strings.Join(f[8:], " "))
			}
		}
		return err
	})
	slices.Sort(lines)
	layout = strings.Join(lines, "\n")
	// Before Redis 7.0, go-redis cannot see a new master until it owns a slot.
	for _, move := range leaving.FindAllStringSubmatch(layout, -1) {
		if !slices.ContainsFunc(lines, func(line string) bool { return strings.HasPrefix(line, move[1]) }) {
			err = cmp.Or(err, fmt.Errorf("keys are moving to node %s, which go-redis does not know yet", move[1]))
		}
	}
	return masters, layout, err
}

// leaving finds the nodes to which slots are migrating.
var leaving = regexp.MustCompile(`->-(\w+)]`)

// clusterNodes returns the reply to CLUSTER NODES, or nothing where go-redis only treats the
// servers as a cluster, as it can with Sentinel.
func (w *walk) clusterNodes(ctx context.Context, master *redis.Client) (string, error) {
	r := &engine.Request{Name: w.op, Key: w.key, Command: "cluster", Args: []any{"nodes"}, Effect: engine.Read}
	r.KeysInArgs = true
	nodes, err := engine.NewOp(w.client.OnNode(master), r, reply.String).Send(ctx)
	switch {
	case engine.Says(err, "cluster support disabled"):
		return "", nil
	case redis.IsPermissionError(err):
		return "", fmt.Errorf("without CLUSTER NODES the scan would miss keys that move; allow +cluster|nodes: %w", err)
	}
	return nodes, err
}
