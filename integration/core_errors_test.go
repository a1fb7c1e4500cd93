package integration

import (
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rediskit/rediskit/bloom"
	"github.com/rediskit/rediskit/bound"
	"github.com/rediskit/rediskit/client"
	"github.com/rediskit/rediskit/geo"
	"github.com/rediskit/rediskit/integration/harness"
	"github.com/rediskit/rediskit/lock"
	"github.com/rediskit/rediskit/pipeline"
	"github.com/rediskit/rediskit/scan"
)

// everyMissIsNil checks that each kind of miss on c is the bare redis.Nil.
func everyMissIsNil(e *env, c *client.Client) {
	isNil := func(name string, err error) {
		e.Helper()
		assert.True(e, err == redis.Nil, "%s gives %v", name, err) //nolint:errorlint // Applications compare so.
	}
	missing := []string{
		"Value.Get", "Value.GetAndDelete", "Value.GetAndSet", "Value.GetAndTouch", "Handle.TTL",
		"Hash.Get", "Hash.FieldTTL", "Struct.Get", "Set.Pop", "SortedSet.Score", "SortedSet.Rank", "SortedSet.RevRank",
		"List.Get", "List.Index", "List.Pop", "List.Move", "List.Insert", "BitSet.Find",
		"geo.Position", "geo.Geohash", "geo.Distance",
	}
	for _, call := range slices.Concat(expiringCalls, otherCalls) {
		if slices.Contains(missing, call.name) {
			isNil(call.name, dropped(call.run(bindEvery(c.WithPrefix(call.name), expiry{}))))
			isNil(call.name+" with a TTL", dropped(call.run(bindEvery(c.WithPrefix("ttl:"+call.name), expiry{renew: time.Hour}))))
		}
	}
	script := client.NewScript("return false", (*redis.Cmd).Text)
	for _, way := range sendingWays {
		isNil("Get "+string(way), dropped(sendOp(way, c, bound.NewValue[int](c, "none").GetOp())))
		isNil("Script "+string(way), dropped(sendOp(way, c, script.Op(c, []string{"none"}))))
		isNil("Raw "+string(way), dropped(sendOp(way, c, client.Raw(c, redis.NewStringCmd(ctx, "get", c.Key("none"))))))
	}
	isNil("Get through Auto", dropped(bound.NewValue[int](pipeline.Auto(c), "none").Get(ctx)))
	isNil("ErrNotFound", client.ErrNotFound)
}

func TestAMissIsTheBareNil(t *testing.T) {
	t.Parallel()
	e, _ := onOwnRedis(t, redis.UniversalOptions{})
	everyMissIsNil(e, e.c)
}

// privateText is in every key, field and value of privateFailures.
const privateText = "s3cr3t"

// privateFailure is the error of a call whose key, fields and values are private.
type privateFailure struct {
	about, key string
	err        error
}

func privateFailures(t *testing.T) (failures []privateFailure) {
	e, s := onOwnRedis(t, redis.UniversalOptions{})
	const name = "login:" + privateText
	key := e.c.Key(name)
	add := func(about, key string, err error) {
		require.Error(t, err, about)
		failures = append(failures, privateFailure{about, key, err})
	}

	hash := bound.NewHash[int](e.c, name)
	e.ok(e.rdb.HSet(ctx, key, privateText, privateText, "f", privateText).Err())
	add("a wrong type", key, dropped(bound.NewValue[int](e.c, name).Get(ctx)))
	add("a wrong type in a script", key, dropped(bound.NewList[string](e.c, name).WithTTL(time.Hour).Push(ctx, bound.Back, privateText)))
	add("a wrong type in a scan", key, dropped(scan.Collect(scan.Set(ctx, e.c, name, scan.Options{}))))
	add("a wrong type in a filter", key, dropped(bloom.New[string](e.c, name, small).Add(ctx, privateText)))
	add("a number that does not decode", key, dropped(hash.Get(ctx, privateText)))
	add("a number that does not decode in a scan", key, dropped(scan.Collect(hash.Scan(ctx, scan.Options{}))))
	add("a time that does not decode", key, dropped(bound.NewHash[time.Time](e.c, name).GetAll(ctx)))
	add("a struct that does not decode", key, dropped(bound.NewStruct[twoFields](e.c, name).Get(ctx)))
	add("an increment of text", key, dropped(hash.IncrBy(ctx, privateText, 1)))
	add("a bad point", key, geo.New[string](e.c, name).Add(ctx, privateText, geo.Point{Lon: 13.3731337, Lat: 99.3731337}))
	for _, way := range sendingWays {
		add("a wrong type "+string(way), key, dropped(sendOp(way, e.c, bound.NewSet[string](e.c, name).AddOp(privateText))))
	}

	locks := lock.New(e.c.WithPrefix("lock:"), lock.Options{NoRenewal: true})
	held := must(locks.TryLock(ctx, name))
	add("a lock that is held", held.Key(), dropped(locks.TryLock(ctx, name)))

	e.ok(s.Do("acl", "setuser", "app", "on", ">secret", "~other:*", "+@all"))
	denied := onServer(t, redis.UniversalOptions{Addrs: []string{s.Addr}, Username: "app", Password: "secret"}).c
	add("NOPERM", denied.Key(name), bound.NewValue[string](denied, name).Set(ctx, privateText))

	// The server's reply to an unknown command quotes its arguments.
	old := onServer(t, at(ownServer(t, harness.Redis8, "--rename-command", "hget", "").Addr)).c
	add("an unknown command", old.Key(name), dropped(bound.NewHash[int](old, name).Get(ctx, privateText)))

	// Keys in two slots are refused before anything is sent, so s need not be a Cluster.
	cluster := redis.NewClusterClient(&redis.ClusterOptions{Addrs: []string{s.Addr}})
	defer cluster.Close()
	apart := client.New(cluster)
	add("keys in two slots", name, dropped(bound.NewSet[int](apart, name).Union(ctx, bound.NewSet[int](apart, name+"2"))))
	return failures
}

func TestAnErrorsTextHoldsNoKeyFieldOrValue(t *testing.T) {
	t.Parallel()
	for _, failure := range privateFailures(t) {
		assert.NotContains(t, failure.err.Error(), privateText, failure.about)
		assert.NotContains(t, failure.err.Error(), "373", failure.about) // These are digits of the bad point.
	}

	e, _ := onOwnRedis(t, redis.UniversalOptions{})
	e.ok(e.c.Close())
	for _, call := range slices.Concat(expiringCalls, otherCalls) {
		_, err := call.run(bindEvery(e.c.WithPrefix(privateText), expiry{}))
		require.ErrorIs(t, err, client.ErrClosed, call.name)
		assert.NotContains(t, err.Error(), privateText)
	}
}

func TestTheErrorOfAUsersScriptIsItsOwn(t *testing.T) {
	t.Parallel()
	e, _ := onOwnRedis(t, redis.UniversalOptions{})
	script := client.NewScript("return redis.error_reply(ARGV[1])", (*redis.Cmd).Text)
	for _, text := range []string{"member 42 does not exist", "ERR no such key", "ERR index out of range", "ERR could not decode requested zset member"} {
		for _, way := range sendingWays {
			_, err := sendOp(way, e.c, script.Op(e.c, []string{"k"}, text))
			assert.ErrorContains(t, err, text, way)
			assert.False(t, errors.Is(err, redis.Nil), "%q matches redis.Nil %s", text, way)
		}
	}
}

func TestOpenSaysWhatItsURLLacks(t *testing.T) {
	t.Parallel()
	s := ownServer(t, harness.Redis8, "--requirepass", privateText)
	for url, hint := range map[string]string{
		s.Addr:                                  `redis://`,
		"localhost:" + s.Port():                 `redis://`,
		":" + privateText + "@" + s.Addr:        `redis://`,
		"redis://" + privateText + "@" + s.Addr: `colon|password`,
	} {
		_, err := client.Open(ctx, url)
		require.Error(t, err, url)
		assert.ErrorIs(t, err, client.ErrInvalid, url)
		assert.Regexp(t, hint, err.Error(), url)
		assert.NotContains(t, err.Error(), "percent-encode", url)
		assert.NotContains(t, err.Error(), privateText, url)
	}
}
