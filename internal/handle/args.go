package handle

// Args collects the arguments of one command.
//
// Putting a string or a number into an interface allocates, which was a third of the client's
// time in the benchmark's load cases. So the arguments of a bulk command point into one
// slice each, which go-redis writes alike.
type Args struct {
	list    []any
	bytes   int
	bulk    bool
	strings []string
	floats  []float64
	ints    []int64
}

// NewArgs returns room for n arguments.
func NewArgs(n int) *Args { return &Args{list: make([]any, 0, n)} }

// NewBulkArgs is like NewArgs, for a command of many items. Keys must not be among them.
func NewBulkArgs(n int) *Args { return &Args{list: make([]any, 0, n), bulk: true} }

// Add appends arguments as they are.
func (a *Args) Add(args ...any) { a.list = append(a.list, args...) }

// AddString appends s.
func (a *Args) AddString(s string) {
	a.bytes += len(s)
	add(a, &a.strings, s)
}

// AddFloat appends f.
func (a *Args) AddFloat(f float64) { add(a, &a.floats, f) }

// AddInt appends n.
func (a *Args) AddInt(n int64) { add(a, &a.ints, n) }

func add[T any](a *Args, slab *[]T, v T) {
	if !a.bulk {
		a.list = append(a.list, v)
		return
	}
	if len(*slab) == cap(*slab) {
		*slab = make([]T, 0, max(cap(a.list)-len(a.list), len(a.list), 16))
	}
	*slab = append(*slab, v)
	a.list = append(a.list, &(*slab)[len(*slab)-1])
}

// List returns the arguments.
func (a *Args) List() []any { return a.list }

// An Appender encodes an item as one or more arguments.
type Appender[T any] = func(args *Args, item T) error

// AddString is the Appender for plain strings.
func AddString(args *Args, s string) error {
	args.AddString(s)
	return nil
}
