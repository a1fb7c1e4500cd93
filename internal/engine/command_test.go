package engine

import (
	"errors"
	"testing"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
)

func TestTheOutcomeOfAWrappedCommand(t *testing.T) {
	stopped := errors.New("a hook has stopped it")
	answer := func(u *unrepeatable) {
		u.Cmder.(*redis.Cmd).SetVal("reply")
		u.SetErr(nil)
	}
	for name, c := range map[string]struct {
		happen  func(*unrepeatable)
		typed   bool
		stopped error
		want    any
		wantErr error
	}{
		"a reply":                     {happen: answer, want: "reply"},
		"a reply, and a hook's error": {happen: answer, stopped: stopped, want: "reply"},
		"a miss":                      {happen: func(u *unrepeatable) { u.SetErr(redis.Nil) }},
		"nothing":                     {happen: func(*unrepeatable) {}, wantErr: errUnanswered},
		"only a hook's error":         {happen: func(*unrepeatable) {}, stopped: stopped, wantErr: stopped},
		"a mock's reply":              {happen: func(u *unrepeatable) { u.val = int64(3) }, want: int64(3)},
		"a mock's reply, when typed":  {happen: func(u *unrepeatable) { u.val = true }, typed: true, wantErr: errUnanswered},
	} {
		u := &unrepeatable{Cmder: redis.NewCmd(t.Context(), "incr", "k")}
		c.happen(u)
		reply, err := outcome(u, c.typed, c.stopped)
		assert.Equal(t, c.want, reply, name)
		assert.Equal(t, c.wantErr, err, name)
	}
}
