package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/foldout-dev/foldout/adapters/client"
	"github.com/foldout-dev/foldout/adapters/query"
	"github.com/foldout-dev/foldout/projections"
	"github.com/foldout-dev/foldout/projections/words"
)

// simulatedMark describes the durable consumer of an executor whose machines are simulated.
const simulatedMark = "foldout work --simulate"

const keepApartAdvice = "serve a new data folder or another fleet for this, or add --confirm"

// keepApart refuses to mix simulated and real machines on one executor. The
// simulator would report new machines that do not exist, and a real worker
// would then be told to delete the old ones. Once real, an executor stays so.
func keepApart(ctx context.Context, c *client.Client, fleet, executor string, simulated, confirmed bool) error {
	js, err := jetstream.New(c.Conn())
	if err != nil {
		return err
	}
	stream := "FOLDOUT_" + fleet + "_COMMANDS"
	consumer, err := js.Consumer(ctx, stream, executor)
	switch {
	case errors.Is(err, jetstream.ErrStreamNotFound):
		return fmt.Errorf("%w: the NATS server has no streams for fleet %q; check the name, or run foldout serve for it", client.ErrNoFleet, fleet)
	case errors.Is(err, jetstream.ErrConsumerNotFound) && !simulated:
		return nil // subscribing makes one with no mark
	case errors.Is(err, jetstream.ErrConsumerNotFound):
		if !confirmed {
			if err := refuseReportedMachines(ctx, query.Remote(c.Conn(), fleet), executor); err != nil {
				return err
			}
		}
		_, err = js.CreateConsumer(ctx, stream, jetstream.ConsumerConfig{
			Durable: executor, Description: simulatedMark, FilterSubject: "foldout." + fleet + ".commands." + executor + ".*",
			AckPolicy: jetstream.AckExplicitPolicy, AckWait: 10 * time.Second, MaxAckPending: -1,
		})
		return err
	case err != nil:
		return fmt.Errorf("looking up executor %s: %w", executor, err)
	}
	config := consumer.CachedInfo().Config
	switch {
	case simulated == (config.Description == simulatedMark), simulated && confirmed:
		return nil
	case simulated:
		return fmt.Errorf("executor %s has had a real worker, which would delete real machines to make way for simulated ones: %s", executor, keepApartAdvice)
	case !confirmed:
		return fmt.Errorf("executor %s has been simulated, so some of its machines may not exist: %s", executor, keepApartAdvice)
	}
	config.Description = ""
	_, err = js.UpdateConsumer(ctx, stream, config)
	return err
}

// refuseReportedMachines is for an executor that has never had a worker: any
// machines of its came from a publisher, so they may be real.
func refuseReportedMachines(ctx context.Context, oracle query.Oracle, executor string) error {
	status, err := query.Ask[projections.Status](ctx, oracle, query.Request{Verb: "status"})
	if err != nil {
		return fmt.Errorf("asking whether executor %s has real machines: %w", executor, err)
	}
	var names []string
	for _, d := range status.Deployments {
		if d.Executor == executor && d.Serving > 0 {
			names = append(names, d.FullName())
		}
	}
	for _, p := range status.Pools {
		if p.Executor == executor && p.Machines > 0 {
			names = append(names, p.FullName())
		}
	}
	if len(names) == 0 {
		return nil
	}
	return fmt.Errorf("executor %s has machines that were not simulated, in %s: %s", executor, words.List(names, 0), keepApartAdvice)
}
