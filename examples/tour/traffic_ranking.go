package main

import (
	"cmp"
	"context"
	"fmt"
	"math/big"
	"strconv"
	"strings"

	"github.com/rediskit/rediskit/bound"
	"github.com/rediskit/rediskit/client"
	"github.com/rediskit/rediskit/codec"
	"github.com/rediskit/rediskit/scan"
)

// cents stores an amount as "12.34", and keeps it exact. With a decimal library, use
// codec.Text and scan.SumDecimal instead.
var cents = codec.Funcs(
	func(n int64) (string, error) { return big.NewRat(n, 100).FloatString(2), nil },
	func(text string) (int64, error) {
		whole, fraction, _ := strings.Cut(text, ".")
		if len(fraction) > 2 {
			return 0, fmt.Errorf("%q has more than two decimals", text)
		}
		return strconv.ParseInt(whole+(fraction + "00")[:2], 10, 64)
	},
)

// trafficRanking sums one type of a large hash of <user>:<type>:<date> by user, without
// blocking the server.
func trafficRanking(ctx context.Context, c *client.Client, fields int) (string, error) {
	flows := bound.NewHash[int64](c, "flows").WithCodec(cents)
	sample := func(yield func(string, int64) bool) {
		for i := range fields {
			user, kind, day := i/100, i%4, 1+i%100/4
			if !yield(fmt.Sprintf("%d:%d:202001%02d", user, kind, day), int64(user%199*10+kind)) {
				return
			}
		}
	}
	if err := flows.SetSeq(ctx, sample); err != nil {
		return "", err
	}

	totals, err := scan.Group(flows.Scan(ctx, scan.Options{Match: "*:1:*"}), func(e scan.Entry[int64]) (string, int64) {
		user, _, _ := strings.Cut(e.Field, ":")
		return user, e.Value
	}, scan.Sum)
	if err != nil {
		return "", err
	}
	var top []string
	for _, r := range scan.Top(totals, 3, cmp.Compare) {
		top = append(top, fmt.Sprintf("user %s %d.%02d", r.Key, r.Value/100, r.Value%100))
	}
	return fmt.Sprintf("%s; %d users in %d fields", strings.Join(top, ", "), len(totals), fields), nil
}
