package engine

import (
	"context"
	"slices"

	"github.com/redis/go-redis/v9"
)

// Do sends r by itself, with retries. Its results are those of a Call.
func (c *Conn) Do(ctx context.Context, r *Request) (any, error) {
	reply, _, err := c.do(ctx, r)
	return reply, err
}

// do also reports whether an attempt went unanswered.
func (c *Conn) do(ctx context.Context, r *Request) (reply any, unanswered bool, err error) {
	err = c.Usable(ctx)
	if err == nil && r.Fresh {
		err = c.CheckHome(r.Key)
	}
	if err != nil {
		return nil, false, err
	}
	reply, err = c.sendOne(ctx, r, false)
	if err == nil && (r.FollowUp == nil || r.FollowUp(r, reply, nil) == nil) {
		return reply, false, nil
	}
	call := &Call{Request: r, Reply: reply, Err: err, delegated: !r.mustWrap()}
	if call.delegated && err != nil && Transient(err) { // go-redis has retried it
		call.conclude(ctx)
	} else {
		(&Runner{Conn: c}).settle(ctx, []*Call{call}, 0)
	}
	return call.Reply, call.unsure, call.Err
}

// sendOne makes one attempt at one command.
func (c *Conn) sendOne(ctx context.Context, r *Request, withSource bool) (reply any, err error) {
	cmd := r.command(ctx, new(speller).words(r, withSource))
	if !r.mustWrap() {
		stopped := c.Redis.Process(ctx, cmd)
		reply, err = outcome(cmd, r.Reader != nil, stopped)
		c.noteKey(r, cmd)
		c.learnFrom(ctx, r, err)
		return reply, err
	}

	c.idle.beforeWrite(ctx, c, r.Key, false)
	wrapped := &unrepeatable{Cmder: cmd}
	var stopped error
	if c.queues && c.Topology != Single {
		// An automatic pipeline over a Cluster needs the same care as one of ours.
		wrapped.redirectable = true
		stopped = execute(ctx, c.Redis.Pipeline(), []redis.Cmder{wrapped})
	} else {
		stopped = c.Redis.Process(ctx, wrapped)
		if stopped == nil && !c.queues {
			wrapped.handled = true
		}
	}
	reply, err = outcome(wrapped, r.Reader != nil, stopped)
	c.noteKey(r, cmd)
	c.learnFrom(ctx, r, err)
	return reply, err
}

// learnFrom notes what an error says about the connection.
func (c *Conn) learnFrom(ctx context.Context, r *Request, err error) {
	switch {
	case err == nil:
	case Transient(err):
		c.reloadSlots(ctx)
		c.idle.afterFailure(ctx, c, r.Key)
	case !r.Foreign && Says(err, "CROSSSLOT"):
		c.enforcesSlots.Store(true)
	}
}

// send makes one attempt at every command, in one round trip.
func (r *Runner) send(ctx context.Context, commands []*Call) {
	commands = withChecks(commands)
	r.RoundTrips++
	r.Commands += int64(len(commands))
	// A hook's panic must not end the process from a goroutine of the library.
	panicked := Recovering(func() error {
		r.transmit(ctx, commands)
		return nil
	})
	for _, command := range commands {
		if panicked != nil {
			command.Reply, command.Err = nil, panicked
		}
		command.merged = false
	}
	for _, command := range commands {
		if command.parts != nil {
			r.Conn.split(command)
		}
	}
}

// withChecks puts the Check of each merged command behind it.
func withChecks(commands []*Call) []*Call {
	hasCheck := func(command *Call) bool { return command.parts != nil && command.parts.check != nil }
	if !slices.ContainsFunc(commands, hasCheck) {
		return commands
	}
	all := make([]*Call, 0, len(commands)+1)
	for _, command := range commands {
		all = append(all, command)
		if hasCheck(command) {
			all = append(all, command.parts.check)
		}
	}
	return all
}

func (r *Runner) transmit(ctx context.Context, commands []*Call) {
	c := r.Conn
	// As in go-redis's own pipelines, the cache does not answer here.
	if only := commands[0]; len(commands) == 1 && !r.Atomic && !c.MayCache(only.Request) {
		only.delegated = !only.mustWrap()
		only.Reply, only.Err = c.sendOne(ctx, only.Request, only.withSource)
		return
	}

	// A Ring does not retry a pipeline, and one wrapped command ends the retries of all.
	delegated := !r.Atomic && c.Topology != Ring && !slices.ContainsFunc(commands, (*Call).mustWrap)
	cmds := r.commandsFor(ctx, commands)
	swearIn(commands, cmds)
	if !delegated {
		c.wrap(ctx, commands, cmds, r.Atomic)
	}
	pipe := c.Redis.Pipeline()
	if r.Atomic {
		pipe = c.Redis.TxPipeline()
	}
	stopped := execute(ctx, pipe, cmds)

	var lastErr error
	for i, command := range commands {
		command.delegated = delegated
		if command.withdrawn() {
			c.hooks.Store(keysEdited)
			command.Reply, command.Err = nil, errSendAlone
			continue
		}
		command.Reply, command.Err = outcome(cmds[i], command.Reader != nil, stopped)
		c.noteKey(command.Request, cmds[i])
		if command.Err != nil && (lastErr == nil || command.Err.Error() != lastErr.Error()) {
			lastErr = command.Err
			c.learnFrom(ctx, command.Request, lastErr)
		}
	}
}

// commandsFor makes the go-redis commands of a pipeline.
func (r *Runner) commandsFor(ctx context.Context, commands []*Call) []redis.Cmder {
	withSource := r.sourcesFor(ctx, commands)
	words := 0
	for _, command := range commands {
		words += command.maxWords()
	}
	s := speller{room: make([]any, words)}
	cmds := make([]redis.Cmder, len(commands))
	for i, command := range commands {
		cmds[i] = command.command(ctx, s.words(command.Request, command.withSource || withSource[command]))
	}
	return cmds
}

// wrap replaces those of cmds that go-redis must not repeat. On a Ring that is all: only
// the wrapper shows that a hook has stopped the commands of one shard.
func (c *Conn) wrap(ctx context.Context, commands []*Call, cmds []redis.Cmder, all bool) {
	wrappers := make([]unrepeatable, len(cmds))
	redirectable := c.Topology != Single && c.Topology != Ring
	for i, command := range commands {
		if all || c.Topology == Ring || command.mustWrap() {
			c.idle.beforeWrite(ctx, c, command.Key, true)
			wrappers[i] = unrepeatable{Cmder: cmds[i], redirectable: redirectable}
			cmds[i] = &wrappers[i]
		}
	}
}

// execute runs cmds in pipe. It returns an error that may have kept some from running, such as
// a hook's, but not the server's reply to one of them.
func execute(ctx context.Context, pipe redis.Pipeliner, cmds []redis.Cmder) error {
	_ = pipe.BatchProcess(ctx, cmds...) // it only queues
	_, err := pipe.Exec(ctx)
	if _, fromServer := serverText(err); fromServer && slices.ContainsFunc(cmds, func(cmd redis.Cmder) bool { return cmd.Err() != nil }) {
		return nil
	}
	return err
}
