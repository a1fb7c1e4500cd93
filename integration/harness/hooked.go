package harness

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/redis/go-redis/v9"
)

// TenantPrefix is what the hook of the target "hooked" puts before every key.
const TenantPrefix = "tenant:"

// tenantHook is a go-redis hook of the kind that applications have. It prefixes keys by
// editing a command's arguments in place, and wraps every error, redis.Nil included.
type tenantHook struct{}

func (tenantHook) DialHook(next redis.DialHook) redis.DialHook { return next }

func (tenantHook) ProcessHook(next redis.ProcessHook) redis.ProcessHook {
	return func(ctx context.Context, cmd redis.Cmder) error {
		err := addPrefix(cmd)
		if err == nil {
			err = next(ctx, cmd)
		}
		if err != nil {
			err = fmt.Errorf("tenant: %w", err)
			cmd.SetErr(err)
			return err
		}
		trimScanned(cmd)
		return nil
	}
}

func (tenantHook) ProcessPipelineHook(next redis.ProcessPipelineHook) redis.ProcessPipelineHook {
	return func(ctx context.Context, cmds []redis.Cmder) error {
		for _, cmd := range cmds {
			if err := addPrefix(cmd); err != nil {
				return err
			}
		}
		err := next(ctx, cmds)
		for _, cmd := range cmds {
			if cmd.Err() != nil {
				cmd.SetErr(fmt.Errorf("tenant: %w", cmd.Err()))
			} else {
				trimScanned(cmd)
			}
		}
		return err
	}
}

// addPrefix refuses a key that is no string. go-redis's own methods pass only strings, so
// an application's hook would miss such a key, and it would escape its tenant.
func addPrefix(cmd redis.Cmder) error {
	args := cmd.Args()
	for _, at := range keyPositions(cmd.Name(), args) {
		key, isString := args[at].(string)
		if !isString {
			return fmt.Errorf("argument %d of %s is a key, and yet a %T", at, cmd.Name(), args[at])
		}
		args[at] = TenantPrefix + key
	}
	return nil
}

// keyPositions returns where a command has its keys, or SCAN its pattern.
func keyPositions(command string, args []any) []int {
	end := len(args)
	count := func(at int) int {
		n, _ := strconv.Atoi(fmt.Sprint(args[at])) // the server refuses what is no number
		return n
	}
	span := func(first, limit, step int) (positions []int) {
		for at := first; at < min(limit, end); at += step {
			positions = append(positions, at)
		}
		return positions
	}
	switch command {
	case "acl", "asking", "auth", "client", "cluster", "command", "config", "dbsize", "discard", "echo", "exec", "flushall", "flushdb",
		"hello", "info", "multi", "ping", "readonly", "role", "script", "select", "time", "unwatch", "wait":
		return nil
	case "publish", "pubsub": // go-redis shows SUBSCRIBE to no hook, so a channel must keep its name
		return nil
	case "del", "exists", "mget", "pfcount", "pfmerge", "sdiff", "sdiffstore", "sinter", "sinterstore", "sunion", "sunionstore",
		"touch", "unlink", "watch":
		return span(1, end, 1)
	case "blmove", "copy", "geosearchstore", "lmove", "rename", "renamenx", "rpoplpush", "smove", "zrangestore":
		return span(1, 3, 1)
	case "blpop", "brpop", "bzpopmax", "bzpopmin":
		return span(1, end-1, 1)
	case "bitop":
		return span(2, end, 1)
	case "memory", "object", "xgroup", "xinfo":
		return span(2, 3, 1)
	case "mset", "msetnx":
		return span(1, end, 2)
	case "msetex":
		return span(2, 2+2*count(1), 2)
	case "lmpop", "sintercard", "zdiff", "zinter", "zintercard", "zmpop", "zunion":
		return span(2, 2+count(1), 1)
	case "blmpop", "bzmpop", "eval", "eval_ro", "evalsha", "evalsha_ro":
		return span(3, 3+count(2), 1)
	case "zdiffstore", "zinterstore", "zunionstore":
		return append(span(3, 3+count(2), 1), 1)
	case "xread", "xreadgroup":
		first := 1
		if command == "xreadgroup" {
			first = 4 // the group and the consumer can have any name
		}
		for _, at := range span(first, end, 1) {
			if strings.EqualFold(fmt.Sprint(args[at]), "streams") {
				return span(at+1, at+1+(end-at)/2, 1)
			}
		}
		return nil
	case "scan":
		for _, at := range span(2, end-1, 2) {
			if strings.EqualFold(fmt.Sprint(args[at]), "match") {
				return []int{at + 1}
			}
		}
		return nil
	}
	return span(1, 2, 1)
}

// trimScanned takes the prefix off the names in a reply to SCAN, typed or generic.
func trimScanned(cmd redis.Cmder) {
	if cmd.Name() != "scan" {
		return
	}
	switch cmd := cmd.(type) {
	case *redis.ScanCmd:
		names, _ := cmd.Val()
		for i, name := range names {
			names[i] = strings.TrimPrefix(name, TenantPrefix)
		}
	case *redis.Cmd:
		names := cmd.Val().([]any)[1].([]any)
		for i, name := range names {
			names[i] = strings.TrimPrefix(name.(string), TenantPrefix)
		}
	}
}
