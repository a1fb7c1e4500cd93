package engine

// Dispatches reports whether c's single requests may share round trips.
func (c *Client) Dispatches() bool { return c.dispatcher != nil }

// PastClose returns a copy that sends directly, and for as long as go-redis is open. It is
// for giving back what was taken on the server before c was closed.
func (c *Client) PastClose() *Client { return c.on(NewConn(c.conn.Redis)) }
