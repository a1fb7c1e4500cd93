package harness

import (
	"bytes"
	"context"
	"crypto/tls"
	"net"
	"sync"
	"sync/atomic"
	"time"
)

// Fault is what a [Proxy] does to one request.
type Fault int

// The faults.
const (
	CutBefore Fault = iota + 1 // close the connection, and drop the request
	CutDuring                  // pass on half of the request, and close
	CutAfter                   // let the server run it, and close before the reply
	Stall                      // hold the request until Release
	Late                       // close the client's side, and deliver the request on Release
)

// Proxy is a TCP proxy on loopback that injects faults. It stands before any number
// of servers, with a listener for each. The zero value is ready to use.
type Proxy struct {
	mu        sync.Mutex
	listeners map[string]net.Listener // by server address
	links     map[*link]bool
	traps     []*Trap
	closed    bool

	latency atomic.Int64
	swallow atomic.Bool
}

// Trap is a fault that waits for its request.
type Trap struct {
	Sprung chan struct{} // closed when the request has come
	Done   chan struct{} // closed when the server has answered it, unless it was cut short

	fault    Fault
	match    []byte
	released chan struct{}
	once     sync.Once
}

// Release lets a stalled or late request go on.
func (t *Trap) Release() { t.once.Do(func() { close(t.released) }) }

// Arm applies fault, once, to the next request that contains match.
func (p *Proxy) Arm(fault Fault, match string) *Trap {
	t := &Trap{Sprung: make(chan struct{}), Done: make(chan struct{}), fault: fault, match: []byte(match), released: make(chan struct{})}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.traps = append(p.traps, t)
	return t
}

// SetLatency delays every request by d, without limiting throughput.
func (p *Proxy) SetLatency(d time.Duration) { p.latency.Store(int64(d)) }

// Swallow makes all traffic vanish, with the connections left open. Turning it off
// cuts them, since their streams have holes.
func (p *Proxy) Swallow(on bool) {
	if !on {
		p.CutAll()
	}
	p.swallow.Store(on)
}

// CutAll closes every connection.
func (p *Proxy) CutAll() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for l := range p.links {
		l.close()
	}
}

// Close stops the proxy.
func (p *Proxy) Close() {
	p.mu.Lock()
	p.closed = true
	for _, l := range p.listeners {
		_ = l.Close()
	}
	p.mu.Unlock()
	p.CutAll()
}

// Addr returns the address at which the proxy stands before server.
func (p *Proxy) Addr(server string) (string, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed {
		return "", net.ErrClosed
	}
	if p.listeners == nil {
		p.listeners, p.links = map[string]net.Listener{}, map[*link]bool{}
	}
	if p.listeners[server] == nil {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return "", err
		}
		p.listeners[server] = listener
		go func() {
			for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
				go p.serve(conn, server)
			}
		}()
	}
	return p.listeners[server].Addr().String(), nil
}

// Dial connects to server through the proxy; it is a Dialer for go-redis.
func (p *Proxy) Dial(ctx context.Context, network, server string) (net.Conn, error) {
	addr, err := p.Addr(server)
	if err != nil {
		return nil, err
	}
	return new(net.Dialer).DialContext(ctx, network, addr)
}

// dialer returns nil, which is go-redis's own, for a nil proxy. Through TLS, only
// a trap with an empty match can spring.
func (p *Proxy) dialer(config *tls.Config) func(context.Context, string, string) (net.Conn, error) {
	if p == nil {
		return nil
	}
	return func(ctx context.Context, network, server string) (net.Conn, error) {
		conn, err := p.Dial(ctx, network, server)
		if err == nil && config != nil {
			conn = tls.Client(conn, config)
		}
		return conn, err
	}
}

// link is one client's connection and its twin to the server.
type link struct {
	client, server net.Conn
	trap           atomic.Pointer[Trap] // the one whose reply is awaited
}

func (l *link) close() { _, _ = l.client.Close(), l.server.Close() }

func (p *Proxy) serve(client net.Conn, addr string) {
	server, err := net.Dial("tcp", addr)
	if err != nil {
		_ = client.Close()
		return
	}
	l := &link{client: client, server: server}
	p.mu.Lock()
	p.links[l] = true
	p.mu.Unlock()

	go p.requests(l)
	p.replies(l)
	l.close()
	p.mu.Lock()
	delete(p.links, l)
	p.mu.Unlock()
}

type chunk struct {
	data []byte
	due  time.Time
}

func (p *Proxy) requests(l *link) {
	chunks := make(chan chunk, 256)
	go func() {
		defer close(chunks)
		for buffer := make([]byte, 256<<10); ; {
			n, err := l.client.Read(buffer)
			if err != nil {
				return
			}
			chunks <- chunk{bytes.Clone(buffer[:n]), time.Now().Add(time.Duration(p.latency.Load()))}
		}
	}()
	for c := range chunks {
		time.Sleep(time.Until(c.due))
		if p.swallow.Load() {
			continue
		}
		if t := p.spring(c.data); t != nil {
			c.data = t.apply(l, c.data)
		}
		_, _ = l.server.Write(c.data) // replies notices a failure
	}
	if l.trap.Load() == nil {
		l.close()
	}
}

func (p *Proxy) spring(request []byte) *Trap {
	p.mu.Lock()
	defer p.mu.Unlock()
	for i, t := range p.traps {
		if bytes.Contains(request, t.match) {
			p.traps = append(p.traps[:i], p.traps[i+1:]...)
			close(t.Sprung)
			return t
		}
	}
	return nil
}

// apply returns what is left to send of the request.
func (t *Trap) apply(l *link, request []byte) []byte {
	switch t.fault {
	case CutDuring:
		_, _ = l.server.Write(request[:len(request)/2])
		fallthrough
	case CutBefore:
		l.close()
		return nil
	case Late:
		_ = l.client.Close()
		fallthrough
	case Stall:
		<-t.released
	}
	l.trap.Store(t)
	return request
}

func (p *Proxy) replies(l *link) {
	for buffer := make([]byte, 256<<10); ; {
		n, err := l.server.Read(buffer)
		if t := l.trap.Swap(nil); t != nil {
			close(t.Done)
			if t.fault != Stall {
				return
			}
		}
		if err == nil && !p.swallow.Load() {
			_, err = l.client.Write(buffer[:n])
		}
		if err != nil {
			return
		}
	}
}
