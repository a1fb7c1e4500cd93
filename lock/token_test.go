package lock

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/rediskit/rediskit/client"
)

const someID = "ABCDEFGHIJKLMN27"

func TestATicketSurvivesItsText(t *testing.T) {
	for text, want := range map[string]ticket{
		someID + ":z.7":                        {token: newToken(someID, 35, exclusive), fence: 7},
		someID + ":10/5.1798896000123456.u":    {token: newToken(someID, 36, 5), permits: 5, fence: 1798896000123456, unanswered: true},
		someID + ":3w5e11264sgsf/2147483647.1": {token: newToken(someID, math.MaxUint64, readers), permits: readers, fence: 1},
	} {
		assert.Equal(t, text, want.String())
		got, err := parseTicket(text)
		assert.NoError(t, err)
		assert.Equal(t, want, got)
	}
}

func TestOtherTextIsNoTicket(t *testing.T) {
	for _, text := range []string{"", "released", someID + ":1", someID + ":1.0", someID + ":1/0.7", someID + ":1.7\n", "a:1.7", someID + ":1.99999999999999999999"} {
		_, err := parseTicket(text)
		assert.ErrorIs(t, err, client.ErrInvalid, text)
	}
}
