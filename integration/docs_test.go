package integration

import (
	"encoding/json"
	"fmt"
	"go/parser"
	"go/token"
	"maps"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/rediskit/rediskit/integration/harness"
)

// snippetFrame gives a piece of the docs the names that it may use without declaring them.
const snippetFrame = `package snippet
%s
func _(ctx context.Context, c *client.Client, rdb *redis.Client, user string, save func(context.Context, int64) error) {
%s
}`

// importable returns the paths of the packages that a snippet may use, by their names.
func importable(root string) map[string]string {
	paths := map[string]string{"redis": "github.com/redis/go-redis/v9", "errgroup": "golang.org/x/sync/errgroup"}
	paths["clientotel"] = "github.com/rediskit/rediskit/client/clientotel"
	for standard := range strings.FieldsSeq(`bytes cmp context database/sql encoding/json errors fmt io iter log log/slog maps math
		net net/http net/netip os os/signal slices strconv strings sync sync/atomic syscall testing time`) {
		paths[path.Base(standard)] = standard
	}
	list := exec.Command("go", "list", "-e", "./...")
	list.Dir = root
	for own := range strings.FieldsSeq(string(must(list.Output()))) {
		if !strings.Contains(own, "/internal/") {
			paths[path.Base(own)] = own
		}
	}
	return paths
}

// framed makes a file of a snippet. It uses the snippet's variables, and imports its packages.
func framed(snippet string, paths map[string]string) (string, error) {
	for _, declared := range regexp.MustCompile(`(?m)^(\w+(?:, \w+)*) :=`).FindAllStringSubmatch(snippet, -1) {
		for name := range strings.SplitSeq(declared[1], ", ") {
			if name != "_" {
				snippet += "_ = " + name + "\n"
			}
		}
	}
	file, err := parser.ParseFile(token.NewFileSet(), "snippet.go", fmt.Sprintf(snippetFrame, "", snippet), 0)
	if err != nil {
		return "", err
	}
	imports := map[string]bool{}
	for _, name := range file.Unresolved {
		if found, ok := paths[name.Name]; ok {
			imports[fmt.Sprintf("import %q\n", found)] = true
		}
	}
	return fmt.Sprintf(snippetFrame, strings.Join(slices.Sorted(maps.Keys(imports)), ""), snippet), nil
}

// moduleFor returns the folder of the module that has what source imports.
func moduleFor(root, source string) string {
	switch {
	case strings.Contains(source, `/clientotel"`):
		return filepath.Join(root, "client", "clientotel")
	case strings.Contains(source, `/testcontainers-go"`):
		return filepath.Join(root, "integration")
	}
	return root
}

func TestTheCodeInTheDocsCompiles(t *testing.T) {
	root, dir := harness.Root(), t.TempDir()
	paths := importable(root)
	overlay, packages := map[string]string{}, map[string][]string{}
	for _, page := range append(must(filepath.Glob(filepath.Join(root, "docs", "*.md"))), filepath.Join(root, "README.md")) {
		for _, block := range regexp.MustCompile("(?s)```go\n(.*?)```").FindAllStringSubmatch(string(must(os.ReadFile(page))), -1) {
			source := block[1]
			if !strings.HasPrefix(source, "package ") {
				var err error
				source, err = framed(source, paths)
				require.NoError(t, err, page)
			}
			name := fmt.Sprintf("%s-%d", strings.TrimSuffix(filepath.Base(page), ".md"), len(overlay))
			require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(source), 0o600))
			module := moduleFor(root, source)
			overlay[filepath.Join(module, name, "snippet.go")] = filepath.Join(dir, name)
			packages[module] = append(packages[module], "./"+name)
		}
	}
	require.Greater(t, len(overlay), 8)
	file := filepath.Join(dir, "overlay.json")
	require.NoError(t, os.WriteFile(file, must(json.Marshal(map[string]any{"Replace": overlay})), 0o600))
	for module, snippets := range packages {
		build := exec.Command("go", append([]string{"build", "-overlay", file}, snippets...)...)
		build.Dir = module
		output, err := build.CombinedOutput()
		require.NoError(t, err, "%s", output)
	}
}
