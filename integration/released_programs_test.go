package integration

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rediskit/rediskit/integration/harness"
)

// releasedCommit is the release whose programs must keep working, and whose data must open.
const releasedCommit = "dbe02a0"

func outputOf(t *testing.T, dir, program string, args ...string) string {
	t.Helper()
	var complaints strings.Builder
	cmd := exec.Command(program, args...)
	cmd.Dir = dir
	cmd.Stderr = &complaints
	output, err := cmd.Output()
	require.NoError(t, err, "%s %v: %s%s", program, args, output, &complaints)
	return string(output)
}

// buildReleased compiles an example as it was released against today's library, and returns
// the program. An overlay puts its files in a new folder of the module of today's example.
func buildReleased(t *testing.T, example string, goCommand ...string) string {
	root, work := harness.Root(), t.TempDir()
	folder := filepath.Join(root, "examples", example)
	files := map[string]string{}
	for path := range strings.FieldsSeq(outputOf(t, root, "git", "ls-tree", "--name-only", releasedCommit, "examples/"+example+"/")) {
		if name := filepath.Base(path); strings.HasSuffix(name, ".go") {
			source := outputOf(t, root, "git", "show", releasedCommit+":"+path)
			require.NoError(t, os.WriteFile(filepath.Join(work, name), []byte(source), 0o600))
			files[filepath.Join(folder, "released", name)] = filepath.Join(work, name)
		}
	}
	overlay, program := filepath.Join(work, "overlay.json"), filepath.Join(work, example)
	require.NoError(t, os.WriteFile(overlay, must(json.Marshal(map[string]any{"Replace": files})), 0o600))
	outputOf(t, folder, "go", append(goCommand, "-overlay", overlay, "-o", program, "./released")...)
	return program
}

func TestTheReleasedTourRunsUnchanged(t *testing.T) {
	slow(t)
	checkTour(t, buildReleased(t, "tour", "build"), []string{"redis"})
}

func TestTheReleasedServicePassesItsOwnTests(t *testing.T) {
	slow(t)
	tests := buildReleased(t, "service", "test", "-c", "-vet=off")
	assert.Contains(t, outputOf(t, t.TempDir(), tests, "-test.v"), "--- PASS: TestService")
}

func TestTheReleasedServiceRunsUnchanged(t *testing.T) {
	slow(t)
	on(t, []string{"redis"}, func(e *env) {
		addr := "127.0.0.1:" + harness.FreePort()
		service := exec.CommandContext(t.Context(), buildReleased(t, "service", "build"), "-listen", addr)
		service.Env = []string{"REDIS_URL=" + e.URL}
		e.ok(service.Start())
		awaitPage := func(path string, status int, text string) {
			e.ok(harness.Await(func() error {
				response, err := http.Get("http://" + addr + path)
				if err != nil {
					return err
				}
				defer response.Body.Close()
				body, err := io.ReadAll(response.Body)
				if response.StatusCode != status || !strings.Contains(string(body), text) {
					return fmt.Errorf("%s gave %s: %s", path, response.Status, body)
				}
				return err
			}))
		}
		awaitPage("/shops/tea", http.StatusOK, "Heming Teahouse")
		awaitPage("/shops/none", http.StatusNotFound, "")
		awaitPage("/nearby?lon=104.08&lat=30.65", http.StatusOK, "books")
		awaitPage("/visitors", http.StatusOK, "1")
		e.ok(service.Process.Signal(syscall.SIGTERM))
		e.ok(service.Wait())
	})
}
