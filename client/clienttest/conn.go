package clienttest

import (
	"bytes"
	"context"
	"io"
	"net"
	"regexp"
	"sync/atomic"
)

// LoseNextReply lets the server run the next command or pipeline, and then breaks the
// connection in place of the reply. A write that must not be repeated, such as an increment,
// gives client.ErrUnknownOutcome. A read, or a write that is safe to repeat, is sent again and
// succeeds.
//
// The next command may be that of any goroutine, such as a lease's renewal, and of any client
// of [Server.Addr].
func (s *Server) LoseNextReply() {
	s.nextLoss.Store(&loss{})
}

// LoseNextWriteReply is [Server.LoseNextReply] for code that reads before it writes: the reads
// are answered. A script counts as a write, and so does a pipeline that holds one.
func (s *Server) LoseNextWriteReply() {
	s.nextLoss.Store(&loss{spares: s.isRead})
}

// loss is a reply that a test has asked to lose.
type loss struct {
	spares func(command string) bool // nil if any command will do
}

var (
	// commandName finds the name of each command in a request.
	commandName = regexp.MustCompile(`(?:^|\n)\*\d+\r\n\$\d+\r\n(\w+)\r`)

	// housekeeping matches the commands that prepare a connection, keep it alive or frame a
	// transaction. No test means to lose their replies.
	housekeeping = regexp.MustCompile(`(?i)^(hello|auth|select|client|ping|script|p?(un)?subscribe|(un)?watch|multi|exec)$`)
)

// strikes reports whether the reply to request is the one to lose.
func (l *loss) strikes(request []byte) bool {
	for _, match := range commandName.FindAllSubmatch(request, -1) {
		name := string(match[1])
		spared := housekeeping.MatchString(name) || l.spares != nil && l.spares(name)
		if !spared {
			return true
		}
	}
	return false
}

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
	losing atomic.Pointer[loss]
}

func (c *conn) Write(request []byte) (int, error) {
	c.server.clock.tick()
	next := c.server.nextLoss.Load()
	if next != nil && next.strikes(request) && c.server.nextLoss.CompareAndSwap(next, nil) {
		c.losing.Store(next)
	}
	return c.TCPConn.Write(request)
}

func (c *conn) Read(reply []byte) (int, error) {
	n, err := c.TCPConn.Read(reply)
	if err != nil {
		return n, err
	}
	losing := c.losing.Swap(nil)
	if losing == nil {
		return n, nil
	}
	// A script that the server does not know has not run. It is about to be sent in full.
	if bytes.HasPrefix(reply[:n], []byte("-NOSCRIPT")) {
		c.server.nextLoss.Store(losing)
		return n, nil
	}
	// The server hangs up once it has run the rest of a pipeline. If either step fails, the
	// connection is broken all the same.
	_ = c.CloseWrite()
	_, _ = io.Copy(io.Discard, c.TCPConn)
	return 0, io.EOF
}
