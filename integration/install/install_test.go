// Package install uses the committed library from another module, as a new user would.
package install

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/alicebob/miniredis/v2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/mod/module"
	"golang.org/x/mod/zip"

	"github.com/rediskit/rediskit/integration/harness"
)

const path = "github.com/rediskit/rediskit"

func run(t *testing.T, dir string, env []string, command ...string) string {
	t.Helper()
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), env...)
	output, err := cmd.CombinedOutput()
	require.NoError(t, err, "%v: %s", command, output)
	return strings.TrimSpace(string(output))
}

func write(t *testing.T, name, content string) {
	require.NoError(t, os.MkdirAll(filepath.Dir(name), 0o700))
	require.NoError(t, os.WriteFile(name, []byte(content), 0o600))
}

// clone returns a repository with only what is committed.
func clone(t *testing.T) string {
	dir := t.TempDir()
	run(t, dir, nil, "git", "clone", "--quiet", harness.Root(), ".")
	run(t, dir, nil, "git", "checkout", "--quiet", "-B", "main")
	return dir
}

// adopt gets the library into a new module, and runs the README's program there. Other
// modules come from the developer's cache, and nothing is added to that. It returns a way to
// run further commands there.
func adopt(t *testing.T, version, proxy string, env ...string) (dir string, inModule func(command ...string) string) {
	readme, err := os.ReadFile(filepath.Join(harness.Root(), "README.md"))
	require.NoError(t, err)
	program := regexp.MustCompile("(?s)```go\n(package main\n.*?)```").FindSubmatch(readme)
	require.NotNil(t, program)

	dir = t.TempDir()
	cache := "file://" + run(t, dir, nil, "go", "env", "GOMODCACHE") + "/cache/download,"
	env = append(env, "GOMODCACHE="+t.TempDir(), "GOFLAGS=-modcacherw -trimpath", "GOSUMDB=off", "CGO_ENABLED=0",
		"GOPROXY="+proxy+cache+run(t, dir, nil, "go", "env", "GOPROXY"), "REDIS_URL=redis://"+miniredis.RunT(t).Addr())
	write(t, filepath.Join(dir, "main.go"), string(program[1]))
	run(t, dir, env, "go", "mod", "init", "example.test/app")
	run(t, dir, env, "go", "get", path+"@"+version)
	run(t, dir, env, "go", "mod", "tidy")
	assert.Equal(t, "true\nfalse", run(t, dir, env, "go", "run", "."))
	assert.NotRegexp(t, "testcontainers|rueidis|redsync|redislock|go-zero", run(t, dir, env, "go", "mod", "graph"))
	return dir, func(command ...string) string { return run(t, dir, env, command...) }
}

func TestFromAModuleZip(t *testing.T) {
	source, proxy := clone(t), t.TempDir()
	mod, err := os.ReadFile(filepath.Join(source, "go.mod"))
	require.NoError(t, err)
	base := filepath.Join(proxy, path, "@v", "v0.1.0")
	write(t, base+".mod", string(mod))
	write(t, base+".info", `{"Version":"v0.1.0"}`)
	var archive strings.Builder
	require.NoError(t, zip.CreateFromDir(&archive, module.Version{Path: path, Version: "v0.1.0"}, source))
	write(t, base+".zip", archive.String())
	adopt(t, "v0.1.0", "file://"+proxy+",")
}

func TestFromAGitURL(t *testing.T) {
	dir, inModule := adopt(t, "main", "", "GOPRIVATE="+path, "GIT_CONFIG_COUNT=1",
		"GIT_CONFIG_KEY_0=url.file://"+clone(t)+".insteadOf", "GIT_CONFIG_VALUE_0=https://"+path)

	// The module for OpenTelemetry comes the same way.
	const otel = path + "/client/clientotel"
	write(t, filepath.Join(dir, "otel.go"), `package main; import _ "`+otel+`"`)
	inModule("go", "get", path+"@main", otel+"@main")
	inModule("go", "mod", "tidy")
	inModule("go", "vet", ".")
}

func TestItBuildsEverywhereWithoutCgo(t *testing.T) {
	for _, platform := range []string{"windows/amd64", "darwin/arm64", "linux/arm64", "linux/386"} {
		system, arch, _ := strings.Cut(platform, "/")
		run(t, harness.Root(), []string{"CGO_ENABLED=0", "GOOS=" + system, "GOARCH=" + arch}, "go", "build", "./...")
	}
}
