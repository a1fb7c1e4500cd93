package main

import (
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/rediskit/rediskit/client"
)

const oneDay = 24 * time.Hour

var (
	origin = time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC)
	// The queries are about March.
	firstDate, lastDate = date(60), date(90)

	// calendarData is a year in which seven days of eight are marked.
	calendarData = &fixture{commands: func(*kit) [][]any { return [][]any{{"set", "{k}Days", strings.Repeat("\x7f", 46)}} }}
)

func date(day int) time.Time { return origin.Add(time.Duration(day) * oneDay) }

func dayOf(t time.Time) int64 { return int64(t.Sub(origin) / oneDay) }

func marked(data string, day int64) bool {
	return day >= 0 && day/8 < int64(len(data)) && data[day/8]&(0x80>>(day%8)) != 0
}

// getDays reads the whole calendar, which is too short for GETRANGE to pay.
func getDays(_ *kit, r sender, _ int) redis.Cmder { return r.Get(ctx, "{k}Days") }

func markedDays(data string) []time.Time {
	first, last := dayOf(firstDate), dayOf(lastDate)
	days := make([]time.Time, 0, last-first+1)
	for day := first; day <= last; day++ {
		if marked(data, day) {
			days = append(days, date(int(day)))
		}
	}
	return days
}

func streak(data string) (n int64) {
	day := dayOf(lastDate)
	if !marked(data, day) {
		day--
	}
	for marked(data, day-n) {
		n++
	}
	return n
}

func longestStreak(data string) (longest int64) {
	var n int64
	for day, last := dayOf(firstDate), dayOf(lastDate); day <= last; day++ {
		if n++; !marked(data, day) {
			n = 0
		}
		longest = max(longest, n)
	}
	return longest
}

var calendarOperations = []operation{
	op("Calendar.Mark", calendarData,
		func(k *kit, i int) client.Op[bool] { return k.days.MarkOp(date(i)) },
		func(_ *kit, r sender, i int) redis.Cmder { return r.SetBit(ctx, "{k}Days", dayOf(date(i)), 1) },
		asPositive, oneSize),
	op("Calendar.Unmark", calendarData,
		func(k *kit, i int) client.Op[bool] { return k.days.UnmarkOp(date(i)) },
		func(_ *kit, r sender, i int) redis.Cmder { return r.SetBit(ctx, "{k}Days", dayOf(date(i)), 0) },
		asPositive, oneSize),
	op("Calendar.Has", calendarData,
		func(k *kit, i int) client.Op[bool] { return k.days.HasOp(date(i)) },
		func(_ *kit, r sender, i int) redis.Cmder { return r.GetBit(ctx, "{k}Days", dayOf(date(i))) },
		asPositive, oneSize),
	op("Calendar.Count", calendarData,
		func(k *kit, _ int) client.Op[int64] { return k.days.CountOp(firstDate, lastDate) },
		func(_ *kit, r sender, _ int) redis.Cmder {
			return r.BitCount(ctx, "{k}Days", &redis.BitCount{Start: dayOf(firstDate), End: dayOf(lastDate), Unit: "BIT"})
		},
		asInt, oneSize),
	op("Calendar.Days", calendarData,
		func(k *kit, _ int) client.Op[[]time.Time] { return k.days.DaysOp(firstDate, lastDate) },
		getDays, then(asString, markedDays), oneSize),
	op("Calendar.Streak", calendarData,
		func(k *kit, _ int) client.Op[int64] { return k.days.StreakOp(lastDate) },
		getDays, then(asString, streak), oneSize),
	op("Calendar.LongestStreak", calendarData,
		func(k *kit, _ int) client.Op[int64] { return k.days.LongestStreakOp(firstDate, lastDate) },
		getDays, then(asString, longestStreak), oneSize),
}
