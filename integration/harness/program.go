// Package harness starts the servers that tests and benchmarks run against, on free
// loopback ports, and puts a fault proxy before them. It touches no other server.
package harness

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"sync"
)

// Program is a server program from conda-forge, at a pinned version.
type Program struct {
	Name, Version string // of the package, which is also the executable's name
}

// The programs under test.
var (
	Redis8  = Program{"redis-server", "8.8.0"}
	Redis6  = Program{"redis-server", "6.2.6"}
	Valkey  = Program{"valkey-server", "9.1.0"}
	Kvrocks = Program{"kvrocks", "2.14.0"}
)

// ErrUnavailable means that a server cannot be had on this machine.
var ErrUnavailable = errors.New("not available")

var installing sync.Mutex

// Root returns the root of the repository.
func Root() string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(file), "..", "..")
}

// Path returns the executable, and installs it into .tools first if need be. Where
// that fails, any redis-server on PATH stands in for Redis8, except in CI.
func (p Program) Path() (string, error) {
	installing.Lock()
	defer installing.Unlock()
	prefix := filepath.Join(Root(), ".tools", p.Name+"-"+p.Version)
	path := filepath.Join(prefix, "bin", p.Name)
	if _, err := os.Stat(path); err == nil {
		return path, nil
	}
	out, err := exec.Command("micromamba", "create", "--yes", "--quiet", "--prefix", prefix, "--channel", "conda-forge", p.Name+"="+p.Version).CombinedOutput()
	if err == nil {
		return path, nil
	}
	if path, missing := exec.LookPath(p.Name); p == Redis8 && missing == nil && !InCI() {
		return path, nil
	}
	return "", fmt.Errorf("%w: installing %s %s: %w %s", ErrUnavailable, p.Name, p.Version, err, out)
}

// InCI reports whether a missing server is a failure.
func InCI() bool { return os.Getenv("CI") == "true" }

// BloomModule returns the arguments that load RedisBloom.
func BloomModule() ([]string, error) {
	module := os.Getenv("REDISBLOOM_MODULE")
	if module == "" {
		return nil, fmt.Errorf("%w: REDISBLOOM_MODULE is not set", ErrUnavailable)
	}
	return []string{"--loadmodule", module}, nil
}
