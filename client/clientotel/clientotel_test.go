package clientotel_test

import (
	"context"
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"
	"go.opentelemetry.io/otel/trace"

	"github.com/rediskit/rediskit/bound"
	"github.com/rediskit/rediskit/client"
	"github.com/rediskit/rediskit/client/clientotel"
	"github.com/rediskit/rediskit/client/clienttest"
	"github.com/rediskit/rediskit/lock"
	"github.com/rediskit/rediskit/pipeline"
)

// telemetry holds what a client has reported.
type telemetry struct {
	options clientotel.Options
	spans   *tracetest.SpanRecorder
	metrics *sdkmetric.ManualReader
}

func newTelemetry() *telemetry {
	spans := tracetest.NewSpanRecorder()
	metrics := sdkmetric.NewManualReader()
	return &telemetry{spans: spans, metrics: metrics, options: clientotel.Options{
		TracerProvider: sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(spans)),
		MeterProvider:  sdkmetric.NewMeterProvider(sdkmetric.WithReader(metrics)),
	}}
}

// counts returns how much each series has counted, by its name and the values of its labels.
func (m *telemetry) counts(t *testing.T) map[string]int {
	var collected metricdata.ResourceMetrics
	require.NoError(t, m.metrics.Collect(t.Context(), &collected))
	counts := map[string]int{}
	add := func(name string, labels attribute.Set, count int) {
		for _, label := range labels.ToSlice() {
			name += " " + label.Value.AsString()
		}
		counts[name] = count
	}
	for _, metric := range collected.ScopeMetrics[0].Metrics {
		switch data := metric.Data.(type) {
		case metricdata.Sum[int64]:
			for _, point := range data.DataPoints {
				add(metric.Name, point.Attributes, int(point.Value))
			}
		case metricdata.Histogram[float64]:
			for _, point := range data.DataPoints {
				assert.Positive(t, point.Sum)
				add(metric.Name, point.Attributes, int(point.Count))
			}
		}
	}
	return counts
}

func TestEachRequestThroughAutoHasItsOwnChild(t *testing.T) {
	const requests = 640
	c, _ := clienttest.New(t)
	seen := newTelemetry()
	hits := bound.NewHash[int](pipeline.Auto(clientotel.Instrument(c, seen.options)), "hits").WithTTL(time.Hour)
	tracer := seen.options.TracerProvider.Tracer("test")

	parents := make([]trace.SpanID, requests)
	var running sync.WaitGroup
	for i := range requests {
		running.Go(func() {
			ctx, request := tracer.Start(t.Context(), "request")
			defer request.End()
			parents[i] = request.SpanContext().SpanID()
			_, err := hits.IncrBy(ctx, "page", 1)
			assert.NoError(t, err)
		})
	}
	running.Wait()

	var parentsOfChildren []trace.SpanID
	for _, span := range seen.spans.Ended() {
		if span.Name() != "request" {
			require.Equal(t, "Hash.IncrBy", span.Name())
			require.Equal(t, trace.SpanKindClient, span.SpanKind())
			parentsOfChildren = append(parentsOfChildren, span.Parent().SpanID())
		}
	}
	assert.ElementsMatch(t, parents, parentsOfChildren)
	assert.Equal(t, map[string]int{"rediskit.call.duration Hash.IncrBy redis": requests}, seen.counts(t))
}

func TestAMissAndABusyLockAreNoErrors(t *testing.T) {
	plain, _ := clienttest.New(t)
	seen := newTelemetry()
	c := clientotel.Instrument(plain, seen.options)
	_, err := lock.New(plain, lock.Options{}).TryLock(t.Context(), "job")
	require.NoError(t, err)

	_, err = bound.NewValue[string](c, "none").Get(t.Context())
	require.Equal(t, client.ErrNotFound, err)
	_, err = lock.New(c, lock.Options{}).TryLock(t.Context(), "job")
	require.ErrorIs(t, err, lock.ErrNotAcquired)
	batch := pipeline.NewBatch(c)
	pipeline.Queue(batch, bound.NewValue[string](c, "none").GetOp())
	require.NoError(t, batch.Exec(t.Context()))

	require.Len(t, seen.spans.Ended(), 3)
	for _, span := range seen.spans.Ended() {
		assert.Equal(t, codes.Unset, span.Status().Code, span.Name())
	}
	assert.Equal(t, map[string]int{
		"rediskit.call.duration Value.Get redis":    1,
		"rediskit.call.duration lock.TryLock redis": 1,
		"rediskit.call.duration Batch.Exec redis":   1,
	}, seen.counts(t))
}

func TestAFailureReachesSpanMetricsAndTheApplicationsObserver(t *testing.T) {
	c, server := clienttest.New(t)
	seen := newTelemetry()
	var observed []client.EventKind
	c = c.WithObserver(func(_ context.Context, event client.Event) { observed = append(observed, event.Kind) })
	c = clientotel.Instrument(c, seen.options)

	server.LoseNextReply()
	_, err := bound.NewHash[int](c, "h").IncrBy(t.Context(), "f", 1)
	require.ErrorIs(t, err, client.ErrUnknownOutcome)

	assert.Equal(t, []client.EventKind{client.UnknownOutcome}, observed)
	assert.Equal(t, sdktrace.Status{Code: codes.Error, Description: "unknown_outcome"}, seen.spans.Ended()[0].Status())
	assert.Equal(t, map[string]int{
		"rediskit.call.duration Hash.IncrBy redis unknown_outcome": 1,
		"rediskit.call.errors Hash.IncrBy redis unknown_outcome":   1,
		"rediskit.events unknown_outcome":                          1,
	}, seen.counts(t))
}

func TestALaterObserverLeavesEventsCounted(t *testing.T) {
	c, server := clienttest.New(t)
	seen := newTelemetry()
	observed := 0
	c = clientotel.Instrument(c, seen.options).WithObserver(func(context.Context, client.Event) { observed++ })

	server.LoseNextReply()
	_, err := bound.NewHash[int](c, "h").IncrBy(t.Context(), "f", 1)
	require.ErrorIs(t, err, client.ErrUnknownOutcome)

	// An acquire that is sent again and succeeds is no event.
	server.LoseNextReply()
	lease, err := lock.New(c, lock.Options{}).TryLock(t.Context(), "job")
	require.NoError(t, err)
	require.NoError(t, lease.Unlock(t.Context()))

	assert.Equal(t, 1, observed)
	assert.Equal(t, 1, seen.counts(t)["rediskit.events unknown_outcome"])
}

func TestKeysAreRecordedOnlyOnRequest(t *testing.T) {
	for _, asked := range []bool{false, true} {
		c, _ := clienttest.New(t)
		seen := newTelemetry()
		seen.options.RecordKeys = asked
		c = clientotel.Instrument(c, seen.options).WithInterceptor(func(_ context.Context, call client.Call, _ func(context.Context) error) error {
			return fmt.Errorf("not allowed: %s", call.Key)
		})
		require.Error(t, bound.NewValue[int](c, "secret").Set(t.Context(), 1))

		span := seen.spans.Ended()[0]
		if asked {
			assert.Contains(t, span.Attributes(), attribute.String("rediskit.key", "secret"))
			assert.Contains(t, span.Status().Description, "not allowed: secret")
		} else {
			assert.NotContains(t, fmt.Sprint(span.Attributes(), span.Status(), span.Events()), "secret")
		}
		assert.NotContains(t, fmt.Sprint(seen.counts(t)), "secret")
	}
}
