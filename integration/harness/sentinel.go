package harness

import (
	"context"
	"fmt"
	"strings"
)

// MasterName is the name under which a [Sentinel] knows its master.
const MasterName = "main"

// Sentinel is a master, its replica, and one sentinel that watches them.
type Sentinel struct {
	Watcher *Server
	Servers []*Server // the master as it started, then the replica
}

// StartSentinel starts all three, and waits until a failover could work.
func StartSentinel(extra ...string) (_ *Sentinel, err error) {
	s := new(Sentinel)
	defer func() {
		if err != nil {
			s.Stop()
		}
	}()
	for range 2 {
		server, err := Start(Redis8, extra...)
		if err != nil {
			return nil, err
		}
		s.Servers = append(s.Servers, server)
		extra = append(extra, "--replicaof", "127.0.0.1", server.Port())
	}
	if err := s.Servers[0].AwaitReplica(); err != nil {
		return nil, err
	}
	config := fmt.Sprintf("sentinel monitor %[1]s 127.0.0.1 %[2]s 1\nsentinel down-after-milliseconds %[1]s 500\nsentinel failover-timeout %[1]s 3000\n",
		MasterName, s.Servers[0].Port())
	if s.Watcher, err = start(Redis8, config, []string{"--sentinel"}); err != nil {
		return nil, err
	}
	return s, s.Watcher.awaitText("master-link-status:ok", "sentinel", "replicas", MasterName)
}

// AwaitMaster waits until the sentinel names master as the master.
func (s *Sentinel) AwaitMaster(master *Server) error {
	return Await(func() error {
		addr, err := s.Watcher.Admin.Do(context.Background(), "sentinel", "get-master-addr-by-name", MasterName).StringSlice()
		if err == nil && strings.Join(addr, ":") != master.Addr {
			err = fmt.Errorf("the master is %v", addr)
		}
		return err
	})
}

// Stop stops all three.
func (s *Sentinel) Stop() {
	if s.Watcher != nil {
		s.Watcher.Stop()
	}
	for _, server := range s.Servers {
		server.Stop()
	}
}
