// Package clientotel reports a client's calls and events to OpenTelemetry.
//
//	c = clientotel.Instrument(c, clientotel.Options{})
//
// Each call gets a span that is named after its operation, such as "Hash.IncrBy". It is a child
// of the caller's span, also through pipeline.Auto. The metrics are:
//
//   - rediskit.call.duration, a histogram in seconds, by db.operation.name and error.type
//   - rediskit.call.errors, a counter, by the same
//   - rediskit.events, a counter of each client.Event, by rediskit.event.kind
//
// A miss is no error, and neither is a try for a lock that somebody else holds.
package clientotel

import (
	"context"
	"errors"
	"time"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/trace"

	"github.com/rediskit/rediskit/client"
	"github.com/rediskit/rediskit/internal/engine"
)

// Options say where telemetry goes, and what it holds.
type Options struct {
	// TracerProvider makes the spans. The default is the global one.
	TracerProvider trace.TracerProvider
	// MeterProvider makes the metrics. The default is the global one.
	MeterProvider metric.MeterProvider
	// RecordKeys puts the full key on each span, as rediskit.key, and the text of its error,
	// since one from your own loader or hook may quote a key. By default neither is recorded,
	// because keys may be secrets. Metrics never hold them.
	RecordKeys bool
}

const (
	scope = "github.com/rediskit/rediskit/client/clientotel"

	systemAttribute    = attribute.Key("db.system.name")
	operationAttribute = attribute.Key("db.operation.name")
	errorAttribute     = attribute.Key("error.type")
	keyAttribute       = attribute.Key("rediskit.key")
	kindAttribute      = attribute.Key("rediskit.event.kind")
)

// Instrument returns a copy of c that reports to OpenTelemetry. Make your handles from the copy.
//
// The interceptors and the observer of c keep working, and events are still counted after a
// later WithObserver. If a provider refuses an instrument, the error goes to otel.Handle.
func Instrument(c *client.Client, options Options) *client.Client {
	if options.TracerProvider == nil {
		options.TracerProvider = otel.GetTracerProvider()
	}
	if options.MeterProvider == nil {
		options.MeterProvider = otel.GetMeterProvider()
	}

	meter := options.MeterProvider.Meter(scope)
	durations, durationsErr := meter.Float64Histogram("rediskit.call.duration",
		metric.WithDescription("How long calls took."),
		metric.WithUnit("s"),
		metric.WithExplicitBucketBoundaries(0.0001, 0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 5, 10))
	failures, failuresErr := meter.Int64Counter("rediskit.call.errors",
		metric.WithDescription("Calls that failed."),
		metric.WithUnit("{call}"))
	events, eventsErr := meter.Int64Counter("rediskit.events",
		metric.WithDescription("Events, such as a lost lease."),
		metric.WithUnit("{event}"))
	if err := errors.Join(durationsErr, failuresErr, eventsErr); err != nil {
		otel.Handle(err)
	}

	calls := &recorder{
		tracer:     options.TracerProvider.Tracer(scope),
		durations:  durations,
		failures:   failures,
		recordKeys: options.RecordKeys,
	}
	traced := (*engine.Client)(c.WithInterceptor(calls.intercept))
	return (*client.Client)(traced.WithMonitor(func(ctx context.Context, event any) {
		kind := event.(client.Event).Kind
		events.Add(ctx, 1, metric.WithAttributes(kindAttribute.String(string(kind))))
	}))
}

// recorder traces and measures calls.
type recorder struct {
	tracer     trace.Tracer
	durations  metric.Float64Histogram
	failures   metric.Int64Counter
	recordKeys bool
}

func (r *recorder) intercept(ctx context.Context, call client.Call, next func(context.Context) error) error {
	labels := []attribute.KeyValue{systemAttribute.String("redis"), operationAttribute.String(call.Name)}
	ctx, span := r.tracer.Start(ctx, call.Name, trace.WithSpanKind(trace.SpanKindClient), trace.WithAttributes(labels...))
	defer span.End()
	if r.recordKeys && call.Key != "" {
		span.SetAttributes(keyAttribute.String(call.Key))
	}

	began := time.Now()
	err := next(ctx)
	took := time.Since(began)

	failure := errorType(err)
	if failure != "" {
		description := failure
		if r.recordKeys {
			description = err.Error()
		}
		span.SetStatus(codes.Error, description)
		span.SetAttributes(errorAttribute.String(failure))
		labels = append(labels, errorAttribute.String(failure))
		r.failures.Add(ctx, 1, metric.WithAttributes(labels...))
	}
	r.durations.Record(ctx, took.Seconds(), metric.WithAttributes(labels...))
	return err
}
