package binding

import "cmp"

// faults is what is wrong with a binding. Each is set and cleared by itself. Copies of a binding
// share them, so they are replaced and never changed.
type faults struct{ key, expiry, codec error }

func (f *faults) first() error { return cmp.Or(f.key, f.expiry, f.codec) }

func (b *Binding) currentFaults() faults {
	if b.faults == nil {
		return faults{}
	}
	return *b.faults
}

func (b *Binding) setFaults(f faults) {
	b.faults = nil
	if f.first() != nil {
		b.faults = new(f)
	}
}

// Err returns what is wrong with b's key or options.
func (b *Binding) Err() error {
	if b.faults == nil {
		return nil
	}
	return b.faults.first()
}

// KeyErr returns what is wrong with b's key, for a request that no option concerns.
func (b *Binding) KeyErr() error { return b.currentFaults().key }

// SetKeyErr says why the name of b's key could not be made.
func (b *Binding) SetKeyErr(err error) {
	f := b.currentFaults()
	f.key = err
	b.setFaults(f)
}

// SetCodecErr says why the handle has no usable codec, or with nil that it has one.
func (b *Binding) SetCodecErr(err error) {
	f := b.currentFaults()
	f.codec = err
	b.setFaults(f)
}

func (b *Binding) setExpiryErr(err error) {
	f := b.currentFaults()
	f.expiry = err
	b.setFaults(f)
}
