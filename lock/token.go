package lock

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/rediskit/rediskit/internal/engine"
)

// exclusive is the number of permits of a claim that must be the only holder.
const exclusive = 0

// newToken returns the text by which the server knows a claim. The scripts read the
// Locker's id and the number of permits from it.
func newToken(id string, serial uint64, permits int) string {
	token := id + ":" + strconv.FormatUint(serial, 36)
	if permits == exclusive {
		return token
	}
	return token + "/" + strconv.Itoa(permits)
}

// ticket is what another process must know to take over a lease.
type ticket struct {
	token      string
	permits    int
	fence      int64
	unanswered bool // an acquire with the token may still arrive
}

const unansweredMark = ".u"

var ticketForm = regexp.MustCompile(`^([A-Z2-7]{16}:[0-9a-z]{1,13}(?:/([1-9][0-9]{0,9}))?)\.([1-9][0-9]{0,17})(?:\.u)?$`)

func (t ticket) String() string {
	text := fmt.Sprintf("%s.%d", t.token, t.fence)
	if t.unanswered {
		text += unansweredMark
	}
	return text
}

func parseTicket(text string) (ticket, error) {
	parts := ticketForm.FindStringSubmatch(text)
	if parts == nil {
		return ticket{}, engine.Invalid("the token is not one that Lease.Token has returned")
	}
	// The form admits only numbers that fit, and no number of permits means exclusive.
	permits, _ := strconv.Atoi(parts[2])
	fence, _ := strconv.ParseInt(parts[3], 10, 64)
	return ticket{token: parts[1], permits: permits, fence: fence, unanswered: strings.HasSuffix(text, unansweredMark)}, nil
}
