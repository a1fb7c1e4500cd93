package clienttest

import (
	"context"
	"io"
	"net"
	"strconv"
	"sync"
)

// Addr returns the server's host:port, for code that makes a client of its own. Such a client
// loses replies too, unless it is a Cluster client, which finds another way to miniredis.
func (s *Server) Addr() string { return s.relay.listener.Addr().String() }

// Port returns the port of [Server.Addr].
func (s *Server) Port() string { return strconv.Itoa(s.relay.listener.Addr().(*net.TCPAddr).Port) }

// relay stands between miniredis and the clients whose dialer is not ours to set.
type relay struct {
	listener net.Listener
	dial     func(context.Context) (net.Conn, error)
	cancel   context.CancelFunc
	running  sync.WaitGroup
}

func startRelay(host string, dial func(context.Context) (net.Conn, error)) (*relay, error) {
	listener, err := new(net.ListenConfig).Listen(context.Background(), "tcp", net.JoinHostPort(host, "0"))
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(context.Background())
	r := &relay{listener: listener, dial: dial, cancel: cancel}
	r.running.Go(func() { r.accept(ctx) })
	return r, nil
}

func (r *relay) accept(ctx context.Context) {
	for {
		caller, err := r.listener.Accept()
		if err != nil {
			return
		}
		r.running.Go(func() { r.serve(ctx, caller) })
	}
}

// serve passes bytes both ways until the server hangs up or the relay stops.
func (r *relay) serve(ctx context.Context, caller net.Conn) {
	defer caller.Close()
	server, err := r.dial(ctx)
	if err != nil {
		return
	}
	defer server.Close()
	ignoreStop := context.AfterFunc(ctx, func() { _ = caller.Close() })
	defer ignoreStop()

	r.running.Go(func() {
		pass(server, caller)
		_ = server.Close()
	})
	pass(caller, server)
}

// pass copies until either side fails. It hides the shortcuts of a TCP connection from io.Copy,
// which would go round the Read and Write of a conn.
func pass(to io.Writer, from io.Reader) {
	_, _ = io.Copy(struct{ io.Writer }{to}, struct{ io.Reader }{from})
}

func (r *relay) stop() {
	_ = r.listener.Close()
	r.cancel()
	r.running.Wait()
}
