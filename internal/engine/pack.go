package engine

import (
	_ "embed"
	"slices"
)

//go:embed pack.lua
var packLua string

var packScript = NewScript(expireLua, wroteLua, packLua)

// pack lets writes that would each need a script share one. It applies after the requests'
// own merges, so that a member may stand for many calls.
var pack = &Merge{Limit: 1500, AcrossKeys: true, Join: joinPack}

func packOf(call *Call) *Merge {
	if call.needsExpiryScript() && len(call.Others) == 0 && !call.KeysInArgs && call.Reader == nil {
		return pack
	}
	return nil
}

func joinPack(calls []*Call) Merged {
	r := &Request{Name: calls[0].Name, Script: packScript, Key: calls[0].Key}
	r.Others = make([]string, 0, len(calls)-1)
	for _, call := range calls[1:] {
		r.Others = append(r.Others, call.Key)
	}
	r.Args = make([]any, 0, 5+len(calls)*len(calls[0].Args))
	for rest := calls; len(rest) > 0; {
		lead := rest[0]
		count := slices.IndexFunc(rest, func(call *Call) bool {
			return call.Command != lead.Command || call.Expiry != lead.Expiry || len(call.Args) != len(lead.Args)
		})
		if count < 0 {
			count = len(rest)
		}
		r.Args = append(r.Args, lead.Expiry.Mode.word(), lead.Expiry.Millis, lead.Command, len(lead.Args), count)
		for _, call := range rest[:count] {
			r.Args = append(r.Args, call.Args...)
		}
		rest = rest[count:]
	}
	return Merged{Request: r, Split: func(reply, _ any) bool {
		for i, call := range calls {
			call.SetElement(reply, i)
		}
		return false
	}}
}

// emptying are the commands that can remove their key.
var emptying = []any{"lpop", "rpop", "lrem", "ltrim", "spop", "srem", "hdel", "zrem", "zremrangebyrank", "zremrangebyscore"}

func removes(call *Call) bool { return slices.Contains(emptying, call.Command) }

// addsNothing reports whether call is a removal, or a read that renews an expiry.
func addsNothing(call *Call) bool { return call.Command == "get" || removes(call) }

// packRefusable reports whether the server may refuse a part of a pack that it would have
// run alone: it checks several keys together, and in a migrating slot it refuses a key
// that the script has removed.
func packRefusable(calls []*Call) bool {
	var harmless any // the command of the call before
	for _, call := range calls {
		if call.Key != calls[0].Key || call.Expiry.past() || call.Command != harmless && removes(call) {
			return true
		}
		harmless = call.Command
	}
	return false
}
