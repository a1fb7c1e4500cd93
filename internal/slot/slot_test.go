package slot

import (
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestSlotsAreThoseOfRedis(t *testing.T) {
	for key, want := range map[string]int{"123456789": 0x31c3, "foo": 12182, "{foo}bar": 12182, "x{foo}{y}": 12182, "": 0} {
		assert.Equal(t, want, Of(key), key)
	}
	assert.Equal(t, "a{}{b}", Tag("a{}{b}"))
	assert.Equal(t, "{a", Tag("{{a}}"))
}

func TestHelpersStayWithTheirKey(t *testing.T) {
	keys := []string{"", "{", "}", "}{", "a{}b", "a{b", "{a}", "\xff\x00"}
	for i := range 50_000 {
		keys = append(keys, strconv.Itoa(i))
	}
	for _, key := range keys {
		helper := Helper(key, "role")
		require.True(t, strings.HasPrefix(helper, key+":role"))
		require.Equal(t, Of(key), Of(helper), key)
	}
}

func TestHelperNamesAreAStoredFormat(t *testing.T) {
	assert.Equal(t, "order:42:lock-queue:ajyf", Helper("order:42", "lock-queue"))
	assert.Equal(t, "{order}:42:lock-queue", Helper("{order}:42", "lock-queue"))
}
