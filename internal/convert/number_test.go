package convert

import (
	"math"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestWholeNumbersAreReadExactly(t *testing.T) {
	for data, want := range map[string]int64{
		"42":                       42,
		"42.0":                     42,
		"-42.000":                  -42,
		"+100.0":                   100,
		"-0.0":                     0,
		"0e99999999999":            0,
		"1e+15":                    1e15,
		"1.25E7":                   12500000,
		"4200e-2":                  42,
		"0.042e3":                  42,
		"9007199254740993.0":       1<<53 + 1,
		"9223372036854775807.0":    math.MaxInt64,
		"-9.223372036854775808e18": math.MinInt64,
	} {
		got, err := ParseInt(data, 64)
		assert.NoError(t, err, data)
		assert.Equal(t, want, got, data)
	}
}

func TestOtherNumbersAreNoIntegers(t *testing.T) {
	for want, inputs := range map[error][]string{
		errFraction:       {"42.5", "42.00000000000000000001", "1e-1", "1e-99999999999"},
		strconv.ErrRange:  {"9223372036854775808", "9223372036854775808.0", "1e19", "1e99999999999"},
		strconv.ErrSyntax: {"", ".0", "42.", "1e", "42.0.0", " 42", "42.0\n", "0x10", "1_000", "NaN", "Inf"},
	} {
		for _, data := range inputs {
			_, err := ParseInt(data, 64)
			assert.Same(t, want, err, data)
		}
	}
}

func TestUnsignedNumbersKeepTheirRange(t *testing.T) {
	for _, test := range []struct {
		data string
		bits int
		want uint64
		err  error
	}{
		{"18446744073709551615.0", 64, math.MaxUint64, nil},
		{"255.0", 8, 255, nil},
		{"-0.0", 8, 0, nil},
		{"256.0", 8, 0, strconv.ErrRange},
		{"-1.0", 64, 0, strconv.ErrRange},
	} {
		got, err := parseUint(test.data, test.bits)
		assert.Equal(t, test.err, err, test.data)
		assert.Equal(t, test.want, got, test.data)
	}
}
