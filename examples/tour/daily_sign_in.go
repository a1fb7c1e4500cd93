package main

import (
	"context"
	"fmt"
	"time"

	"github.com/rediskit/rediskit/bound"
	"github.com/rediskit/rediskit/client"
	"github.com/rediskit/rediskit/pipeline"
)

// dailySignIn marks every third day of 2020, and counts days between dates.
func dailySignIn(ctx context.Context, c *client.Client) (string, error) {
	date := func(year int, month time.Month, day int) time.Time {
		return time.Date(year, month, day, 0, 0, 0, 0, time.UTC)
	}
	newYear := date(2020, 1, 1)
	days := bound.NewCalendar(c, "sign:1001", newYear)

	b := pipeline.NewBatch(c)
	for day := newYear; day.Year() == 2020; day = day.AddDate(0, 0, 3) {
		pipeline.Queue(b, days.MarkOp(day))
	}
	if err := b.Exec(ctx); err != nil {
		return "", err
	}

	year, err := days.Count(ctx, newYear, date(2020, 12, 31))
	if err != nil {
		return "", err
	}
	january, err := days.Count(ctx, newYear, date(2020, 1, 31))
	if err != nil {
		return "", err
	}
	signed, err := days.Has(ctx, date(2021, 1, 27))
	return fmt.Sprintf("%d in 2020, %d in January, on 2021-01-27: %v", year, january, signed), err
}
