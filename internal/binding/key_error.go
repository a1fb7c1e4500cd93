package binding

import "errors"

// keyError is the reason why a binding has no key.
type keyError struct{ error }

func (e keyError) Unwrap() error { return e.error }

// SetKeyErr says why the name of b's key could not be made. It takes the place of the errors of
// both options, so that a new codec or a new expiry does not clear it.
func (b *Binding) SetKeyErr(err error) {
	b.expiryErr = keyError{err}
	b.codecErr = b.expiryErr
}

// KeyErr returns the error of SetKeyErr, for a request that no option concerns.
func (b *Binding) KeyErr() error {
	err, found := errors.AsType[keyError](b.Err())
	if !found {
		return nil
	}
	return err
}
