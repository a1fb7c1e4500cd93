package engine

// A Fact is something that a feature can find out about the server, such as that it has a
// command. Declare one with new.
type Fact struct{ _ byte }

// Knows reports whether fact was last found to be true.
func (c *Conn) Knows(fact *Fact) bool {
	_, known := c.facts.Load(fact)
	return known
}

// Learn records whether fact is true.
func (c *Conn) Learn(fact *Fact, holds bool) {
	switch {
	case holds == c.Knows(fact):
	case holds:
		c.facts.Store(fact, struct{}{})
	default:
		c.facts.Delete(fact)
	}
}
