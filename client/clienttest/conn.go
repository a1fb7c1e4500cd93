package clienttest

import (
	"bytes"
	"context"
	"io"
	"net"
	"regexp"
	"sync/atomic"
)

// LoseNextReply lets the server run the client's next command or pipeline, and then breaks the
// connection in place of the reply. A write that must not be repeated, such as an increment,
// gives client.ErrUnknownOutcome. A read, or a write that is safe to repeat, is sent again and
// succeeds.
//
// The next command may be that of any goroutine, such as a lease's renewal.
func (s *Server) LoseNextReply() { s.loseNext.Store(true) }

func (s *Server) dial(ctx context.Context, network, addr string) (net.Conn, error) {
	var dialer net.Dialer
	dialed, err := dialer.DialContext(ctx, network, addr)
	if err != nil {
		return nil, err
	}
	return &conn{TCPConn: dialed.(*net.TCPConn), server: s}, nil
}

// conn is a connection that can lose a reply.
type conn struct {
	*net.TCPConn
	server *Server
	losing atomic.Bool
}

// housekeeping matches the commands that prepare a connection or keep it alive. No test means
// to lose their replies.
var housekeeping = regexp.MustCompile(`(?i)^\*\d+\r\n\$\d+\r\n(hello|auth|client|ping|script|p?(un)?subscribe)\r\n`)

func (c *conn) Write(request []byte) (int, error) {
	c.server.clock.tick()
	if c.server.loseNext.Load() && !housekeeping.Match(request) && c.server.loseNext.Swap(false) {
		c.losing.Store(true)
	}
	return c.TCPConn.Write(request)
}

func (c *conn) Read(reply []byte) (int, error) {
	n, err := c.TCPConn.Read(reply)
	if err != nil || !c.losing.Swap(false) {
		return n, err
	}
	// A script that the server does not know has not run. It is about to be sent in full.
	if bytes.HasPrefix(reply[:n], []byte("-NOSCRIPT")) {
		c.server.LoseNextReply()
		return n, nil
	}
	// The server hangs up once it has run the rest of a pipeline. If either step fails, the
	// connection is broken all the same.
	_ = c.CloseWrite()
	_, _ = io.Copy(io.Discard, c.TCPConn)
	return 0, io.EOF
}
