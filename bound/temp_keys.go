package bound

import (
	_ "embed"

	"github.com/rediskit/rediskit/internal/handle"
)

//go:embed temp_keys.lua
var tempKeysLua string

// withTempKeys names the two temporary keys that a script may use beside the handle's. They
// never outlive the script.
func withTempKeys(d handle.Draft) handle.Draft { return d.WithHelpers("tmp1", "tmp2") }
