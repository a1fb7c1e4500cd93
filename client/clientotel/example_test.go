package clientotel_test

import (
	"context"
	"fmt"
	"time"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"

	"github.com/rediskit/rediskit/bound"
	"github.com/rediskit/rediskit/client/clientotel"
	"github.com/rediskit/rediskit/client/clienttest"
)

func ExampleInstrument() {
	c, server := clienttest.Start() // in a program: client.New(rdb)
	defer server.Close()
	spans := tracetest.NewSpanRecorder() // in a program: an exporter
	otel.SetTracerProvider(trace.NewTracerProvider(trace.WithSpanProcessor(spans)))

	c = clientotel.Instrument(c, clientotel.Options{})

	likes := bound.NewHash[int](c, "likes").WithTTL(time.Hour)
	fmt.Println(likes.IncrBy(context.Background(), "article:7", 1))
	fmt.Println(spans.Ended()[0].Name())
	// Output:
	// 1 <nil>
	// Hash.IncrBy
}
