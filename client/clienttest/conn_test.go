package clienttest_test

import (
	"net"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/rediskit/rediskit/bound"
	"github.com/rediskit/rediskit/client"
	"github.com/rediskit/rediskit/client/clienttest"
	"github.com/rediskit/rediskit/pipeline"
)

// ownClient connects as an application does that is given only an address.
func ownClient(t *testing.T, server *clienttest.Server) *client.Client {
	rdb := redis.NewClient(&redis.Options{Addr: net.JoinHostPort(server.Host(), server.Port()), DB: 3})
	t.Cleanup(func() { _ = rdb.Close() })
	return client.New(rdb)
}

func TestAClientOfTheAddressLosesOneReply(t *testing.T) {
	for _, ttl := range []time.Duration{0, time.Hour} {
		_, server := clienttest.New(t)
		hash := bound.NewHash[int](ownClient(t, server), "h").WithTTL(ttl)

		server.LoseNextReply()
		_, err := hash.IncrBy(t.Context(), "f", 1)
		require.ErrorIs(t, err, client.ErrUnknownOutcome)
		total, err := hash.IncrBy(t.Context(), "f", 1)
		require.NoError(t, err)
		assert.EqualValues(t, 2, total)
	}
}

func TestAHandWrittenIncrementWhoseReplyIsLostCountsTwice(t *testing.T) {
	_, server := clienttest.New(t)
	rdb := ownClient(t, server).Redis()
	server.LoseNextReply()
	total, err := rdb.Incr(t.Context(), "n").Result()
	require.NoError(t, err)
	assert.EqualValues(t, 2, total)
}

func TestReadsPassUntilAWriteLosesItsReply(t *testing.T) {
	for name, newBatch := range map[string]func(*client.Client) *pipeline.Batch{
		"pipeline":    pipeline.NewBatch,
		"transaction": pipeline.NewAtomicBatch,
	} {
		t.Run(name, func(t *testing.T) {
			c, server := clienttest.New(t)
			hash := bound.NewHash[int](c, "h")
			require.NoError(t, hash.Set(t.Context(), "f", 1))
			server.LoseNextWriteReply()

			reads := newBatch(c)
			pipeline.Queue(reads, hash.GetAllOp())
			pipeline.Queue(reads, hash.TTLOp())
			pipeline.Queue(reads, hash.ExistsOp())
			pipeline.Queue(reads, bound.NewValue[int](c, "v").GetOp())
			require.NoError(t, reads.Exec(t.Context()))

			mixed := newBatch(c)
			pipeline.Queue(mixed, hash.GetOp("f"))
			increment := pipeline.Queue(mixed, hash.IncrByOp("f", 1))
			require.Error(t, mixed.Exec(t.Context()))
			_, err := increment.Result()
			require.ErrorIs(t, err, client.ErrUnknownOutcome)
			assert.Equal(t, "2", server.HGet("h", "f"))
		})
	}
}

func TestTheAddressOutlastsAnOutage(t *testing.T) {
	_, server := clienttest.New(t)
	value := bound.NewValue[int](ownClient(t, server), "v")
	require.NoError(t, value.Set(t.Context(), 1))

	server.Miniredis.Close()
	_, err := value.Get(t.Context())
	require.Error(t, err)

	require.NoError(t, server.Restart())
	got, err := value.Get(t.Context())
	require.NoError(t, err)
	assert.Equal(t, 1, got)
}

func TestCloseEndsTheConnectionsOfOtherClients(t *testing.T) {
	defer goleak.VerifyNone(t, goleak.IgnoreCurrent())
	_, server := clienttest.Start()
	conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", server.Addr())
	require.NoError(t, err)
	defer conn.Close()
	_, err = conn.Write([]byte("*1\r\n$4\r\nPING\r\n"))
	require.NoError(t, err)
	reply := make([]byte, 64)
	_, err = conn.Read(reply)
	require.NoError(t, err)

	server.Close()
	_, err = conn.Read(reply)
	require.Error(t, err)
}
