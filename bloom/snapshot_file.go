package bloom

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/rediskit/rediskit/client"
)

// A snapshot's file is a preamble, the string of each shard, and the XXH3-64 of all that.
// docs/formats.md describes it.
type preamble struct {
	Magic    [7]byte
	Version  uint8
	Taken    int64 // Unix time in nanoseconds
	Shards   uint16
	OwnCodec bool
}

const (
	fileMagic   = "rkbsnap"
	fileVersion = 1
)

var (
	errNoSnapshot    = fmt.Errorf("%w: the file is not a snapshot", ErrFormat)
	errFileVersion   = fmt.Errorf("%w: the snapshot's format version is unknown", ErrFormat)
	errFileTruncated = fmt.Errorf("%w: the snapshot is truncated", ErrFormat)
	errFileDamaged   = fmt.Errorf("%w: the snapshot is damaged", ErrFormat)
)

// WriteTo writes the snapshot in the form that [ReadSnapshot] reads, and returns the
// number of bytes written. Every later release reads that form.
func (s *Snapshot[T]) WriteTo(w io.Writer) (int64, error) {
	written, err := s.write(w)
	if err != nil {
		return written, &client.Error{Op: "bloom.Snapshot.WriteTo", Err: err}
	}
	return written, nil
}

func (s *Snapshot[T]) write(w io.Writer) (written int64, _ error) {
	if s.empty() {
		return 0, ErrNoFilter
	}
	p := preamble{[7]byte([]byte(fileMagic)), fileVersion, s.taken.UnixNano(), uint16(len(s.shards)), s.ownCodec}
	start, err := binary.Append(nil, binary.BigEndian, p)
	if err != nil {
		return 0, err
	}
	parts := []string{string(start)}
	for _, shard := range s.shards {
		parts = append(parts, shard.data)
	}
	sum := xxh3.New()
	for _, part := range parts {
		_, _ = sum.WriteString(part) // a hash does not fail
	}
	for _, part := range append(parts, string(sum.Sum(nil))) {
		// Without its WriteTo, a reader is copied in small pieces, whatever w is.
		n, err := io.CopyN(w, strings.NewReader(part), int64(len(part)))
		written += n
		if err != nil {
			return written, err
		}
	}
	return written, nil
}

// ReadSnapshot reads what [Snapshot.WriteTo] wrote, and nothing after it. Input that
// is damaged, truncated or of an unknown version is ErrFormat.
//
// T must have the bytes of the filter's items. If the filter had a codec of its own,
// lookups give ErrInvalid until [Snapshot.WithCodec] is given that codec.
func ReadSnapshot[T any](r io.Reader) (*Snapshot[T], error) {
	p, shards, err := readFile(r)
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		err = errFileTruncated
	}
	if err != nil {
		return nil, &client.Error{Op: "bloom.ReadSnapshot", Err: err}
	}
	s := &Snapshot[T]{shards: shards, taken: time.Unix(0, p.Taken), hash: hashByDefault[T](), ownCodec: p.OwnCodec}
	if p.OwnCodec {
		s.hash = hashFailing[T](errCodecMissing)
	}
	return s, nil
}

func readFile(r io.Reader) (p preamble, shards []bitmapCopy, err error) {
	sum := xxh3.New()
	summed := io.TeeReader(r, sum)
	err = binary.Read(summed, binary.BigEndian, &p)
	switch {
	case err != nil:
		return p, nil, err
	case string(p.Magic[:]) != fileMagic:
		return p, nil, errNoSnapshot
	case p.Version != fileVersion:
		return p, nil, errFileVersion
	case p.Shards < 1 || p.Shards > maxShards:
		return p, nil, errFileDamaged
	}

	shards = make([]bitmapCopy, p.Shards)
	for i := range shards {
		shards[i], err = readBitmapCopy(summed)
		if err != nil {
			return p, nil, err
		}
	}

	var stored uint64
	err = binary.Read(r, binary.BigEndian, &stored)
	if err == nil && stored != sum.Sum64() {
		err = errFileDamaged
	}
	return p, shards, err
}

func readBitmapCopy(r io.Reader) (bitmapCopy, error) {
	start := make([]byte, headerSize)
	if _, err := io.ReadFull(r, start); err != nil {
		return bitmapCopy{}, err
	}
	h, err := parseHeader(string(start))
	if err != nil || h.state != ready {
		return bitmapCopy{}, errFileDamaged
	}
	size := h.start(h.layers)
	var data strings.Builder
	data.Grow(int(size))
	data.Write(start)
	_, err = io.CopyN(&data, r, size-headerSize)
	return bitmapCopy{data.String(), h.plan[:h.layers]}, err
}
