package lock

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestOptionsAndRatesNameWhatIsWrong(t *testing.T) {
	for _, c := range []struct {
		err  error
		want string
	}{
		{Options{TTL: minTTL, MaxHold: minTTL, MinHold: time.Millisecond, Replicas: 1}.check(), ""},
		{Options{TTL: 30}.check(), "TTL"},
		{Options{TTL: time.Second, MaxHold: -1}.check(), "MaxHold"},
		{Options{TTL: time.Second, MinHold: 60}.check(), "MinHold"},
		{Options{TTL: time.Second, Replicas: -1}.check(), "Replicas"},
		{Rate{Count: 1, Per: time.Millisecond, Burst: 1}.check(), ""},
		{Rate{Per: time.Second, Burst: 1}.check(), "Count is 0"},
		{Rate{Count: 1, Per: time.Second, Burst: -1}.check(), "Burst -1"},
		{Rate{Count: 1, Per: 60, Burst: 1}.check(), "time.Minute"},
		{Rate{Count: 1, Per: 24 * time.Hour, Burst: 40_000}.check(), "100 years"},
	} {
		if c.want == "" {
			assert.NoError(t, c.err)
		} else {
			assert.ErrorContains(t, c.err, c.want)
		}
	}
}
