package scan

import (
	"cmp"
	"context"
	"crypto/sha1"
	_ "embed"
	"encoding/hex"
	"errors"

	"github.com/redis/go-redis/v9"

	"github.com/rediskit/rediskit/internal/engine"
	"github.com/rediskit/rediskit/internal/reply"
)

const (
	defaultCount = 1000
	// maxChanges is how often in a row another server may answer before the scan gives up.
	maxChanges = 16
)

// walk is the fetching side of one run of a scan.
type walk struct {
	*scanner
	emit    func(page) error
	at      positions
	started bool
	nonce   string // names a server that has no name, so that a later scan starts over there
}

// node is where pages come from. A position holds only for the same server process and the
// same layout of its slots.
type node struct {
	client *engine.Client
	layout string
}

// fetched is a page, and the server that gave it.
type fetched struct {
	strings []string
	next    uint64
	server  string
	certain bool // no other server can have answered
}

// visit fetches all pages of a node. It borrows a connection for each, so another server may
// answer at any time, to which the cursor means nothing. Each page therefore comes with the
// name of its server, and the scan goes on from the position that it has on that one.
func (w *walk) visit(ctx context.Context, n node) (err error) {
	var server string
	if len(w.at) > 0 {
		name, err := w.identifyOp(n).Send(ctx)
		if server, err = w.serverNamed(n, name, err); err != nil {
			return err
		}
	}
	for changes := 0; !w.at[server].done; {
		cursor := w.at[server].cursor
		f, err := engine.Intercepted(ctx, n.client, w.op, w.key, func(ctx context.Context) (fetched, error) { return w.fetch(ctx, n, cursor) })
		if err != nil {
			return err
		}
		changed := cursor != 0 && f.server != server
		server = f.server
		switch {
		case changed && w.client.Conn().Topology == engine.Ring:
			return errors.New("the Ring's shard has changed during the scan")
		case changes == maxChanges:
			return errors.New("the server keeps changing during the scan")
		case changed || !f.certain:
			changes++
			continue
		}
		changes = 0
		if err := w.accept(f); err != nil {
			return err
		}
	}
	return nil
}

func (w *walk) accept(f fetched) error {
	w.at[f.server] = position{cursor: f.next, done: f.next == 0}
	p := page{strings: f.strings, whole: !w.started && f.next == 0 && w.ofKey}
	w.started = true
	if w.options.Progress != nil {
		p.cursor = w.at.cursor()
	}
	return w.emit(p)
}

// fetch asks for a page and the server's name in one round trip. The name is a script's, which
// also keeps go-redis from asking a replica.
func (w *walk) fetch(ctx context.Context, n node, cursor uint64) (f fetched, err error) {
	conn := n.client.Conn()
	var (
		page          engine.Pending[*redis.ScanCmd]
		before, after engine.Pending[string]
	)
	if err := cmp.Or(page.Init(conn, w.pageOp(n, cursor)), after.Init(conn, w.identifyOp(n))); err != nil {
		return f, err
	}
	calls := []*engine.Call{&page.Call, &after.Call}
	// A redirect can come between two commands, and the first page has no earlier name.
	askTwice := cursor == 0 && conn.Topology != engine.Single && conn.Topology != engine.Ring
	if askTwice {
		_ = before.Init(conn, w.identifyOp(n))
		calls = append([]*engine.Call{&before.Call}, calls...)
	}
	runner := engine.Runner{Conn: conn}
	runner.Run(ctx, calls)

	scanned, err := page.Result(ctx)
	if err == nil && w.ofKey {
		err = conn.CheckHome(w.key)
	}
	if err != nil {
		return f, err
	}
	f.strings, f.next = scanned.Val()
	name, err := after.Result(ctx)
	f.server, err = w.serverNamed(n, name, err)
	f.certain = runner.RoundTrips == 1 && (!askTwice || before.Reply == after.Reply)
	return f, err
}

func (w *walk) pageOp(n node, cursor uint64) engine.Op[*redis.ScanCmd] {
	r := &engine.Request{Name: w.op, Command: w.command, Key: w.key, Effect: engine.Read}
	r.KeysInArgs = !w.ofKey
	r.Args = []any{cursor, "count", cmp.Or(w.options.Count, defaultCount)}
	if w.options.Match != "" {
		r.Args = append(r.Args, "match", w.options.Match)
	}
	if w.options.Type != "" {
		r.Args = append(r.Args, "type", w.options.Type)
	}
	r.Reader = func(ctx context.Context, words []any) redis.Cmder { return redis.NewScanCmd(ctx, nil, words...) }
	return engine.NewOp(n.client, r, func(r any) (*redis.ScanCmd, error) {
		if cmd, ok := r.(*redis.ScanCmd); ok {
			return cmd, nil
		}
		return nil, errors.New("the server gave no page")
	})
}

//go:embed identify.lua
var identifyLua string

var identifyScript = engine.NewScript(identifyLua)

func (w *walk) identifyOp(n node) engine.Op[string] {
	var keys []string
	if w.ofKey {
		keys = []string{w.key}
	}
	return engine.NewOp(n.client, identifyScript.Request(w.op, engine.Read, keys), reply.String)
}

// serverNamed turns the outcome of identifyOp into a key of positions. A user who may not run
// scripts can scan all the same, as with go-redis's iterator, but cannot resume.
func (w *walk) serverNamed(n node, name string, err error) (string, error) {
	_, refused := errors.AsType[redis.Error](err)
	resumable := w.options.Progress != nil || w.options.From != ""
	if err != nil && (!refused || resumable || engine.Transient(err)) {
		return "", err
	}
	if name == "" && resumable {
		name = w.nonce
	}
	sum := sha1.Sum([]byte(name + n.layout))
	return hex.EncodeToString(sum[:8]), nil
}
