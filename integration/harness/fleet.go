package harness

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
)

// Fleet starts targets when they are first asked for, and stops them all.
type Fleet struct {
	mu      sync.Mutex
	starts  map[string]func() (*Target, error)
	started []string
	missing map[string]error
	stops   []func()
}

var (
	quickNames = []string{"miniredis", "redis", "kvrocks", "redisbloom"}
	otherNames = []string{
		"miniredis-resp2", "redis-resp2", "kvrocks-resp2", "redisbloom-resp2", "redis6.2", "redis6.2-resp2", "valkey", "valkey-resp2",
		"cluster", "cluster-resp2", "cluster-autopipeliner", "cluster-wrapped", "one-endpoint", "sentinel", "ring",
		"tls", "acl", "hooked", "cached", "pool2",
	}
)

// Names returns the targets of `make test`, or with all those of `make test-all`.
func Names(all bool) []string {
	names := slices.Clone(quickNames)
	if DockerAnswers() {
		names = append(names, "container")
	}
	if all {
		names = append(names, otherNames...)
	}
	return names
}

// CheckNames returns an error if one of names is that of no target.
func CheckNames(names []string) error {
	for _, name := range names {
		if name != "container" && !slices.Contains(quickNames, name) && !slices.Contains(otherNames, name) {
			return fmt.Errorf("there is no target %q", name)
		}
	}
	return nil
}

// Start returns those of the named targets that can be had. It starts them side by side,
// since each Cluster waits for seconds before it serves.
func (f *Fleet) Start(names []string) []*Target {
	targets := make([]*Target, len(names))
	var starting sync.WaitGroup
	for i, name := range names {
		starting.Go(func() { targets[i], _ = f.Get(name) }) // Close reports the errors
	}
	starting.Wait()
	return slices.DeleteFunc(targets, func(t *Target) bool { return t == nil })
}

// Get returns the target called name, or why it cannot be had.
func (f *Fleet) Get(name string) (*Target, error) {
	f.mu.Lock()
	if f.starts == nil {
		f.starts = map[string]func() (*Target, error){}
		f.missing = map[string]error{}
	}
	if f.starts[name] == nil {
		f.starts[name] = sync.OnceValues(func() (*Target, error) { return f.startAndRecord(name) })
	}
	start := f.starts[name]
	f.mu.Unlock()
	return start()
}

func (f *Fleet) startAndRecord(name string) (*Target, error) {
	t, err := f.start(name)
	f.mu.Lock()
	defer f.mu.Unlock()
	if err != nil {
		f.missing[name] = err
		return nil, err
	}
	t.Name = name
	f.started = append(f.started, name)
	return t, nil
}

func (f *Fleet) onClose(stop func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.stops = append(f.stops, stop)
}

// Close stops everything, prints what ran, and returns an error if something that
// had to run did not.
func (f *Fleet) Close() (err error) {
	for _, stop := range f.stops {
		stop()
	}
	fmt.Println("servers that ran:", slices.Sorted(slices.Values(f.started)))
	for _, name := range slices.Sorted(maps.Keys(f.missing)) {
		why := f.missing[name]
		fmt.Printf("could not be had: %s: %v\n", name, why)
		if !errors.Is(why, ErrUnavailable) || InCI() && !strings.HasPrefix(name, "redisbloom") {
			err = errors.Join(err, fmt.Errorf("%s is required", name))
		}
	}
	return err
}
