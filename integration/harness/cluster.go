package harness

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// Cluster is a Redis Cluster of three masters.
type Cluster struct {
	Servers []*Server // the masters as it started, then their replicas
}

// StartCluster forms a cluster, with or without a replica for each master.
func StartCluster(replicas bool, extra ...string) (_ *Cluster, err error) {
	c := new(Cluster)
	defer func() {
		if err != nil {
			c.Stop()
		}
	}()
	count := 3
	if replicas {
		count = 6
	}
	var buses []string
	for i := range count {
		buses = append(buses, FreePort())
		s, err := Start(Redis8, append([]string{"--cluster-enabled", "yes", "--cluster-port", buses[i], "--cluster-node-timeout", "1000"}, extra...)...)
		if err != nil {
			return nil, err
		}
		c.Servers = append(c.Servers, s)
		if err = s.Do("cluster", "set-config-epoch", i+1); i < 3 && err == nil {
			err = s.Do("cluster", "addslotsrange", i*16384/3, (i+1)*16384/3-1)
		}
		for j, other := range c.Servers[:i] {
			err = errors.Join(err, s.Do("cluster", "meet", "127.0.0.1", other.Port(), buses[j]))
		}
		if err != nil {
			return nil, err
		}
	}
	for i, replica := range c.Servers[3:] {
		if err := Await(func() error { return replica.Do("cluster", "replicate", c.Servers[i].id()) }); err != nil {
			return nil, err
		}
	}
	return c, c.AwaitHealthy()
}

// AwaitHealthy waits until every node serves, and knows every replica.
func (c *Cluster) AwaitHealthy() error {
	return Await(func() error {
		for _, s := range c.Servers {
			ctx := context.Background()
			info, nodes := s.Admin.ClusterInfo(ctx).Val(), s.Admin.ClusterNodes(ctx).Val()
			replication := s.Admin.Info(ctx, "replication").Val()
			if !strings.Contains(info, "cluster_state:ok") || strings.Count(nodes, "slave") != len(c.Servers)-3 ||
				strings.Contains(nodes, "fail") || strings.Contains(replication, "master_link_status:down") {
				return fmt.Errorf("%s is not healthy: %s", s.Addr, nodes)
			}
		}
		return nil
	})
}

func (s *Server) id() string { return s.Admin.ClusterMyID(context.Background()).Val() }

// IsMaster reports whether s runs as a master.
func (s *Server) IsMaster() bool {
	return strings.Contains(s.Admin.Info(context.Background(), "replication").Val(), "role:master")
}

// Stop stops all nodes.
func (c *Cluster) Stop() {
	for _, s := range c.Servers {
		s.Stop()
	}
}

// Addrs returns the addresses of all nodes.
func (c *Cluster) Addrs() (addrs []string) {
	for _, s := range c.Servers {
		addrs = append(addrs, s.Addr)
	}
	return addrs
}

// Owner returns the master of key's slot, and the slot.
func (c *Cluster) Owner(key string) (*Server, int, error) {
	ctx := context.Background()
	slot, err := c.Servers[0].Admin.ClusterKeySlot(ctx, key).Result()
	for _, s := range c.Servers {
		if s.IsMaster() && s.Do("exists", key) == nil { // the others redirect
			return s, int(slot), nil
		}
	}
	return nil, 0, fmt.Errorf("no node owns %q: %w", key, err)
}

// Migrate moves the slot of key to another master, a key at a time. It calls step
// before the first key and after each, while the slot is on two nodes.
func (c *Cluster) Migrate(key string, step func()) error {
	from, slot, err := c.Owner(key)
	if err != nil {
		return err
	}
	to := c.Servers[slices.IndexFunc(c.Servers, func(s *Server) bool { return s != from && s.IsMaster() })]
	if err := errors.Join(to.Do("cluster", "setslot", slot, "importing", from.id()), from.Do("cluster", "setslot", slot, "migrating", to.id())); err != nil {
		return err
	}
	// Like redis-cli, it moves what is left in one go, since clients may add keys.
	for moved := 0; ; moved++ {
		if moved <= 3 {
			step()
		}
		keys, err := from.Admin.ClusterGetKeysInSlot(context.Background(), slot, 1+999*min(moved/3, 1)).Result()
		if err != nil {
			return err
		}
		if len(keys) == 0 {
			break
		}
		args := []any{"migrate", "127.0.0.1", to.Port(), "", 0, 10000, "replace", "keys"}
		for _, key := range keys {
			args = append(args, key)
		}
		if err := from.Do(args...); err != nil {
			return err
		}
	}
	err = errors.Join(to.Do("cluster", "setslot", slot, "node", to.id()), from.Do("cluster", "setslot", slot, "node", to.id()))
	for _, s := range c.Servers {
		if s != from && s != to && s.IsMaster() {
			err = errors.Join(err, s.Do("cluster", "setslot", slot, "node", to.id()))
		}
	}
	return errors.Join(err, c.awaitOneEpoch())
}

// awaitOneEpoch waits until all nodes know of the last migration. One that starts sooner
// can be outvoted by it, and its new owner then deletes the keys.
func (c *Cluster) awaitOneEpoch() error {
	return Await(func() error {
		views := map[string]bool{}
		for _, s := range c.Servers {
			var view []string
			for line := range strings.Lines(s.Admin.ClusterNodes(context.Background()).Val()) {
				if f := strings.Fields(line); len(f) >= 8 {
					view = append(view, f[0]+f[6]+strings.Join(f[8:], " "))
				}
			}
			slices.Sort(view)
			views[fmt.Sprint(view)] = true
		}
		if len(views) > 1 {
			return fmt.Errorf("the nodes disagree: %v", views)
		}
		return nil
	})
}
