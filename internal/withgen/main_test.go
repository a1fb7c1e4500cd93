package main

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTheGeneratedFilesAreCurrent(t *testing.T) {
	for _, p := range packages {
		want, err := p.source()
		require.NoError(t, err)
		got, err := os.ReadFile(p.path())
		require.NoError(t, err)
		assert.Equal(t, string(want), string(got), "%s is stale: run go generate ./...", p.path())
	}
}
