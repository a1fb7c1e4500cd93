// Package bound has typed handles, each bound to one key: [Value], [Hash],
// [Struct], [Set], [SortedSet], [List], [HLL], [BitSet], [BitField] and
// [Calendar]. They read and write the same bytes as hand-written go-redis calls.
// [Values] is a family of keys with one prefix, and [Key] and [Delete] serve keys of
// any type.
//
// A handle is immutable, cheap to make and safe for concurrent use. Making one
// does no I/O. Each but Values has the methods of [client.Handle], such as Delete and TTL,
// and its type parameter picks a codec by the rules of package codec.
//
// # Expiry
//
// WithTTL, WithTTLIfNone and WithDeadline return a copy whose writes set the
// key's expiry in the same atomic step. A TTL is rounded up to a whole millisecond.
// 0 means none, redis.KeepTTL leaves the key's expiry as it is, and any other below
// 1 ms is client.ErrInvalid. Without them, a write does to the expiry what the plain
// Redis command does.
//
// # Absence
//
// A missing key, field or member is client.ErrNotFound where a value is asked
// for. A predicate gives false, a count 0, and a multi-get leaves the entry out.
//
// # Many items
//
// A method that takes many items takes any number. It sends them in commands of
// at most 1000 items or about 256 KiB, each atomic by itself, and up to 128 of those to a
// round trip. That carries about 1 MiB, or 4 MiB on a quick link. A failure stops it after
// that round trip, whose other commands may have applied. Its Op, where it has one, is one command.
// Ranges include both ends.
package bound
