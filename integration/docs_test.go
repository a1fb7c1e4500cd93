package integration

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/rediskit/rediskit/integration/harness"
)

// snippetFrame gives a piece of the docs the names that it may use without declaring them.
const snippetFrame = `package snippet
import ("context"; "log/slog"; "net/netip"; "time"; "github.com/redis/go-redis/v9"
	"@/bloom"; "@/bound"; "@/client"; "@/codec"; "@/lock"; "@/pipeline")
var _ = []any{slog.Info, netip.Addr{}, time.Now, bloom.Native, bound.Back, codec.Join, lock.New, pipeline.Auto}
func _(ctx context.Context, c *client.Client, rdb *redis.Client, user string, save func(context.Context, int64) error) {
%s
%s
}`

func TestTheCodeInTheDocsCompiles(t *testing.T) {
	root, dir := harness.Root(), t.TempDir()
	overlay, packages := map[string]string{}, []string{}
	for _, page := range append(must(filepath.Glob(filepath.Join(root, "docs", "*.md"))), filepath.Join(root, "README.md")) {
		for _, block := range regexp.MustCompile("(?s)```go\n(.*?)```").FindAllStringSubmatch(string(must(os.ReadFile(page))), -1) {
			source := block[1]
			if !strings.HasPrefix(source, "package ") {
				var uses string
				for _, declared := range regexp.MustCompile(`(?m)^([\w, ]+) :=`).FindAllStringSubmatch(source, -1) {
					if !strings.HasPrefix(declared[1], "if ") {
						uses += "_ = []any{" + declared[1] + "}\n"
					}
				}
				source = fmt.Sprintf(strings.ReplaceAll(snippetFrame, "@", "github.com/rediskit/rediskit"), source, uses)
			}
			name := fmt.Sprintf("%s-%d", strings.TrimSuffix(filepath.Base(page), ".md"), len(overlay))
			require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(source), 0o600))
			overlay[filepath.Join(root, name, "snippet.go")], packages = filepath.Join(dir, name), append(packages, "./"+name)
		}
	}
	require.Greater(t, len(overlay), 8)
	file := filepath.Join(dir, "overlay.json")
	require.NoError(t, os.WriteFile(file, must(json.Marshal(map[string]any{"Replace": overlay})), 0o600))
	build := exec.Command("go", append([]string{"build", "-overlay", file}, packages...)...)
	build.Dir = root
	output, err := build.CombinedOutput()
	require.NoError(t, err, "%s", output)
}
