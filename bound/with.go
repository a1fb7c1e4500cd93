package bound

import (
	"time"

	"github.com/rediskit/rediskit/codec"
	"github.com/rediskit/rediskit/internal/handle"
)

// WithTTL returns a copy whose writes make the key expire ttl later.
func (v Value[V]) WithTTL(ttl time.Duration) *Value[V] {
	handle.SetTTL(&v.Handle, handle.Renew, ttl)
	return &v
}

// WithTTLIfNone returns a copy whose writes set ttl only on a key with no expiry.
func (v Value[V]) WithTTLIfNone(ttl time.Duration) *Value[V] {
	handle.SetTTL(&v.Handle, handle.IfNone, ttl)
	return &v
}

// WithDeadline returns a copy whose writes make the key expire at t.
func (v Value[V]) WithDeadline(t time.Time) *Value[V] {
	handle.SetDeadline(&v.Handle, t)
	return &v
}

// WithCodec returns a copy that uses cd.
func (v Value[V]) WithCodec(cd codec.Codec[V]) *Value[V] {
	v.coder = handle.UseCodec(&v.Handle, cd)
	return &v
}

// WithTTL returns a copy whose writes make the key expire ttl later.
func (h Hash[V]) WithTTL(ttl time.Duration) *Hash[V] {
	handle.SetTTL(&h.Handle, handle.Renew, ttl)
	return &h
}

// WithTTLIfNone returns a copy whose writes set ttl only on a key with no expiry.
func (h Hash[V]) WithTTLIfNone(ttl time.Duration) *Hash[V] {
	handle.SetTTL(&h.Handle, handle.IfNone, ttl)
	return &h
}

// WithDeadline returns a copy whose writes make the key expire at t.
func (h Hash[V]) WithDeadline(t time.Time) *Hash[V] {
	handle.SetDeadline(&h.Handle, t)
	return &h
}

// WithCodec returns a copy that uses cd.
func (h Hash[V]) WithCodec(cd codec.Codec[V]) *Hash[V] {
	h.coder = handle.UseCodec(&h.Handle, cd)
	return &h
}

// WithTTL returns a copy whose writes make the key expire ttl later.
func (s Struct[T]) WithTTL(ttl time.Duration) *Struct[T] {
	handle.SetTTL(&s.Handle, handle.Renew, ttl)
	return &s
}

// WithTTLIfNone returns a copy whose writes set ttl only on a key with no expiry.
func (s Struct[T]) WithTTLIfNone(ttl time.Duration) *Struct[T] {
	handle.SetTTL(&s.Handle, handle.IfNone, ttl)
	return &s
}

// WithDeadline returns a copy whose writes make the key expire at t.
func (s Struct[T]) WithDeadline(t time.Time) *Struct[T] {
	handle.SetDeadline(&s.Handle, t)
	return &s
}

// WithTTL returns a copy whose writes make the key expire ttl later.
func (s Set[T]) WithTTL(ttl time.Duration) *Set[T] {
	handle.SetTTL(&s.Handle, handle.Renew, ttl)
	return &s
}

// WithTTLIfNone returns a copy whose writes set ttl only on a key with no expiry.
func (s Set[T]) WithTTLIfNone(ttl time.Duration) *Set[T] {
	handle.SetTTL(&s.Handle, handle.IfNone, ttl)
	return &s
}

// WithDeadline returns a copy whose writes make the key expire at t.
func (s Set[T]) WithDeadline(t time.Time) *Set[T] {
	handle.SetDeadline(&s.Handle, t)
	return &s
}

// WithCodec returns a copy that uses cd.
func (s Set[T]) WithCodec(cd codec.Codec[T]) *Set[T] {
	s.coder = handle.UseCodec(&s.Handle, cd)
	return &s
}

// WithTTL returns a copy whose writes make the key expire ttl later.
func (z SortedSet[T]) WithTTL(ttl time.Duration) *SortedSet[T] {
	handle.SetTTL(&z.Handle, handle.Renew, ttl)
	return &z
}

// WithTTLIfNone returns a copy whose writes set ttl only on a key with no expiry.
func (z SortedSet[T]) WithTTLIfNone(ttl time.Duration) *SortedSet[T] {
	handle.SetTTL(&z.Handle, handle.IfNone, ttl)
	return &z
}

// WithDeadline returns a copy whose writes make the key expire at t.
func (z SortedSet[T]) WithDeadline(t time.Time) *SortedSet[T] {
	handle.SetDeadline(&z.Handle, t)
	return &z
}

// WithCodec returns a copy that uses cd.
func (z SortedSet[T]) WithCodec(cd codec.Codec[T]) *SortedSet[T] {
	z.coder = handle.UseCodec(&z.Handle, cd)
	return &z
}

// WithTTL returns a copy whose writes make the key expire ttl later.
func (l List[V]) WithTTL(ttl time.Duration) *List[V] {
	handle.SetTTL(&l.Handle, handle.Renew, ttl)
	return &l
}

// WithTTLIfNone returns a copy whose writes set ttl only on a key with no expiry.
func (l List[V]) WithTTLIfNone(ttl time.Duration) *List[V] {
	handle.SetTTL(&l.Handle, handle.IfNone, ttl)
	return &l
}

// WithDeadline returns a copy whose writes make the key expire at t.
func (l List[V]) WithDeadline(t time.Time) *List[V] {
	handle.SetDeadline(&l.Handle, t)
	return &l
}

// WithCodec returns a copy that uses cd.
func (l List[V]) WithCodec(cd codec.Codec[V]) *List[V] {
	l.coder = handle.UseCodec(&l.Handle, cd)
	return &l
}

// WithTTL returns a copy whose writes make the key expire ttl later.
func (h HLL[T]) WithTTL(ttl time.Duration) *HLL[T] {
	handle.SetTTL(&h.Handle, handle.Renew, ttl)
	return &h
}

// WithTTLIfNone returns a copy whose writes set ttl only on a key with no expiry.
func (h HLL[T]) WithTTLIfNone(ttl time.Duration) *HLL[T] {
	handle.SetTTL(&h.Handle, handle.IfNone, ttl)
	return &h
}

// WithDeadline returns a copy whose writes make the key expire at t.
func (h HLL[T]) WithDeadline(t time.Time) *HLL[T] {
	handle.SetDeadline(&h.Handle, t)
	return &h
}

// WithCodec returns a copy that uses cd.
func (h HLL[T]) WithCodec(cd codec.Codec[T]) *HLL[T] {
	h.coder = handle.UseCodec(&h.Handle, cd)
	return &h
}

// WithTTL returns a copy whose writes make the key expire ttl later.
func (b BitSet) WithTTL(ttl time.Duration) *BitSet {
	handle.SetTTL(&b.Handle, handle.Renew, ttl)
	return &b
}

// WithTTLIfNone returns a copy whose writes set ttl only on a key with no expiry.
func (b BitSet) WithTTLIfNone(ttl time.Duration) *BitSet {
	handle.SetTTL(&b.Handle, handle.IfNone, ttl)
	return &b
}

// WithDeadline returns a copy whose writes make the key expire at t.
func (b BitSet) WithDeadline(t time.Time) *BitSet {
	handle.SetDeadline(&b.Handle, t)
	return &b
}

// WithTTL returns a copy whose writes make the key expire ttl later.
func (f BitField[N]) WithTTL(ttl time.Duration) *BitField[N] {
	handle.SetTTL(&f.Handle, handle.Renew, ttl)
	return &f
}

// WithTTLIfNone returns a copy whose writes set ttl only on a key with no expiry.
func (f BitField[N]) WithTTLIfNone(ttl time.Duration) *BitField[N] {
	handle.SetTTL(&f.Handle, handle.IfNone, ttl)
	return &f
}

// WithDeadline returns a copy whose writes make the key expire at t.
func (f BitField[N]) WithDeadline(t time.Time) *BitField[N] {
	handle.SetDeadline(&f.Handle, t)
	return &f
}

// WithTTL returns a copy whose writes make the key expire ttl later.
func (c Calendar) WithTTL(ttl time.Duration) *Calendar {
	handle.SetTTL(&c.Handle, handle.Renew, ttl)
	return &c
}

// WithTTLIfNone returns a copy whose writes set ttl only on a key with no expiry.
func (c Calendar) WithTTLIfNone(ttl time.Duration) *Calendar {
	handle.SetTTL(&c.Handle, handle.IfNone, ttl)
	return &c
}

// WithDeadline returns a copy whose writes make the key expire at t.
func (c Calendar) WithDeadline(t time.Time) *Calendar {
	handle.SetDeadline(&c.Handle, t)
	return &c
}
