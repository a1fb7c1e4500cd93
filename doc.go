// Package rediskit is a typed layer over the go-redis client that an application
// already has. It stores the same bytes as hand-written calls, so a program can move
// over one call at a time.
//
// This package exports nothing. It is a tour of the others, by task.
//
// # Connect
//
// Package [github.com/rediskit/rediskit/client] wraps a go-redis client, whose
// pool, timeouts and hooks stay in use. Without one, client.Open takes a URL.
//
//	c := client.New(rdb).WithPrefix("app:")
//
// # Store values and collections
//
// A handle is bound to one key, and knows the Go type of what is stored there. Making
// one does no I/O. If it has a TTL, each write sets that in the same atomic step.
//
//	views := bound.NewHash[int64](c, "views").WithTTL(time.Hour)
//	n, err := views.IncrBy(ctx, "home", 1)
//
// Package [github.com/rediskit/rediskit/bound] has handles for values, structs,
// hashes, sets, lists, HyperLogLogs and bits. Package
// [github.com/rediskit/rediskit/codec] says how a type becomes bytes.
//
// # Handle errors
//
// A miss is redis.Nil, which is also called client.ErrNotFound. When a reply is lost,
// go-redis sends the command again, so that an increment can count twice. rediskit
// repeats only what is safe to repeat, and otherwise leaves the choice to the caller:
//
//	if errors.Is(err, client.ErrUnknownOutcome) {
//		// The write was applied once or not at all.
//	}
//
// # Cache database rows
//
// Package [github.com/rediskit/rediskit/cache] calls a loader for the ids that
// Redis lacks, once among all processes. After Invalidate, a load that began earlier
// cannot store its row.
//
//	rows := bound.NewValues[int64, Shop](c, "shop:")
//	shops := cache.New(rows, loadShops, cache.Options{TTL: 30 * time.Minute})
//	shop, err := shops.Get(ctx, 42)
//
// # Take turns
//
// Package [github.com/rediskit/rediskit/lock] has locks, semaphores, read/write
// locks and a rate limiter. A lock renews itself, and ends its holder's context if it
// is lost. Each holder gets a higher number than the last, its fence, by which a
// database can refuse the late write of an earlier one.
//
//	locks := lock.New(c, lock.Options{TTL: 10 * time.Second})
//	err := locks.Do(ctx, "order:42", func(ctx context.Context) error {
//		return save(ctx, lock.FromContext(ctx).Fence())
//	})
//
// # Share work
//
// Package [github.com/rediskit/rediskit/stream] has streams, consumer groups and
// pub/sub channels. Consume acknowledges an entry when the handler returns nil, tries
// it again otherwise, and takes over the entries of consumers that have died.
//
//	orders := stream.New[Order](c, "orders")
//	err := orders.Consume(ctx, "billing", stream.GroupOptions{}, bill)
//
// # Remember many items in little memory
//
// Package [github.com/rediskit/rediskit/bloom] has Bloom filters, which work with
// or without the server's Bloom module, and handles for that module's other types.
//
//	seen := bloom.New[string](c, "seen", bloom.Config{Capacity: 100_000, ErrorRate: 0.01})
//	created, err := seen.Create(ctx)
//	isNew, err := seen.Add(ctx, "order:42")
//
// # Find what is nearby
//
// Package [github.com/rediskit/rediskit/geo] searches by distance, in a map's
// view, and inside a polygon.
//
//	berlin := geo.Point{Lon: 13.405, Lat: 52.52}
//	hits, err := geo.New[int64](c, "shops").Within(ctx, berlin, 5*geo.Kilometer)
//
// # Walk a large collection
//
// Package [github.com/rediskit/rediskit/scan] iterates over a collection, or over
// the keys of all masters, a page at a time and without repeats.
//
//	for name, err := range scan.Keys(ctx, c, scan.Options{Match: "cart:*"}) {
//		fmt.Println(name, err)
//	}
//
// # Save round trips
//
// A method X that takes one round trip has a twin XOp, which returns the call as a
// value. Package [github.com/rediskit/rediskit/pipeline] sends many of those
// together, and its Auto does the same for the ordinary calls of many goroutines.
//
//	b := pipeline.NewBatch(c)
//	home := pipeline.Queue(b, views.IncrByOp("home", 1))
//	pipeline.Queue(b, views.IncrByOp("about", 1))
//	err := b.Exec(ctx)
//	n, err := home.Result()
//
// # Observe and test
//
// Package [github.com/rediskit/rediskit/client/clientotel] records spans and
// metrics with OpenTelemetry. Package
// [github.com/rediskit/rediskit/client/clienttest] gives a test a client on an
// in-process server, and ways to make it fail.
//
// The manual, with the reasons and the limits, is in the repository's docs directory.
package rediskit
