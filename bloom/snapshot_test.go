package bloom_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rediskit/rediskit/bloom"
	"github.com/rediskit/rediskit/client"
	"github.com/rediskit/rediskit/client/clienttest"
	"github.com/rediskit/rediskit/codec"
)

func tinyFilter[T any](t *testing.T) *bloom.Filter[T] {
	c, _ := clienttest.New(t)
	return bloom.New[T](c, "f", bloom.Config{Capacity: 20, ErrorRate: 1e-6, Shards: 2})
}

func snapshotOf[T any](t *testing.T, f *bloom.Filter[T], items ...T) *bloom.Snapshot[T] {
	_, err := f.Create(t.Context())
	require.NoError(t, err)
	_, err = f.AddMany(t.Context(), items)
	require.NoError(t, err)
	s, err := f.Snapshot(t.Context())
	require.NoError(t, err)
	return s
}

func fileOf[T any](t *testing.T, s *bloom.Snapshot[T]) []byte {
	var file bytes.Buffer
	n, err := s.WriteTo(&file)
	require.NoError(t, err)
	require.EqualValues(t, file.Len(), n)
	return file.Bytes()
}

func assertAnswer[T any](t *testing.T, s *bloom.Snapshot[T], item T, want bool) {
	t.Helper()
	found, err := s.Contains(item)
	require.NoError(t, err)
	assert.Equal(t, want, found, "%v", item)
}

func looksUpWithoutAllocating[T any](t *testing.T, present, absent T) {
	taken := snapshotOf(t, tinyFilter[T](t), present)
	read, err := bloom.ReadSnapshot[T](bytes.NewReader(fileOf(t, taken)))
	require.NoError(t, err)
	for _, s := range []*bloom.Snapshot[T]{taken, read} {
		assertAnswer(t, s, present, true)
		assertAnswer(t, s, absent, false)
		assert.Zero(t, testing.AllocsPerRun(100, func() { _, _ = s.Contains(present) }), "%T", present)
	}
}

func TestSnapshotLookupsDoNotAllocate(t *testing.T) {
	type (
		userID int32
		email  string
	)
	looksUpWithoutAllocating(t, strings.Repeat("long", 300), "")
	looksUpWithoutAllocating[email](t, "a@example.com", "b@example.com")
	looksUpWithoutAllocating(t, 123456, 7)
	looksUpWithoutAllocating[int64](t, math.MinInt64, math.MaxInt64)
	looksUpWithoutAllocating[uint64](t, math.MaxUint64, 0)
	looksUpWithoutAllocating[userID](t, -4000, 4000)
	looksUpWithoutAllocating(t, time.Hour, time.Minute)
}

type hexID int

func (id hexID) MarshalText() ([]byte, error) { return fmt.Appendf(nil, "%x", int(id)), nil }

func TestASnapshotEncodesItemsAsItsFilterDoes(t *testing.T) {
	assertAnswer(t, snapshotOf(t, tinyFilter[hexID](t), 255), 255, true)
	assertAnswer(t, snapshotOf(t, tinyFilter[float64](t), 2.5), 2.5, true)

	quoted := codec.JSON[string]()
	taken := snapshotOf(t, tinyFilter[string](t).WithCodec(quoted), "a")
	assertAnswer(t, taken, "a", true)

	read, err := bloom.ReadSnapshot[string](bytes.NewReader(fileOf(t, taken)))
	require.NoError(t, err)
	_, err = read.Contains("a")
	require.ErrorIs(t, err, client.ErrInvalid, "the default codec would call it absent")
	assert.ErrorContains(t, err, "WithCodec")
	assertAnswer(t, read.WithCodec(quoted), "a", true)
	_, err = read.WithCodec(nil).Contains("a")
	assert.ErrorIs(t, err, client.ErrInvalid)
}

func TestANilSnapshotIsNoFilter(t *testing.T) {
	for _, s := range []*bloom.Snapshot[int]{nil, {}} {
		_, err := s.Contains(1)
		assert.ErrorIs(t, err, bloom.ErrNoFilter)
		_, err = s.WriteTo(io.Discard)
		assert.ErrorIs(t, err, bloom.ErrNoFilter)
		assert.Zero(t, s.Taken())
	}
}

// The file has two shards that have grown, and holds item0 to item99.
func storedSnapshot(t *testing.T) []byte {
	file, err := os.ReadFile("testdata/v1.snapshot")
	require.NoError(t, err)
	return file
}

func TestSnapshotVersion1StaysReadable(t *testing.T) {
	file := storedSnapshot(t)
	input := bytes.NewBuffer(append(slices.Clone(file), "more"...))
	s, err := bloom.ReadSnapshot[string](iotest.OneByteReader(input))
	require.NoError(t, err)
	assert.Equal(t, "more", input.String())
	for i := range 200 {
		assertAnswer(t, s, "item"+strconv.Itoa(i), i < 100)
	}
	assert.Equal(t, "2027-01-04", s.Taken().UTC().Format(time.DateOnly))
	assert.Equal(t, file, fileOf(t, s))
}

func TestADamagedSnapshotFileIsRefused(t *testing.T) {
	file := storedSnapshot(t)
	refused := func(data []byte, words string) {
		s, err := bloom.ReadSnapshot[string](bytes.NewReader(data))
		require.ErrorIs(t, err, bloom.ErrFormat)
		require.ErrorContains(t, err, words)
		require.Nil(t, s)
	}
	for at := range file {
		refused(file[:at], "truncated")
		damaged := slices.Clone(file)
		damaged[at] ^= 1 << (at % 8)
		refused(damaged, "snapshot")
	}
	refused(append([]byte("rkbsnap\x02"), file[8:]...), "version")
	refused([]byte(strings.Repeat("text", 100)), "not a snapshot")
}

func TestASnapshotPassesOnErrorsOfItsFile(t *testing.T) {
	broken := errors.New("the disk is broken")
	_, err := bloom.ReadSnapshot[int](iotest.ErrReader(broken))
	assert.ErrorIs(t, err, broken)

	r, w := io.Pipe()
	r.CloseWithError(broken)
	_, err = snapshotOf(t, tinyFilter[int](t), 1).WriteTo(w)
	assert.ErrorIs(t, err, broken)
}
