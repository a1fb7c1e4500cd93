package harness

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"
)

// Server is a process that the harness has started.
type Server struct {
	Addr  string
	Dir   string        // its own data folder
	Admin *redis.Client // a direct connection with all rights

	path    string
	args    []string
	process *exec.Cmd
}

// Start runs p with extra arguments, and waits until it answers.
func Start(p Program, extra ...string) (*Server, error) { return start(p, "", extra) }

func start(p Program, config string, extra []string) (*Server, error) {
	path, err := p.Path()
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "rediskit-")
	if err != nil {
		return nil, err
	}
	port := FreePort()
	s := &Server{Addr: "127.0.0.1:" + port, Dir: dir, path: path}
	if config != "" {
		s.args = []string{filepath.Join(dir, "server.conf")}
		if err := os.WriteFile(s.args[0], []byte(config), 0o600); err != nil {
			return nil, err
		}
	}
	s.args = append(s.args, "--bind", "127.0.0.1", "--port", port, "--dir", dir)
	if p != Kvrocks && config == "" {
		s.args = append(s.args, "--save", "", "--repl-diskless-sync-delay", "0")
	}
	s.args = append(s.args, extra...)
	s.Admin = redis.NewClient(&redis.Options{Addr: s.Addr, DialerRetries: 1, PoolSize: 1000})
	if err := s.Restart(); err != nil {
		s.Stop()
		return nil, err
	}
	return s, nil
}

// Restart kills the process if it runs, and starts it on the same port and data.
func (s *Server) Restart() error {
	s.Kill()
	log, err := os.Create(filepath.Join(s.Dir, "output"))
	if err != nil {
		return err
	}
	defer log.Close()
	s.process = exec.Command(s.path, s.args...)
	s.process.Stdout, s.process.Stderr = log, log
	dieWithParent(s.process)
	if err := s.process.Start(); err != nil {
		s.process = nil
		return err
	}
	if err := Await(func() error {
		if err := s.Admin.Ping(context.Background()).Err(); !redis.IsAuthError(err) {
			return err
		}
		return nil
	}); err != nil {
		output, _ := os.ReadFile(log.Name())
		return fmt.Errorf("%s did not start: %w\n%s", s.path, err, output)
	}
	return nil
}

// Kill ends the process as a crash would.
func (s *Server) Kill() {
	if s.process != nil {
		_ = s.process.Process.Kill()
		_ = s.process.Wait()
		s.process = nil
	}
}

// Stop ends the process and removes its data.
func (s *Server) Stop() {
	s.Kill()
	_ = s.Admin.Close()
	_ = os.RemoveAll(s.Dir)
}

// Port returns the port of Addr.
func (s *Server) Port() string {
	_, port, _ := net.SplitHostPort(s.Addr)
	return port
}

// Do runs a command as the administrator.
func (s *Server) Do(args ...any) error { return s.Admin.Do(context.Background(), args...).Err() }

var nextPort atomic.Int32

// FreePort returns a loopback port that nothing listens on. It lies below the range
// from which clients get theirs, so that it is still free after a restart.
func FreePort() string {
	for {
		port := strconv.Itoa(12000 + (os.Getpid()*211+int(nextPort.Add(1)))%20000)
		if l, err := net.Listen("tcp", "127.0.0.1:"+port); err == nil {
			_ = l.Close()
			return port
		}
	}
}

// Await polls check until it succeeds, for at most 30 s.
func Await(check func() error) error {
	for deadline := time.Now().Add(30 * time.Second); ; time.Sleep(10 * time.Millisecond) {
		if err := check(); err == nil || time.Now().After(deadline) {
			return err
		}
	}
}

// awaitText waits until the reply to a command contains text.
func (s *Server) awaitText(text string, command ...any) error {
	return Await(func() error {
		reply, err := s.Admin.Do(context.Background(), command...).Result()
		if err == nil && !strings.Contains(fmt.Sprint(reply), text) {
			err = errors.New(fmt.Sprint(command, " does not say ", text, ": ", reply))
		}
		return err
	})
}

// AwaitReplica waits until s has a replica that acknowledges writes.
func (s *Server) AwaitReplica() error { return s.awaitText("state=online", "info", "replication") }
