package engine

import "slices"

// history records, while a round trip is read backwards, what came after the call at hand.
// It keeps the rule that a call is never sent again once a later one on its key may have run.
type history struct {
	byKey  map[string]trace
	all    trace // of every later call
	opaque trace // of later calls whose keys are unknown
}

// trace is what later calls did to one key.
type trace struct {
	read    bool  // one has returned what it saw
	written bool  // one may have written and will not be sent again
	resent  *Call // one of the writes that may have run and will be sent again
}

// forbids reports whether sending call again would overtake a later call.
func (h *history) forbids(call *Call) bool {
	if call.parts != nil {
		return slices.ContainsFunc(call.parts.members, h.forbids)
	}
	if call.Opaque {
		return h.all.forbids(call)
	}
	for _, key := range call.Others {
		if h.byKey[key].forbids(call) {
			return true
		}
	}
	return h.opaque.forbids(call) || h.byKey[call.Key].forbids(call)
}

func (t trace) forbids(call *Call) bool {
	// Idempotent writes of one kind, all sent again in order, end as they would have.
	replayed := t.resent == nil || t.resent.Name == call.Name && call.replayable()
	return t.written || !replayed || t.read && call.Effect != Read
}

// replayable reports whether what c writes depends on nothing that is stored.
func (c *Call) replayable() bool {
	return (c.Effect == Idempotent || c.Effect == Guarded) && len(c.Others) == 0 && !c.Foreign
}

// addOutcome records a call after its attempt, unless it has neither changed nor shown anything.
func (h *history) addOutcome(call *Call, resent bool) {
	idle := resent || call.Err != nil && (call.Effect == Read || call.failureKind() == notRun)
	if call.unsure || !idle {
		h.add(call, resent)
	}
}

// add records a call that may have run.
func (h *history) add(call *Call, resent bool) {
	if call.parts != nil {
		for _, member := range call.parts.members {
			h.add(member, resent)
		}
		return
	}
	h.all = h.all.with(call, resent)
	if call.Opaque {
		h.opaque = h.opaque.with(call, resent)
		return
	}
	if h.byKey == nil {
		h.byKey = make(map[string]trace)
	}
	h.byKey[call.Key] = h.byKey[call.Key].with(call, resent)
	for _, key := range call.Others {
		h.byKey[key] = h.byKey[key].with(call, resent)
	}
}

func (t trace) with(call *Call, resent bool) trace {
	switch {
	case call.Effect == Read:
		t.read = true
	case resent && call.replayable() && (t.resent == nil || t.resent.Name == call.Name):
		t.resent = call
	default:
		t.written = true
	}
	return t
}
