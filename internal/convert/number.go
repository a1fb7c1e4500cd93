package convert

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// maxDigits is the length of the largest uint64.
const maxDigits = 20

var (
	decimal     = regexp.MustCompile(`^([+-]?)(\d+)(?:\.(\d+))?(?:[eE]([+-]?\d+))?$`)
	errFraction = fmt.Errorf("%w: the number is not whole", strconv.ErrSyntax)
)

// ParseInt reads a whole number of that many bits. It may be written as a float
// is, such as 42.0 or 1e+15, and is read exactly.
func ParseInt(data string, bits int) (int64, error) { return parseWhole(data, bits, strconv.ParseInt) }

func parseUint(data string, bits int) (uint64, error) {
	return parseWhole(data, bits, strconv.ParseUint)
}

func parseWhole[N int64 | uint64](data string, bits int, parse func(string, int, int) (N, error)) (N, error) {
	n, err := parse(data, 10, bits)
	if err == nil {
		return n, nil
	}
	plain, err := plainInteger(data)
	if err != nil {
		return 0, err
	}
	n, err = parse(plain, 10, bits)
	if err != nil { // it is an integer, so it is too large, or negative for an unsigned type
		return 0, strconv.ErrRange
	}
	return n, nil
}

// plainInteger rewrites a whole number without its point and exponent. It moves
// digits, because a float64 would round numbers past 2^53.
func plainInteger(data string) (string, error) {
	match := decimal.FindStringSubmatch(data)
	if match == nil {
		return "", strconv.ErrSyntax
	}
	sign := strings.TrimPrefix(match[1], "+")
	fraction := match[3]
	digits := strings.TrimLeft(match[2]+fraction, "0")
	if digits == "" {
		return "0", nil
	}
	// A missing exponent gives 0, and a huge one the nearest int32. Both serve.
	exponent, _ := strconv.ParseInt(match[4], 10, 32)
	significant := strings.TrimRight(digits, "0")
	zeros := exponent + int64(len(digits)-len(significant)-len(fraction))
	if zeros < 0 {
		return "", errFraction
	}
	if zeros > maxDigits {
		return "", strconv.ErrRange
	}
	return sign + significant + strings.Repeat("0", int(zeros)), nil
}

// The errors of strconv quote their input. These two return only the cause, so
// that no stored value gets into a log.

func parseFloat(data string, bits int) (float64, error) {
	f, err := strconv.ParseFloat(data, bits)
	return f, errors.Unwrap(err)
}

func parseBool(data string) (bool, error) {
	b, err := strconv.ParseBool(data)
	return b, errors.Unwrap(err)
}
