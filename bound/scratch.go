package bound

import (
	_ "embed"

	"github.com/rediskit/rediskit/client"
	"github.com/rediskit/rediskit/internal/handle"
)

//go:embed tidily.lua
var tidilyLua string

// scratchKeys names the two temporary keys that a script may use beside h's key.
// They never outlive the script.
func scratchKeys(h *client.Handle) []*client.Handle {
	return []*client.Handle{handle.Helper(h, "tmp1"), handle.Helper(h, "tmp2")}
}
