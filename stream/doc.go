// Package stream has typed Redis streams, their consumer groups, and pub/sub channels.
//
// A [Stream] keeps its entries. [Stream.Add] appends one, [Stream.Range] reads those that are
// there, and [Stream.Follow] also waits for new ones.
//
// To share work among processes, have each call [Stream.Consume] with the same group name.
// Every entry is then handled at least once, even if processes die, and one that keeps
// failing ends up in [Stream.SetAside]. [Stream.Backlog] tells how far behind a group is.
//
// A [Channel] keeps nothing: a message reaches those who are subscribed at that moment.
// Subscribers are told when they may have missed some.
//
// Follow, Consume and Subscribe run until their context ends, which is not an error. They
// outlast broken connections and restarts, and report those to the client's observer.
package stream
