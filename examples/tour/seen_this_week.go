package main

import (
	"context"
	"fmt"
	"time"

	"github.com/rediskit/rediskit/bloom"
	"github.com/rediskit/rediskit/client"
)

// seenThisWeek remembers what a user was shown for seven days, here across New Year.
// Each day's filter starts at about 2 KB, grows if it must, and expires by itself.
func seenThisWeek(ctx context.Context, c *client.Client) (string, error) {
	now := time.Date(2020, 12, 29, 12, 0, 0, 0, time.UTC)
	seen := bloom.NewRolling[string](c, "seen:1001",
		bloom.Config{Capacity: 500, ErrorRate: 0.0001},
		bloom.Window{Period: 24 * time.Hour, Keep: 7, Now: func() time.Time { return now }}) // leave Now out in production

	if _, err := seen.AddMany(ctx, []string{"video:1", "video:2"}); err != nil {
		return "", err
	}
	for days := 0; ; days++ {
		remembered, err := seen.Contains(ctx, "video:1")
		if err != nil || !remembered {
			return fmt.Sprintf("seen for %d days, forgotten on %s", days, now.Format(time.DateOnly)), err
		}
		now = now.AddDate(0, 0, 1)
	}
}
