package integration

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/logging"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rediskit/rediskit/client"
	"github.com/rediskit/rediskit/integration/harness"
	"github.com/rediskit/rediskit/stream"
)

func TestEntriesInACutReplyAreHandledAtOnceAndKeepTheirTries(t *testing.T) {
	on(t, realRedis, func(e *env) {
		ids := addParcels(e, 25)
		c, proxy := e.proxied()
		c, failures := journalOf(c, stream.EntryFailed)
		proxy.Arm(harness.CutAfter, "xreadgroup")
		proxy.Arm(harness.CutBefore, "xack")
		lastCut := proxy.Arm(harness.CutAfter, "xack")
		handled := new(journal[string])
		consumeParcels(e, c, "g", stream.GroupOptions{ClaimAfter: time.Hour, MaxTries: 1}, func(_ context.Context, m stream.Message[parcel]) error {
			handled.add(m.ID)
			if m.Value.N == 0 {
				return errors.New("no luck")
			}
			return nil
		})
		<-lastCut.Sprung
		awaitNoBacklog(e)
		assert.ElementsMatch(e, ids, handled.all())
		assert.ErrorContains(e, failures.all()[0], "after 1 tries")
	})
}

func TestAnEntryIsNotLostOnItsWayAside(t *testing.T) {
	on(t, realRedis, func(e *env) {
		ids := addParcels(e, 1)
		aside := parcelsOn(e.c).SetAside("g").Fields()
		e.ok(e.rdb.Set(ctx, aside.Key(), "in the way", 0).Err())
		c, proxy := e.proxied()
		c, interruptions := journalOf(c, stream.Interrupted)
		consumeParcels(e, c, "g", hastyGroup, func(context.Context, stream.Message[parcel]) error { return errors.New("no luck") })
		assert.ErrorIs(e, interruptions.await(e, 1)[0], client.ErrWrongType)
		assert.Len(e, pendingParcels(e), 1)

		proxy.Arm(harness.CutBefore, "xadd")
		<-proxy.Arm(harness.CutDuring, "xadd").Sprung
		assert.Len(e, pendingParcels(e), 1)
		proxy.Arm(harness.CutAfter, "xadd")
		e.is(true)(aside.Delete(ctx))
		awaitNoBacklog(e)
		assert.Equal(e, ids[0], entriesOf(aside.Range(ctx, stream.Start, stream.End))[0].Value[stream.IDField])
	})
}

func TestConsumeEndsWhenAnACLRefusesItsCommands(t *testing.T) {
	s := ownServer(t, harness.Redis8)
	for _, command := range []string{"xgroup", "xreadgroup", "xack", "xpending", "xinfo"} {
		require.NoError(t, s.Do("acl", "setuser", "app", "reset", "on", ">secret", "~*", "+@all", "-"+command))
		e := onServer(t, redis.UniversalOptions{Addrs: []string{s.Addr}, Username: "app", Password: "secret"})
		addParcels(e, 1)
		assert.ErrorContains(e, parcelsOn(e.c).Consume(within(e, 30*time.Second), "g", hastyGroup, acceptParcel), command)
	}
}

func TestConsumeFollowAndSubscribeOutlastASentinelFailover(t *testing.T) {
	slow(t)
	e, sentinel := ownSentinel(t)
	handled := new(journal[string])
	consumeParcels(e, e.c, "g", stream.GroupOptions{}, notingParcels(handled))
	followed := followParcels(e, e.c, stream.Start)
	news := stream.NewChannel[int](e.c, "news")
	heard := hear(e, news)
	ids := addParcels(e, 10)
	awaitNoBacklog(e)
	e.ok(harness.Await(func() error {
		if sentinel.Servers[1].Admin.XLen(ctx, parcelsOn(e.c).Key()).Val() < 10 {
			return errors.New("the replica lags")
		}
		return nil
	}))
	sentinel.Servers[0].Kill()
	e.ok(sentinel.AwaitMaster(sentinel.Servers[1]))
	e.ok(harness.Await(func() error { return dropped(parcelsOn(e.c).Len(ctx)) }))
	ids = append(ids, addParcels(e, 10)...)
	assert.Equal(e, ids, followed.await(e, 20))
	assert.Eventually(e, func() bool { return slices.Contains(handled.all(), ids[19]) }, 30*time.Second, time.Millisecond)
	assert.ErrorIs(e, heard.await(e, 1)[0].err, stream.ErrMissed)
	e.is(1)(news.Publish(ctx, 7))
}

// consumerVariable makes the test binary a consumer process. It holds a prefix and addresses.
const consumerVariable = "REDISKIT_STREAM_CONSUMER"

func init() {
	setting := strings.Fields(os.Getenv(consumerVariable))
	if len(setting) == 0 {
		return
	}
	logging.Disable()
	go func() { // it must not outlive its parent
		_, _ = io.Copy(io.Discard, os.Stdin)
		os.Exit(0)
	}()
	c := client.New(redis.NewUniversalClient(&redis.UniversalOptions{Addrs: setting[1:], DialerRetries: 1})).WithPrefix(setting[0])
	o := stream.GroupOptions{ClaimAfter: 300 * time.Millisecond, MaxTries: 4}
	panic(parcelsOn(c).Consume(ctx, "g", o, func(_ context.Context, m stream.Message[parcel]) error {
		switch m.Value.Note {
		case "fails":
			return errors.New("no luck")
		case "slow":
			time.Sleep(100 * time.Millisecond)
		case "hangs":
			fmt.Println(m.Value.N)
			select {}
		}
		fmt.Println(m.Value.N)
		return nil
	}))
}

// startConsumerProcess notes the numbers of the parcels that a new process handles.
func startConsumerProcess(e *env, handled *journal[int], addrs ...string) (kill func()) {
	cmd := exec.Command(os.Args[0])
	cmd.Env = append(os.Environ(), consumerVariable+"="+e.c.Key("")+" "+strings.Join(addrs, " "))
	cmd.Stderr = os.Stderr
	must(cmd.StdinPipe())
	lines := bufio.NewScanner(must(cmd.StdoutPipe()))
	e.ok(cmd.Start())
	var reader sync.WaitGroup
	reader.Go(func() {
		for lines.Scan() {
			handled.add(must(strconv.Atoi(lines.Text())))
		}
	})
	kill = sync.OnceFunc(func() {
		_ = cmd.Process.Kill()
		reader.Wait()
		assert.ErrorContains(e, cmd.Wait(), "killed", "Consume has ended by itself")
	})
	e.Cleanup(kill)
	return kill
}

func TestTheEntryOfAKilledProcessIsHandledByAnother(t *testing.T) {
	s := ownServer(t, harness.Redis8)
	e := onServer(t, at(s.Addr))
	id := must(parcelsOn(e.c).Add(ctx, parcel{Note: "hangs"}))
	begun := new(journal[int])
	kill := startConsumerProcess(e, begun, s.Addr)
	begun.await(e, 1)
	kill()
	handled := new(journal[string])
	consumeParcels(e, e.c, "g", hastyGroup, notingParcels(handled))
	awaitNoBacklog(e)
	assert.Contains(e, handled.all(), id)
}

func TestStreamFaultMix(t *testing.T) {
	slow(t)
	t.Run("standalone", func(t *testing.T) {
		s := ownServer(t, harness.Redis8, "--appendonly", "yes", "--appendfsync", "always")
		e := onServer(t, redis.UniversalOptions{Addrs: []string{s.Addr}, DialerRetries: 1})
		c, proxy := e.proxied()
		cut := func(random *rand.Rand) {
			faults := []harness.Fault{harness.CutBefore, harness.CutDuring, harness.CutAfter, harness.CutAfter}
			for _, command := range []string{"xreadgroup", "xack", "evalsha", "xadd", "xpending"} {
				proxy.Arm(faults[random.IntN(len(faults))], command)
			}
		}
		restart := func(*rand.Rand) { e.ok(s.Restart()) }
		endureAsGroup(e, c, []string{must(proxy.Addr(s.Addr))}, cut, cut, restart, cut, func(*rand.Rand) { proxy.CutAll() })
	})
	t.Run("cluster", func(t *testing.T) {
		e, cluster := ownCluster(t, false)
		key := parcelsOn(e.c).Key()
		migrate := func(*rand.Rand) { e.ok(cluster.Migrate(key, func() { time.Sleep(40 * time.Millisecond) })) }
		cut := func(random *rand.Rand) {
			e.ok(cluster.Servers[random.IntN(len(cluster.Servers))].Do("client", "kill", "type", "normal"))
		}
		endureAsGroup(e, e.c, cluster.Addrs(), cut, migrate, cut)
	})
}

// endureAsGroup adds entries through c while consumer processes are killed and the faults take
// turns. Then it checks that each acknowledged entry was handled or set aside.
func endureAsGroup(e *env, c *client.Client, addrs []string, faults ...func(*rand.Rand)) {
	random := rand.New(rand.NewPCG(*soakSeed, 18))
	handled := new(journal[int])
	kills := make([]func(), 3)
	for i := range kills {
		kills[i] = startConsumerProcess(e, handled, addrs...)
	}
	var added []parcel
	var stopped atomic.Bool
	var producer sync.WaitGroup
	producer.Go(func() {
		for n := 0; !stopped.Load(); n++ {
			p := parcel{N: n, Note: map[int]string{7: "fails", 13: "slow", 33: "slow"}[n%50]}
			if _, err := parcelsOn(c).Add(ctx, p); err == nil {
				added = append(added, p)
			}
			time.Sleep(500 * time.Microsecond)
		}
	})
	defer stopped.Store(true)
	rounds := 0
	for end := time.Now().Add(*soakTime); time.Now().Before(end) || rounds < len(faults); rounds++ {
		time.Sleep(time.Duration(random.IntN(300)) * time.Millisecond)
		faults[rounds%len(faults)](random)
		time.Sleep(time.Duration(random.IntN(100)) * time.Millisecond)
		victim := random.IntN(len(kills))
		kills[victim]()
		kills[victim] = startConsumerProcess(e, handled, addrs...)
	}
	stopped.Store(true)
	producer.Wait()
	awaitNoBacklog(e)
	assert.Eventually(e, func() bool { return len(consumerNames(e)) <= len(kills) }, 30*time.Second, 10*time.Millisecond)
	for _, kill := range kills {
		kill()
	}

	settled := map[int]bool{}
	for _, n := range handled.all() {
		settled[n] = true
	}
	repeats := len(handled.all()) - len(settled)
	aside := entriesOf(parcelsOn(e.c).SetAside("g").Range(ctx, stream.Start, stream.End))
	innocent := 0
	for _, m := range aside {
		settled[m.Value.N] = true
		if m.Value.Note != "fails" {
			innocent++
		}
	}
	lost := slices.DeleteFunc(slices.Clone(added), func(p parcel) bool { return settled[p.N] })
	fmt.Printf("%s: %d adds, %d kills and as many faults, %d repeats, %d set aside (%d for kills alone), %d lost\n",
		e.Name(), len(added), rounds, repeats, len(aside), innocent, len(lost))
	assert.Empty(e, lost)
	assert.NotEmpty(e, aside)
	assert.Less(e, innocent, len(added)/20)
}
