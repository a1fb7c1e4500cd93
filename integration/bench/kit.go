package main

import (
	"fmt"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/redis/rueidis"

	"github.com/rediskit/rediskit/bloom"
	"github.com/rediskit/rediskit/bound"
	"github.com/rediskit/rediskit/client"
	"github.com/rediskit/rediskit/geo"
	"github.com/rediskit/rediskit/integration/harness"
	"github.com/rediskit/rediskit/lock"
	"github.com/rediskit/rediskit/pipeline"
	"github.com/rediskit/rediskit/scan"
)

// rows is the number of elements in most keys, and of calls in a batch.
const rows = 200

var (
	rowKeys, freeKeys = numbered("{k}", rows), numbered("{k}Free", rows)
	fieldNames        = numbered("f", rows)
)

// setting is what the cases that share a kit have in common.
type setting struct {
	site *Site
	auto bool
	size int // of a value, in bytes
}

// kit is the clients, handles and inputs of the operations.
type kit struct {
	setting
	client  *client.Client
	rueidis rueidis.Client
	crowd   *Crowd
	owner   *harness.Server // of the keys, which share a hash tag
	stored  map[*fixture]snapshot

	text   []string // in rising order
	bytes  []byte
	fields map[string]string
	scored []scan.Scored[string]
	places []geo.Place[string]

	value, session, number                   *bound.Value[string]
	values, free                             []*bound.Value[string]
	hash, expiring, fewHash                  *bound.Hash[string]
	user                                     *bound.Struct[user]
	set, fewSet, otherSet, destSet           *bound.Set[string]
	ranked, fewRanked, otherRanked, destRank *bound.SortedSet[string]
	list                                     *bound.List[string]
	hll, otherHLL                            *bound.HLL[string]
	bits, otherBits, destBits                *bound.BitSet
	field                                    *bound.BitField[uint8]
	days                                     *bound.Calendar
	geo, destGeo                             *geo.Ops[string]
	filter                                   *bloom.Filter[string]
	rolling                                  *bloom.Rolling[string]
	locker                                   *lock.Locker
}

func newKit(s setting) *kit {
	k := &kit{setting: s, client: s.site.Kit, stored: map[*fixture]snapshot{}}
	var flushDelay time.Duration
	if s.auto {
		k.client, flushDelay = pipeline.Auto(k.client), 20*time.Microsecond
		k.crowd = s.site.Crowd(callers)
	}
	k.rueidis = s.site.Rueidis(flushDelay)
	for _, server := range s.site.servers {
		if server.Do("exists", "{k}") == nil {
			k.owner = server
		}
	}
	for _, script := range peerScripts {
		check(script.Load(ctx, k.owner.Admin).Err())
	}
	k.makeInputs()
	k.bind(k.client)
	return k
}

func (k *kit) makeInputs() {
	for i := range 3 * rows {
		k.text = append(k.text, fmt.Sprintf("%s%03d", strings.Repeat("v", k.size-3), i))
	}
	k.bytes = []byte(k.text[1])
	k.fields = map[string]string{"a": k.text[0], "b": k.text[1], "c": k.text[2]}
	for _, text := range k.text[rows : rows+3] {
		k.scored = append(k.scored, scan.Scored[string]{Member: text, Score: 0.5})
		k.places = append(k.places, geo.Place[string]{Member: text, Point: elsewhere})
	}
}

func (k *kit) bind(c *client.Client) {
	k.value, k.number = bound.NewValue[string](c, "{k}Value"), bound.NewValue[string](c, "{k}Number")
	for i := range rows {
		k.values = append(k.values, bound.NewValue[string](c, rowKeys[i]))
		k.free = append(k.free, bound.NewValue[string](c, freeKeys[i]))
	}
	k.hash, k.fewHash = bound.NewHash[string](c, "{k}Hash"), bound.NewHash[string](c, "{k}Struct")
	k.session, k.expiring = k.value.WithTTL(time.Hour), k.hash.WithTTL(time.Hour)
	k.user, k.list = bound.NewStruct[user](c, "{k}Struct"), bound.NewList[string](c, "{k}List")
	k.set, k.fewSet = bound.NewSet[string](c, "{k}Set"), bound.NewSet[string](c, "{k}Few")
	k.otherSet, k.destSet = bound.NewSet[string](c, "{k}Other"), bound.NewSet[string](c, "{k}Dest")
	k.ranked, k.fewRanked = bound.NewSortedSet[string](c, "{k}Ranked"), bound.NewSortedSet[string](c, "{k}Few")
	k.otherRanked, k.destRank = bound.NewSortedSet[string](c, "{k}Other"), bound.NewSortedSet[string](c, "{k}Dest")
	k.hll, k.otherHLL = bound.NewHLL[string](c, "{k}HLL"), bound.NewHLL[string](c, "{k}Other")
	k.bits, k.otherBits, k.destBits = bound.NewBitSet(c, "{k}Bits"), bound.NewBitSet(c, "{k}Other"), bound.NewBitSet(c, "{k}Dest")
	k.field = bound.NewBitField[uint8](c, "{k}Bits", bound.BitFieldOptions{Overflow: bound.Saturate})
	k.days = bound.NewCalendar(c, "{k}Days", origin)
	k.geo, k.destGeo = geo.New[string](c, "{k}Geo"), geo.New[string](c, "{k}Dest")
	k.filter, k.rolling = bloom.New[string](c, "{k}Filter", smallFilter), rollingAt(c, rollingNow)
	k.locker = lock.New(c, lock.Options{})
}

// peerScripts are loaded beforehand, so that the peers can call them by digest.
var peerScripts = []*redis.Script{perBit}

func peerScript(source string) (digest string) {
	script := redis.NewScript(source)
	peerScripts = append(peerScripts, script)
	return script.Hash()
}

// fixture is the data that an operation starts from.
type fixture struct {
	// commands store it. They are made once for each kit, on an empty server.
	commands func(k *kit) [][]any
	// state, if set, replaces the digest where equal work leaves different bytes.
	state func(k *kit) any
}

// snapshot is a fixture for one kit.
type snapshot struct {
	commands [][]any
	digest   string
}

var noData = &fixture{commands: func(*kit) [][]any { return nil }}

// filling returns a command that has the words of each of the elements 0 to n-1.
func filling(command, key string, n int, element func(i int) []any) []any {
	args := []any{command, key}
	for i := range n {
		args = append(args, element(i)...)
	}
	return args
}

// FLUSHALL would hand the server's memory back to the system, and leave the page
// faults to the timed run.
const deleteAll = `for _, key in ipairs(redis.call('KEYS', '*')) do redis.call('DEL', key) end return 1`

// reset replaces all data with f, and returns its digest.
func (k *kit) reset(f *fixture) (digest string) {
	s, known := k.stored[f]
	if !known {
		k.replace(nil)
		s.commands = f.commands(k)
	}
	if k.replace(s.commands); !known {
		s.digest = k.digest()
		k.stored[f] = s
	}
	return s.digest
}

func (k *kit) replace(commands [][]any) {
	pipe := k.owner.Admin.Pipeline()
	pipe.Eval(ctx, deleteAll, []string{"{k}"})
	for _, args := range commands {
		pipe.Do(ctx, args...)
	}
	must(pipe.Exec(ctx))
}

// dump returns the commands that restore the present data.
func (k *kit) dump() (commands [][]any) {
	admin := k.owner.Admin
	for _, key := range must(admin.Keys(ctx, "*").Result()) {
		ttl := must(admin.PTTL(ctx, key).Result())
		commands = append(commands, []any{"restore", key, max(ttl.Milliseconds(), 0), must(admin.Dump(ctx, key).Result())})
	}
	return commands
}

func (k *kit) digest() string { return must(k.owner.Admin.Do(ctx, "debug", "digest").Text()) }
