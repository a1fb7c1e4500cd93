package engine

import (
	"testing"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
)

type (
	embedsInterface struct{ redis.UniversalClient }
	embedsCluster   struct{ *redis.ClusterClient }
	hasAReplica     struct {
		replica *redis.Client
		redis.UniversalClient
	}
	switching struct{ redis.UniversalClient }
)

func (switching) ActiveDatabaseID() int { return 0 }

func TestUnwrap(t *testing.T) {
	single, cluster, ring := new(redis.Client), new(redis.ClusterClient), new(redis.Ring)
	cycle := new(embedsInterface)
	cycle.UniversalClient = cycle
	for name, c := range map[string]struct {
		rdb  redis.UniversalClient
		want wrapped
	}{
		"a client":            {single, wrapped{client: single, topology: Single}},
		"an embedded Cluster": {embedsCluster{cluster}, wrapped{client: cluster, topology: Cluster}},
		"two wrappers":        {&embedsInterface{embedsInterface{ring}}, wrapped{client: ring, topology: Ring}},
		"a second client":     {hasAReplica{single, cluster}, wrapped{client: cluster, topology: Cluster}},
		"several databases":   {embedsInterface{switching{single}}, wrapped{topology: Switching}},
		"a mock":              {embedsInterface{}, wrapped{topology: Unknown}},
		"a cycle":             {cycle, wrapped{topology: Unknown}},
	} {
		assert.Equal(t, c.want, unwrap(c.rdb), name)
	}
}
