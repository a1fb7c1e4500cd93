package engine

import (
	"reflect"

	"github.com/redis/go-redis/v9"
)

// wrapped is what stands behind an application's client.
type wrapped struct {
	client   redis.UniversalClient
	topology Topology
	queues   bool // a wrapper on the way is an automatic pipeline
}

// These stand for go-redis's MultiDBClient and AutoPipeliner. Both are experimental, and
// naming them would let its next release break the build.
var (
	switchesDatabases = reflect.TypeFor[interface{ ActiveDatabaseID() int }]()
	queuesCommands    = reflect.TypeFor[interface{ IsBlocking() bool }]()
)

// unwrap looks through wrappers, such as a struct that embeds a client. go-redis has no
// method for this, and a Ring that is taken for one server gives a lock two holders.
func unwrap(rdb redis.UniversalClient) wrapped {
	const deepest = 16 // pointers may form a cycle
	found := wrapped{topology: Unknown}
	v := reflect.ValueOf(rdb)
	for depth := 0; v.IsValid() && depth < deepest; depth++ {
		// The pointer, unlike the value, can be had from a field that is not exported.
		switch v.Type() {
		case reflect.TypeFor[*redis.Client]():
			return wrapped{(*redis.Client)(v.UnsafePointer()), Single, found.queues}
		case reflect.TypeFor[*redis.ClusterClient]():
			return wrapped{(*redis.ClusterClient)(v.UnsafePointer()), Cluster, found.queues}
		case reflect.TypeFor[*redis.Ring]():
			return wrapped{(*redis.Ring)(v.UnsafePointer()), Ring, found.queues}
		}
		if v.Type().Implements(switchesDatabases) {
			found.topology = Switching
			break
		}
		found.queues = found.queues || v.Type().Implements(queuesCommands)
		v = inside(v)
	}
	return found
}

// inside returns what v points to, or the client among its fields. An embedded one comes
// first, since its methods are v's own.
func inside(v reflect.Value) (client reflect.Value) {
	if v.Kind() == reflect.Pointer || v.Kind() == reflect.Interface {
		return v.Elem()
	}
	if v.Kind() != reflect.Struct {
		return client
	}
	for field, value := range v.Fields() {
		isClient := field.Type.Implements(reflect.TypeFor[redis.Cmdable]()) && !value.IsZero()
		if isClient && field.Anonymous {
			return value
		}
		if isClient && !client.IsValid() {
			client = value
		}
	}
	return client
}

// hasCache reports whether options turn the client-side cache on. The fields are
// experimental, so it looks them up by name.
func hasCache(options any) bool {
	for _, name := range []string{"ClientSideCacheConfig", "ClientSideCache"} {
		if field := reflect.ValueOf(options).Elem().FieldByName(name); field.IsValid() && !field.IsZero() {
			return true
		}
	}
	return false
}
