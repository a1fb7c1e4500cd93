package bloom

import (
	"embed"

	"github.com/rediskit/rediskit/internal/engine"
)

//go:embed *.lua
var lua embed.FS

// Each script is its own file, after the files that define what it calls.
var (
	itemsScript   = script("ticket.lua", "probe.lua", "items.lua")
	rollingScript = script("probe.lua", "make.lua", "rolling.lua")
	createScript  = script("make.lua", "create.lua")
	startScript   = script("make.lua", "start.lua")
	finishScript  = script("ticket.lua", "finish.lua")
	inspectScript = script("inspect.lua")
	fillScript    = script("ticket.lua", "fill.lua")
	layersScript  = script("ticket.lua", "layers.lua")

	// These stand alone, since a call pays for every function that a script defines.
	forgetScript   = engine.NewScript(luaFile("forget.lua"))
	snapshotScript = engine.NewScript(luaFile("snapshot.lua"))
	existsScript   = engine.NewScript(luaFile("exists.lua")).Failing(codes)
)

func script(files ...string) *engine.Script {
	parts := []string{luaFile("header.lua")}
	for _, file := range files {
		parts = append(parts, luaFile(file))
	}
	return engine.NewExpiringScript(parts...).Failing(codes)
}

func luaFile(name string) string {
	source, err := lua.ReadFile(name)
	if err != nil {
		panic(err)
	}
	return string(source)
}
