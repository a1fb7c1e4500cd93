package handle

import "iter"

// Map yields f of each element of seq.
func Map[A, B any](seq iter.Seq[A], f func(A) B) iter.Seq[B] {
	return func(yield func(B) bool) {
		seq(func(a A) bool { return yield(f(a)) })
	}
}

// Zip yields f of each pair of seq.
func Zip[K, V, B any](seq iter.Seq2[K, V], f func(K, V) B) iter.Seq[B] {
	return func(yield func(B) bool) {
		seq(func(k K, v V) bool { return yield(f(k, v)) })
	}
}
