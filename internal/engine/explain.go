package engine

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/redis/go-redis/v9"
)

// introduced names the Redis version that brought each command which a supported server
// may lack.
var introduced = map[any]string{
	"hexpire": "7.4", "hpexpire": "7.4", "hpttl": "7.4", "hpersist": "7.4",
	"bitfield": "3.2", "zdiffstore": "6.2", "geohash": "3.2", "geosearchstore": "6.2",
}

// explain turns the error of r into the one that callers test for.
func explain(r *Request, err error) error {
	if r.Script != nil {
		for code, sentinel := range r.Script.errors {
			if Says(err, code) {
				return sentinel
			}
		}
	}
	if !r.Foreign && absent(err) {
		return ErrNotFound
	}
	err = withoutData(err)
	switch {
	case errors.Is(err, redis.ErrClosed) && !errors.Is(err, ErrClosed):
		return fmt.Errorf("%w: %w", ErrClosed, err)
	case Says(err, "WRONGTYPE"):
		return fmt.Errorf("%w: %w", ErrWrongType, err)
	case Says(err, "would overflow"), Says(err, "would produce NaN or Infinity"):
		return fmt.Errorf("%w: %w", ErrOverflow, err)
	case Says(err, "CROSSSLOT"):
		return fmt.Errorf("%w: %w", ErrCrossSlot, err)
	case unknownCommand(err) && introduced[r.Command] != "":
		name := strings.ToUpper(fmt.Sprint(r.Command))
		return fmt.Errorf("%w: %s needs Redis %s: %w", ErrUnsupported, name, introduced[r.Command], err)
	case unknownCommand(err):
		return fmt.Errorf("%w: %w", ErrUnsupported, err)
	}
	return err
}

// absent reports whether the server says that a key, index or member does not exist.
func absent(err error) bool {
	return Says(err, "no such key") || Says(err, "index out of range") ||
		Says(err, "could not decode requested zset member") || Says(err, "member ") && Says(err, " does not exist")
}

// quotedData matches the places where a server's errors repeat keys and arguments.
var quotedData = regexp.MustCompile(`(?s), with args beginning with.*|'.*' (key|channel)\b`)

func withoutData(err error) error {
	if _, fromServer := serverText(err); !fromServer {
		return err
	}
	text := quotedData.ReplaceAllString(err.Error(), "$1")
	if text == err.Error() {
		return err
	}
	return &reworded{text, err}
}
