package bloom

import (
	"embed"

	"github.com/rediskit/rediskit/internal/engine"
)

//go:embed *.lua
var lua embed.FS

// Each script is its own file, after the files that define what it calls.
var (
	itemsScript   = script("probe.lua", "items.lua")
	rollingScript = script("probe.lua", "make.lua", "rolling.lua")
	createScript  = script("make.lua", "create.lua")
	startScript   = script("make.lua", "start.lua")
	finishScript  = script("finish.lua")
	inspectScript = script("inspect.lua")
	roomScript    = script("room.lua")
	forgetScript  = script("forget.lua")
)

func script(files ...string) *engine.Script {
	var parts []string
	for _, file := range append([]string{"header.lua"}, files...) {
		source, err := lua.ReadFile(file)
		if err != nil {
			panic(err)
		}
		parts = append(parts, string(source))
	}
	return engine.NewExpiringScript(parts...).Failing(codes)
}
