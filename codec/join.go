package codec

import "strconv"

// Join makes one string of several, such that different parts never give the
// same string: "p1"+"23" equals "p12"+"3", but their Joins differ. Each part is
// written as its length in bytes, a colon, the part and a comma.
func Join(parts ...string) string {
	joined := make([]byte, 0, 128)
	for _, part := range parts {
		joined = strconv.AppendInt(joined, int64(len(part)), 10)
		joined = append(joined, ':')
		joined = append(joined, part...)
		joined = append(joined, ',')
	}
	return string(joined)
}
