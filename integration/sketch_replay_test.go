package integration

import (
	"bufio"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"net"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rediskit/rediskit/client"
	"github.com/rediskit/rediskit/integration/harness"
)

var recordSketches = flag.Bool("record-sketches", false, "record testdata/sketches-*.jsonl from REDISBLOOM_MODULE")

// readFrame returns the bytes of one request or reply.
func readFrame(r *bufio.Reader) (string, error) {
	frame, err := r.ReadString('\n')
	if err != nil {
		return "", err
	}
	n, _ := strconv.Atoi(strings.TrimSpace(frame[1:]))
	switch frame[0] {
	case '$':
		if n >= 0 {
			body := make([]byte, n+2)
			_, err = io.ReadFull(r, body)
			frame += string(body)
		}
	case '%':
		n *= 2
		fallthrough
	case '*':
		for i := 0; i < n && err == nil; i++ {
			var element string
			element, err = readFrame(r)
			frame += element
		}
	}
	return frame, err
}

// gist returns the words of a request. A script is left out, so that its comments may change.
func gist(request string) string {
	r := bufio.NewReader(strings.NewReader(request))
	must(r.ReadString('\n'))
	var words []string
	for frame, err := readFrame(r); err == nil; frame, err = readFrame(r) {
		_, word, _ := strings.Cut(strings.TrimSuffix(frame, "\r\n"), "\r\n")
		words = append(words, word)
	}
	if strings.HasPrefix(words[0], "eval") {
		words[1] = "…"
	}
	return strings.Join(words, " ")
}

// tourAgainst runs the tour on one connection, whose replies come from answer.
func tourAgainst(t *testing.T, protocol int, answer func(request string) string) {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	defer listener.Close()
	done := make(chan struct{})
	go func() {
		defer close(done)
		conn, err := listener.Accept()
		if err != nil {
			return
		}
		defer conn.Close()
		requests := bufio.NewReader(conn)
		for request, err := readFrame(requests); err == nil; request, err = readFrame(requests) {
			_, _ = io.WriteString(conn, answer(request))
		}
	}()
	e := onServer(t, redis.UniversalOptions{Addrs: []string{listener.Addr().String()}, Protocol: protocol, PoolSize: 1})
	for _, ttl := range []time.Duration{0, time.Hour} {
		e.c = client.New(e.rdb).WithPrefix(ttl.String() + ":")
		sketchTour(e, ttl)
	}
	e.ok(e.rdb.Close())
	<-done
}

// greeting answers what go-redis sends by itself on a new connection, or gives "".
func greeting(request string) string {
	switch word, _, _ := strings.Cut(gist(request), " "); word {
	case "hello":
		return "%1\r\n$5\r\nproto\r\n:3\r\n"
	case "client":
		return "-ERR unknown subcommand\r\n"
	}
	return ""
}

// recordTour returns a line for each command: a JSON array of its gist and the reply's bytes.
func recordTour(t *testing.T, protocol int) (lines []byte) {
	server := must(net.Dial("tcp", ownServer(t, harness.Redis8, must(harness.BloomModule())...).Addr))
	defer server.Close()
	replies := bufio.NewReader(server)
	tourAgainst(t, protocol, func(request string) string {
		must(io.WriteString(server, request))
		reply := must(readFrame(replies))
		if greeting(request) == "" {
			lines = fmt.Appendf(lines, "%s\n", must(json.Marshal([]string{gist(request), reply})))
		}
		return reply
	})
	return lines
}

func TestRecordedSketchReplies(t *testing.T) {
	for _, protocol := range []int{2, 3} {
		file := fmt.Sprintf("testdata/sketches-resp%d.jsonl", protocol)
		if *recordSketches {
			require.NoError(t, os.WriteFile(file, recordTour(t, protocol), 0o600))
		}
		recording := json.NewDecoder(strings.NewReader(string(must(os.ReadFile(file)))))
		tourAgainst(t, protocol, func(request string) string {
			if reply := greeting(request); reply != "" {
				return reply
			}
			var next [2]string
			if !assert.NoError(t, recording.Decode(&next)) || !assert.Equal(t, next[0], gist(request)) {
				return "-ERR the conversation has changed: record it again\r\n"
			}
			return next[1]
		})
		assert.False(t, recording.More())
	}
}
