package codec_test

import (
	"context"
	"fmt"
	"net/netip"

	"github.com/rediskit/rediskit/bound"
	"github.com/rediskit/rediskit/client/clienttest"
	"github.com/rediskit/rediskit/codec"
)

func ExampleText() {
	c, server := clienttest.Start() // in a program: client.New(rdb)
	defer server.Close()
	ctx := context.Background()

	// An address has a text and a binary form, so the handle must be told which.
	addr := bound.NewValue[netip.Addr](c, "addr").WithCodec(codec.Text[netip.Addr]())
	if err := addr.Set(ctx, netip.MustParseAddr("::1")); err != nil {
		panic(err)
	}
	fmt.Println(c.Redis().Get(ctx, "addr").Val())
	// Output:
	// ::1
}

func ExampleJoin() {
	fmt.Println(codec.Join("p1", "23"), codec.Join("p12", "3"))
	// Output: 2:p1,2:23, 3:p12,1:3,
}
