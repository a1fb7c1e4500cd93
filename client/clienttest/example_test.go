package clienttest_test

import (
	"context"
	"errors"
	"fmt"

	"github.com/rediskit/rediskit/bound"
	"github.com/rediskit/rediskit/client"
	"github.com/rediskit/rediskit/client/clienttest"
)

func ExampleServer_LoseNextReply() {
	c, server := clienttest.Start() // in a test: clienttest.New(t)
	defer server.Close()
	ctx := context.Background()
	likes := bound.NewHash[int](c, "likes")

	server.LoseNextReply()
	_, err := likes.IncrBy(ctx, "article:7", 1)
	fmt.Println(errors.Is(err, client.ErrUnknownOutcome))
	fmt.Println(likes.Get(ctx, "article:7"))
	// Output:
	// true
	// 1 <nil>
}
