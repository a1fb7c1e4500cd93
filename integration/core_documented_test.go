package integration

import (
	"context"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rediskit/rediskit/client"
	"github.com/rediskit/rediskit/integration/harness"
	"github.com/rediskit/rediskit/lock"
)

func TestAtomicBatchesSendAScriptAsItsDocSays(t *testing.T) {
	t.Parallel()
	e, s := onOwnRedis(t, redis.UniversalOptions{})
	script := client.NewScript("return redis.call('INCR', KEYS[1])", (*redis.Cmd).Int64)
	e.is(1)(script.Run(ctx, e.c, []string{"k"}))
	e.ok(s.Do("config", "resetstat"))
	for i := range 10 {
		e.is(i + 2)(sendOp("in an atomic batch", e.c, script.Op(e.c, []string{"k"})))
	}
	assert.Contains(t, must(s.Admin.Info(ctx, "commandstats").Result()), "cmdstat_eval:calls=10,")
	assert.Regexp(t, `(?i)atomic[^.]*source|source[^.]*atomic`, goDoc(t, "./client", "Script"))
}

// documentedACL returns the words of the ACL line in docs/servers.md.
func documentedACL(t *testing.T) []string {
	page := must(os.ReadFile(filepath.Join(harness.Root(), "docs", "servers.md")))
	block := regexp.MustCompile("```text\n(ACL SETUSER[^`]*)```").FindSubmatch(page)
	require.NotNil(t, block, "the page has no ACL line")
	return strings.Fields(string(block[1]))
}

func TestTheDocumentedACLWorksOnACluster(t *testing.T) {
	slow(t)
	t.Parallel()
	line := documentedACL(t)
	password := line[slices.IndexFunc(line, func(word string) bool { return word[0] == '>' })][1:]
	for _, program := range []harness.Program{harness.Redis6, harness.Redis8} {
		t.Run(program.Version, func(t *testing.T) {
			s := clusterOfOne(t, program)
			require.NoError(t, s.Do(anys(line)...))
			e := onServer(t, redis.UniversalOptions{Addrs: []string{s.Addr}, IsClusterMode: true, Username: line[2], Password: password})
			for _, call := range expiringCalls {
				assert.NoError(t, dropped(call.run(bindEvery(seedFor(e, e.c, call), expiry{renew: time.Hour}))), call.name)
			}
			for _, kind := range everyScan {
				c := e.c.WithPrefix(kind.name + ":")
				e.ok(kind.fill(c, 600))
				e.is(600)(kind.count(ctx, c, func(int) {}))
			}
			e.ok(e.locker(lock.Options{}).Do(ctx, "l", func(context.Context) error { return nil }))
		})
	}
}
